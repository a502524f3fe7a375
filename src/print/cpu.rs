//! CPU samples as text: the report's table of functions, and the stack in a line of `dump`.

use std::fmt::{self, Display};

use gpuscope_analysis::report::{Cpu, FunctionTotals};
use gpuscope_analysis::stacks::{Place, Stacks, file_name};
use serde::Serialize;

use super::Escaped;
use super::table::{Table, shorten};
use super::units::{count, or_unknown, percent, plural, time};

/// The function's name gives way to the other columns, so they must leave it room.
const WIDEST_PLACE: usize = 28;

pub fn overview(cpu: &Cpu) -> Option<String> {
    let worth = cpu.time_ns.filter(|&ns| ns > 0).map(|ns| format!(" ({} of CPU time)", time(ns)));
    Some(plural(cpu.samples?, "sample") + &worth.unwrap_or_default())
}

pub fn functions(cpu: &Cpu) -> Table<'static> {
    let share = |part| or_unknown(cpu.samples.and_then(|whole| percent(part, whole)), |share| share);
    let row = |function: &FunctionTotals| {
        let line = function.file.as_deref().zip(function.line).map(|(file, n)| format!("{}:{n}", file_name(file)));
        let module = function.module.as_deref().filter(|_| !function.name.starts_with('['));
        let place = line.or(module.map(|module| file_name(module).into())).unwrap_or_default();
        let (own, total) = (function.self_samples, function.total_samples);
        vec![function.name.clone(), shorten(&place, WIDEST_PLACE), count(own), share(own), share(total)]
    };
    let rows = cpu.functions.iter().map(row).collect();
    Table { title: "FUNCTION", headings: &["WHERE", "SAMPLES", "SELF", "TOTAL"], text_columns: 2, rows }
}

/// Innermost first.
#[derive(Serialize)]
pub struct Stack<'a>(Vec<Frame<'a>>);

#[derive(Serialize)]
struct Frame<'a> {
    name: Option<&'a str>,
    module: Option<&'a str>,
    offset: String,
    file: Option<&'a str>,
    line: Option<u32>,
    inlined: bool,
}

impl<'a> Stack<'a> {
    pub fn new(stack: Option<u32>, stacks: &Stacks<'a>) -> Self {
        let frame = |&Place { function, offset, file, line, is_inlined: inlined }: &Place<'a>| {
            let (name, module) = (stacks.symbol(function), stacks.module(function));
            Frame { name, module, offset: format!("{offset:#x}"), file, line, inlined }
        };
        Self(stack.into_iter().flat_map(|stack| stacks.places(stack)).map(frame).collect())
    }
}

impl Display for Stack<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("sample")?;
        for (depth, frame) in self.0.iter().enumerate() {
            out.write_str(if depth == 0 { " " } else { " < " })?;
            match (frame.name, frame.module) {
                (Some(name), _) => write!(out, "{}", Escaped(name))?,
                (None, Some(module)) if frame.offset == "0x0" => write!(out, "{}", Escaped(module))?,
                (None, Some(module)) => write!(out, "{}+{}", Escaped(file_name(module)), frame.offset)?,
                (None, None) => out.write_str(&frame.offset)?,
            }
            if let Some((file, line)) = frame.file.zip(frame.line).filter(|_| depth == 0) {
                write!(out, " ({}:{line})", Escaped(file_name(file)))?;
            }
        }
        Ok(())
    }
}
