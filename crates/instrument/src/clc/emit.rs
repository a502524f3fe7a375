//! Writes a unit out again, with its counters, and without the functions that no rewritten kernel reaches.

use std::cmp::Reverse;
use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::count::{Counted, ENTRY};
use super::preprocess::Preprocessed;
use super::program::Program;
use super::runtime::{self, BUFFER, CALLED, EXIT, Flush, RETURN, WORDS};
use super::syntax::{Function, Parser};

struct Writer<'a> {
    parser: &'a Parser<'a>,
    pragmas: &'a [(usize, String)],
    text: String,
    line: u32,
}

/// These belong to the loop that follows, and must stay right before it. The others may have to begin their block.
fn is_for_loop(pragma: &str) -> bool {
    !(pragma.starts_with("OPENCL ")
        || pragma.starts_with("STDC ")
        || pragma.starts_with("clang fp ")
        || pragma.starts_with("pack "))
}

impl Writer<'_> {
    fn pragmas(&mut self, before: Range<usize>, for_loops: bool) {
        let from = self.pragmas.partition_point(|(at, _)| *at < before.start);
        for (_, pragma) in self.pragmas[from..].iter().take_while(|(at, _)| *at < before.end) {
            if is_for_loop(pragma) == for_loops {
                let _ = writeln!(self.text, "\n#pragma {pragma}");
            }
        }
    }

    /// `inserted` is in order of the token that each goes before.
    fn tokens(
        &mut self,
        span: Range<usize>,
        mut inserted: &[(usize, &str)],
        spelling: impl Fn(usize) -> Option<String>,
    ) {
        for at in span {
            self.pragmas(at..at + 1, false);
            while let Some(((_, text), rest)) = inserted.split_first().filter(|((before, _), _)| *before == at) {
                self.text += text;
                inserted = rest;
            }
            self.pragmas(at..at + 1, true);
            let line = self.parser.tokens[at].line;
            self.text.push(if std::mem::replace(&mut self.line, line) == line { ' ' } else { '\n' });
            self.text += spelling(at).as_deref().unwrap_or(self.parser.text(at));
            self.text.push(' ');
        }
    }

    /// Up to the body, with one more parameter.
    fn head(&mut self, function: &Function, as_kernel: bool) {
        let parser = self.parser;
        let Function { ref parameters, name_at, .. } = *function;
        let is_empty = parameters.is_empty() || (parameters.len() == 1 && parser.text(parameters.start) == "void");
        let comma = if is_empty { "" } else { "," };
        let is_copy = function.is_kernel && !as_kernel;
        let spelling = |at: usize| {
            let in_attribute = function.attributes.iter().any(|attribute| attribute.contains(&at));
            Some(match parser.text(at) {
                _ if at == parameters.end && as_kernel => format!("{comma}__global ulong *{BUFFER})"),
                _ if at + 1 == parameters.start && !as_kernel => format!("(__private ulong *{WORDS}{comma}"),
                _ if is_empty && parameters.contains(&at) => String::new(),
                name if is_copy && at == name_at => format!("{CALLED}{name}"),
                text if is_copy && (in_attribute || matches!(text, "kernel" | "__kernel")) => String::new(),
                // These promise that the function writes nothing.
                "const" | "__const" | "__const__" | "pure" | "__pure__" if in_attribute => "unused".into(),
                _ => return None,
            })
        };
        let end = function.body.as_ref().map_or(function.span.end, |body| body.start);
        self.tokens(function.span.start..end, &[], spelling);
    }

    fn body(&mut self, span: Range<usize>, counted: &Counted, prologue: &str, epilogue: &str) {
        let wraps = || counted.wraps.iter().enumerate();
        let mut closes: Vec<_> = wraps().collect();
        closes.sort_by_key(|&(order, wrap)| (wrap.span.len(), Reverse(order)));
        let mut inserted = vec![(span.start + 1, prologue)];
        inserted.extend(closes.iter().map(|(_, wrap)| (wrap.span.end, &*wrap.close)));
        inserted.extend(closes.iter().rev().map(|(_, wrap)| (wrap.span.start, &*wrap.open)));
        inserted.push((span.end - 1, epilogue));
        inserted.sort_by_key(|&(before, _)| before);
        self.tokens(span, &inserted, |at| counted.replaced.get(&at).cloned());
    }

    fn function(&mut self, program: &Program, function: &Function, index: usize, flush: Option<&Flush>) {
        if let (Some(_), true) = (&function.body, function.is_kernel) {
            let way_out = if flush.is_some() { format!("goto {EXIT}") } else { "return".into() };
            let _ = writeln!(self.text, "\n#undef {RETURN}\n#define {RETURN} {way_out}");
        }
        self.head(function, flush.is_some());
        let (Some(body), Some(counted)) = (function.body.clone(), program.counted(index)) else { return };
        let (prologue, epilogue) = match flush {
            Some(flush) => (flush.prologue(), flush.epilogue()),
            None if program.definitions[index].counts_entries => (runtime::word(index, ENTRY) + "++;", String::new()),
            None => Default::default(),
        };
        self.body(body, counted, &prologue, &epilogue);
    }
}

/// `flushes` are those of the rewritten kernels, by their index.
pub fn emit(
    program: &Program,
    unit: usize,
    source: &Preprocessed,
    prelude: &str,
    flushes: &FxHashMap<usize, Flush>,
) -> String {
    let mut text: String = source.undefined.iter().map(|name| format!("#undef {name}\n")).collect();
    text += prelude;
    let mut functions = Vec::new();
    for (index, definition) in program.definitions.iter().enumerate().filter(|(_, found)| found.unit == unit) {
        if definition.is_called || flushes.contains_key(&index) {
            let _ = writeln!(text, "enum {{ {} = {} }};", runtime::base(index), definition.base);
        }
        functions.push((&definition.function, index));
    }
    for prototype in &program.prototypes[unit] {
        // One that nothing defines is the driver's, and stays as it is.
        let found =
            program.resolve(unit, prototype.name).into_iter().max_by_key(|&at| program.definitions[at].is_called);
        functions.extend(found.map(|index| (prototype, index)));
    }
    functions.sort_by_key(|(function, _)| function.span.start);

    let mut writer = Writer { parser: &program.parsers[unit], pragmas: &source.pragmas, text, line: 0 };
    let mut done = 0;
    for (function, index) in functions {
        writer.tokens(done..function.span.start, &[], |_| None);
        done = function.span.end;
        let (is_called, flush) = (program.definitions[index].is_called, flushes.get(&index));
        if is_called {
            writer.function(program, function, index, None);
        }
        if flush.is_some() {
            writer.function(program, function, index, flush);
        } else if !is_called {
            // An extension that is enabled in there stays enabled.
            let from = source.pragmas.partition_point(|(at, _)| *at <= function.span.start);
            let inside = source.pragmas[from..].iter().take_while(|(at, _)| *at < done);
            writer.pragmas(function.span.start..function.span.start + 1, false);
            for (_, pragma) in inside.filter(|(_, pragma)| pragma.starts_with("OPENCL EXTENSION")) {
                let _ = writeln!(writer.text, "\n#pragma {pragma}");
            }
        }
    }
    writer.tokens(done..source.tokens.len(), &[], |_| None);
    writer.text + "\n"
}
