//! A recording's functions, enumerations and processes, as apitrace would describe them.

use std::collections::BTreeMap;

use gpuscope_formats::apitrace::{Role, wire};
use gpuscope_trace::{ArgumentBlock, Definitions, Process, Stack, Symbol, Value, WordKind};
use rustc_hash::FxHashMap;

use super::shapes::{self, Shape};

/// As many as a call has words.
const MAX_PARAMETERS: u32 = 64;

pub struct Signature<'a> {
    pub name: &'a str,
    pub role: Role,
    /// Whether apitrace knows its API.
    pub is_graphics: bool,
    pub parameters: Vec<Parameter<'a>>,
    result: Parameter<'a>,
    /// Whether any of them has a shape to be given.
    has_shapes: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Parameter<'a> {
    pub name: &'a str,
    kind: WordKind,
    enumeration: Option<u32>,
    shape: Shape,
}

/// A call's arguments by position, and then its result if it has one.
pub type Arguments = Vec<Argument>;

#[derive(Clone)]
pub struct Argument {
    pub value: Value,
    pub is_output: bool,
}

pub struct StackFrame<'a> {
    pub module: Option<&'a str>,
    pub function: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub offset: Option<u64>,
}

pub struct Catalog<'a> {
    pub definitions: &'a Definitions,
    pub functions: FxHashMap<u32, Signature<'a>>,
    /// Each in the order of the file.
    pub enumerations: FxHashMap<u32, Vec<(&'a str, i64)>>,
    symbols: FxHashMap<(Option<u32>, u64), &'a Symbol>,
}

impl<'a> Catalog<'a> {
    pub fn new(definitions: &'a Definitions) -> Self {
        let is_imported = definitions.processes.values().any(is_imported);
        let mut enumerations = FxHashMap::from_iter(shapes::BOOLEANS.map(|(set, names)| (set, names.to_vec())));
        for row in definitions.enumerators.values() {
            enumerations.entry(row.enumeration).or_default().push((&*row.name, row.value));
        }
        let functions = definitions.functions.values().map(|function| {
            let parameter = |id: Option<u32>| {
                let Some(row) = id.and_then(|id| definitions.parameters.get(&id)) else { return Parameter::default() };
                let shape = if is_imported || function.api != "gl" { Shape::Kept } else { Shape::of(function, row) };
                Parameter { name: &row.name, kind: row.kind, enumeration: row.enumeration, shape }
            };
            let ids =
                (0..function.parameter_count.min(MAX_PARAMETERS)).map(|at| function.first_parameter.checked_add(at));
            let (parameters, result) = (Vec::from_iter(ids.map(parameter)), parameter(function.result));
            let has_shapes = parameters.iter().chain([&result]).any(|parameter| parameter.shape != Shape::Kept);
            let (name, is_graphics) = (&*function.name, ["gl", "direct3d"].contains(&&*function.api));
            (function.id, Signature { name, role: Role::of(name), is_graphics, parameters, result, has_shapes })
        });
        let outermost = definitions.symbols.values().filter(|symbol| symbol.inline_depth == 0);
        let symbols = outermost.map(|symbol| ((symbol.module, symbol.offset), symbol)).collect();
        Self { definitions, functions: functions.collect(), enumerations, symbols }
    }

    pub fn string(&self, id: u32) -> Option<&'a str> {
        self.definitions.strings.get(&id).map(|text| &*text.text)
    }

    /// Innermost first, each with its row's id.
    pub fn backtrace(&self, site: u32) -> impl Iterator<Item = (u32, StackFrame<'a>)> {
        /// It ends the walk where a damaged file's callers form a loop.
        const DEPTH: usize = 2048;
        let row = |id| self.definitions.stacks.get(&id);
        let frames = std::iter::successors(row(site), move |inner| row(inner.caller?)).take(DEPTH);
        frames.map(|&Stack { id, module, offset, .. }| {
            let symbol = self.symbols.get(&(module, offset));
            let frame = StackFrame {
                module: module.and_then(|id| self.definitions.modules.get(&id)).map(|module| &*module.path),
                function: symbol.and_then(|symbol| self.string(symbol.name)).filter(|name| !name.is_empty()),
                file: symbol.and_then(|symbol| self.string(symbol.file?)),
                line: symbol.and_then(|symbol| symbol.line),
                offset: Some(offset).filter(|&offset| offset as i64 >= 0),
            };
            (id, frame)
        })
    }
}

impl Signature<'_> {
    /// What is not known is [`Value::Unknown`].
    #[inline]
    pub fn read(&self, block: &ArgumentBlock, row: usize, out: &mut Arguments) {
        let (words, values) = block.encoded(row);
        let all = || self.parameters.iter().chain([&self.result]);
        let input = |value| Argument { value, is_output: false };
        out.clear();
        out.extend(all().zip(words).map(|(p, &word)| input(Value::from_word(word, p.kind, p.enumeration))));
        if out.len() < self.parameters.len() {
            out.resize(self.parameters.len(), input(Value::Unknown));
        }
        if !values.is_empty() {
            let Some(values) = block.values(row) else { return out.fill(input(Value::Unknown)) };
            for (key, value) in values {
                let (position, argument) = (key as usize >> 1, Argument { value, is_output: key & 1 == 1 });
                match out.get_mut(position) {
                    Some(place) => *place = argument,
                    None if position == self.parameters.len() => out.push(argument),
                    None => {}
                }
            }
        }
        if self.has_shapes {
            all().zip(out).for_each(|(parameter, argument)| parameter.shape.give(argument));
        }
    }
}

pub fn is_imported(process: &Process) -> bool {
    process.property(Process::APITRACE_VERSION).is_some()
}

/// For a trace's header.
pub fn properties(process: &Process) -> BTreeMap<&str, &str> {
    let name = process.command.iter().flatten().next().map(|name| (wire::PROCESS_NAME, &**name));
    name.into_iter().chain(process.properties().filter(|(name, _)| !name.starts_with("gpuscope."))).collect()
}
