//! A call's columns and arguments, as fields.

use std::borrow::Cow;
use std::cell::RefCell;

use gpuscope_analysis::Names;
use gpuscope_analysis::findings::Site;
use gpuscope_analysis::rows::StoredArguments;
use gpuscope_trace::{Call, CallFlags, Parameter, Value};
use rustc_hash::FxHashMap;

use crate::memo::Memo;
use crate::values::{self, Fields, Nest, Plain};

/// Past this many, all are forgotten, since threads come and go.
const MAX_REMEMBERED: usize = 4096;
/// A call has at most this many words.
const MAX_PARAMETERS: u32 = 64;

struct Signature<'a> {
    api: &'a str,
    name: &'a str,
    parameters: Vec<Option<&'a Parameter>>,
    result: Option<&'a Parameter>,
}

/// The last call of one function on one thread.
#[derive(Default)]
struct Last {
    outcome: Memo<(Option<i64>, CallFlags, Option<u32>)>,
    words: Vec<Memo<u64>>,
    /// All its arguments, as they are stored and as fields.
    stored: (Vec<u64>, Vec<u8>),
    arguments: Memo<()>,
}

/// glibc's `memcmp` is very slow on an empty list that has never had memory.
#[inline]
fn is_same<T: PartialEq>(one: &[T], other: &[T]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one == other)
}

pub struct Calls<'a> {
    names: &'a Names<'a>,
    signatures: FxHashMap<u32, Signature<'a>>,
    last: RefCell<FxHashMap<(u32, u32), Last>>,
    sites: RefCell<FxHashMap<u32, Option<Site>>>,
}

impl<'a> Calls<'a> {
    pub fn new(names: &'a Names<'a>) -> Self {
        let signatures = names.definitions.functions.values().map(|function| {
            let positions = 0..function.parameter_count.min(MAX_PARAMETERS);
            let parameters = positions.map(|position| names.parameter(function, position)).collect();
            let result = names.parameter(function, function.parameter_count);
            (function.id, Signature { api: &function.api, name: &function.name, parameters, result })
        });
        Self { names, signatures: signatures.collect(), last: RefCell::default(), sites: RefCell::default() }
    }

    pub fn name(&self, id: u32) -> Cow<'a, str> {
        self.signatures.get(&id).map_or_else(|| self.names.function_name(id), |signature| signature.name.into())
    }

    pub fn put(&self, out: &mut impl Fields, call: &Call, StoredArguments { block, row }: StoredArguments) {
        let (signature, mut all) = (self.signatures.get(&call.function), self.last.borrow_mut());
        if all.len() > MAX_REMEMBERED {
            all.clear();
        }
        let last = all.entry((call.thread, call.function)).or_default();
        out.put("id", Plain::Uint(call.id));
        out.number("return_order", call.return_order.filter(|&order| order != call.id));
        last.outcome.put(out, (call.status, call.flags, call.site), |out| self.outcome(out, call, signature));
        let (words, encoded) = block.encoded(row);
        if !last.arguments.repeat(out, |()| is_same(&last.stored.0, words) && is_same(&last.stored.1, encoded)) {
            words.clone_into(&mut last.stored.0);
            encoded.clone_into(&mut last.stored.1);
            let values = if encoded.is_empty() { Vec::new() } else { block.values(row).unwrap_or_default() };
            last.arguments.learn(out, (), |out| self.arguments(out, signature, words, &values, &mut last.words));
        }
    }

    fn outcome(&self, out: &mut impl Fields, call: &Call, signature: Option<&Signature>) {
        out.text("api", signature.map(|signature| signature.api));
        call.status.into_iter().for_each(|status| out.put("status", Plain::Int(status)));
        CallFlags::NAMED.iter().for_each(|(flag, name)| out.flag(name, call.flags.contains(*flag)));
        out.text("error", self.names.status_of(call).filter(|_| call.flags.contains(CallFlags::FAILED)));
        if let Some(site) = call.site {
            out.nest("site", Nest::Object, |out| self.site(out, site));
        }
    }

    fn site(&self, out: &mut impl Fields, stack: u32) {
        out.number("stack", Some(stack));
        if let Some(site) = self.sites.borrow_mut().entry(stack).or_insert_with(|| Site::of(stack, self.names)) {
            out.text("function", site.function.as_deref());
            out.text("module", site.module.as_deref().filter(|_| site.file.is_none()));
            out.text("file", site.file.as_deref());
            out.number("line", site.line);
        }
    }

    fn arguments(
        &self,
        out: &mut impl Fields,
        signature: Option<&Signature>,
        words: &[u64],
        values: &[(u32, Value)],
        memos: &mut Vec<Memo<u64>>,
    ) {
        let count = signature.map_or(words.len(), |signature| signature.parameters.len());
        let parameter = |position: usize| *signature?.parameters.get(position)?;
        let name = |position| parameter(position).map_or_else(|| format!("#{position}").into(), |p| Cow::from(&p.name));
        let find = |key: usize| values.iter().find(|entry| entry.0 as usize == key).map(|entry| &entry.1);
        let from_word = |word: u64, parameter: Option<&Parameter>| {
            parameter.map_or(Value::Uint(word), |known| Value::from_word(word, known.kind, known.enumeration))
        };
        memos.resize_with(count, Memo::default);
        if count > 0 && !(words.is_empty() && values.is_empty()) {
            out.nest("arguments", Nest::Object, |out| {
                for (position, memo) in memos.iter_mut().enumerate() {
                    match (find(position << 1), words.get(position)) {
                        (Some(value), _) => values::put(out, &name(position), value, self.names),
                        (None, Some(&word)) => memo.put(out, word, |out| {
                            values::put(out, &name(position), &from_word(word, parameter(position)), self.names);
                        }),
                        (None, None) => {}
                    }
                }
            });
        }
        let outputs = || values.iter().filter(|(key, _)| key & 1 == 1 && *key as usize >> 1 != count);
        if outputs().next().is_some() {
            out.nest("outputs", Nest::Object, |out| {
                outputs().for_each(|(key, value)| values::put(out, &name(*key as usize >> 1), value, self.names));
            });
        }
        let word = words.get(count).map(|&word| from_word(word, signature.and_then(|signature| signature.result)));
        if let Some(result) = find(count << 1).or(find(count << 1 | 1)).or(word.as_ref()) {
            values::put(out, "result", result, self.names);
        }
    }
}
