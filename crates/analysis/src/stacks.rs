//! Reads call stacks as functions. An inlined function counts as a function, and code without a name as one for each
//! module.

use std::borrow::Cow;

use gpuscope_trace::{Definitions, Stack, Symbol};
use rustc_hash::FxHashMap;

/// Far more than any source writes. It ends the walk where a damaged file's callers form a loop.
const MAX_DEPTH: usize = 2048;

/// Equal for one name in one module, in any process. Ids count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub u32);

/// One function's part in a stack: where it was, or where it called the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place<'a> {
    pub function: FunctionId,
    pub offset: u64,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    /// The next place is the function that it was inlined into.
    pub is_inlined: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Function<'a> {
    module: Option<&'a str>,
    name: Option<&'a str>,
}

type Address = (Option<u32>, u64);

pub struct Stacks<'a> {
    definitions: &'a Definitions,
    functions: Vec<Function<'a>>,
    /// Innermost first.
    places: FxHashMap<Address, Vec<Place<'a>>>,
}

impl<'a> Stacks<'a> {
    pub fn new(definitions: &'a Definitions) -> Self {
        let mut symbols = FxHashMap::<Address, Vec<&Symbol>>::default();
        for symbol in definitions.symbols.values() {
            symbols.entry((symbol.module, symbol.offset)).or_default().push(symbol);
        }
        let text = |id: u32| definitions.strings.get(&id).map(|text| text.text.as_str());
        let (mut functions, mut ids, mut places) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
        for &Stack { module, offset, .. } in definitions.stacks.values() {
            places.entry((module, offset)).or_insert_with(|| {
                let path = module.and_then(|id| definitions.modules.get(&id)).map(|module| module.path.as_str());
                let place = |symbol: Option<&Symbol>| {
                    let function = Function { module: path, name: symbol.and_then(|symbol| text(symbol.name)) };
                    let function = *ids.entry(function).or_insert_with(|| {
                        functions.push(function);
                        FunctionId(functions.len() as u32 - 1)
                    });
                    let (file, line) = symbol.map_or((None, None), |symbol| (symbol.file.and_then(text), symbol.line));
                    Place { function, offset, file, line, is_inlined: symbol.is_some_and(|s| s.inline_depth > 0) }
                };
                let mut known = symbols.remove(&(module, offset)).unwrap_or_default();
                known.sort_by_key(|symbol| symbol.inline_depth);
                known.dedup_by_key(|symbol| symbol.inline_depth);
                let nameless = known.is_empty().then_some(None);
                known.into_iter().rev().map(Some).chain(nameless).map(place).collect()
            });
        }
        Self { definitions, functions, places }
    }

    /// Innermost first, inlined ones included.
    pub fn places(&self, stack: u32) -> impl Iterator<Item = &Place<'a>> {
        let frame = |id: u32| self.definitions.stacks.get(&id);
        let frames = std::iter::successors(frame(stack), move |inner| frame(inner.caller?));
        frames.flat_map(|frame| &self.places[&(frame.module, frame.offset)]).take(MAX_DEPTH)
    }

    /// Innermost first, inlined ones included. A recursive function comes several times.
    pub fn functions(&self, stack: u32) -> impl Iterator<Item = FunctionId> {
        self.places(stack).map(|place| place.function)
    }

    /// For code without a name, its module's in brackets.
    pub fn name(&self, function: FunctionId) -> Cow<'a, str> {
        match (self.symbol(function), self.module(function)) {
            (Some(name), _) => name.into(),
            (None, Some(module)) if module.starts_with('[') => module.into(),
            (None, module) => format!("[{}]", module.map_or("unknown", file_name)).into(),
        }
    }

    /// Its name, if it has one.
    pub fn symbol(&self, function: FunctionId) -> Option<&'a str> {
        self.functions[function.0 as usize].name
    }

    /// The path of its file, or a word in brackets such as `[kernel]`.
    pub fn module(&self, function: FunctionId) -> Option<&'a str> {
        self.functions[function.0 as usize].module
    }
}

/// A path without its folders.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
