//! OpenCL C in, OpenCL C out: [`preprocess`], parse ([`syntax`]), [`count`] each function that a kernel reaches
//! ([`program`]), say what the counters mean ([`figures`]), and [`emit`] the text.

mod build_options;
mod count;
mod emit;
mod figures;
mod lexer;
mod macros;
mod preprocess;
mod program;
mod runtime;
mod sources;
mod syntax;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

pub use macros::{Macros, Query};

use self::build_options::BuildOptions;
use self::macros::Driver;
use self::preprocess::Preprocessed;
use self::program::Program;
use self::sources::Sources;
use self::syntax::Parser;
use crate::{Kernel, Options, Refusal, RefusedTool, Rewritten, Tool};

/// One source, as `clBuildProgram` or `clCompileProgram` got it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unit<'a> {
    /// What the source is called in reports.
    pub name: &'a str,
    pub source: &'a str,
    pub build_options: &'a str,
    /// The names and texts of `clCompileProgram`'s headers.
    pub headers: &'a [(String, String)],
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// More than one if they are linked.
    pub units: &'a [Unit<'a>],
    pub options: Options<'a>,
    pub macros: &'a Macros,
    /// The text of a file, by a path that may be relative to the program's folder. `None` if there is no such file.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Clone, Debug)]
pub enum Stop {
    /// Run this, give the answer to [`Macros::learn`], and try again.
    Ask(Query),
    Refused(Refusal),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// A unit after the preprocessor, and what its compiler can do.
struct Prepared {
    source: Preprocessed,
    has_generic_pointers: bool,
    clock: Option<Result<&'static str, Refusal>>,
}

fn prepare(unit: &Unit, request: &Request, sources: &mut Sources) -> Result<Prepared, Stop> {
    let (options, tools) = (BuildOptions::parse(unit.build_options), request.options.tools);
    let standard = options.standard.as_deref().unwrap_or_default();
    if standard.contains("++") {
        return Err(Refusal::new("it is C++ for OpenCL").into());
    }
    let mut driver = Driver::new(request.macros, &options.for_driver);
    let has_generic_pointers = match standard {
        _ if standard.starts_with("CL1") => false,
        _ if standard.starts_with("CL2") => true,
        _ => tools.has(Tool::Memory) && driver.ask("__opencl_c_generic_address_space").is_some(),
    };
    let clock = tools.has(Tool::Latency).then(|| runtime::clock(&mut driver));
    let source = preprocess::preprocess(unit, &options, request, sources, &mut driver);
    match driver.query()? {
        Some(query) => Err(Stop::Ask(query)),
        None => Ok(Prepared { source: source?, has_generic_pointers, clock }),
    }
}

/// The parser's limit on nesting must hold whatever the caller's stack.
fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Refusal> + Send) -> Result<T, Refusal> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(syntax::STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Refusal(format!("no thread could be started to parse it: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Gives a source for each unit. It needs no headers, and is built with the unit's own options.
pub fn rewrite(request: &Request) -> Result<Rewritten<Vec<String>>, Stop> {
    let Options { mut tools, device, wanted } = request.options;
    if !device.int64 {
        return Err(Refusal::new("the device has no 64-bit integers to count with").into());
    }
    let mut sources = Sources::default();
    let units = request.units.iter().map(|unit| prepare(unit, request, &mut sources)).collect::<Result<Vec<_>, _>>()?;
    let mut refused = Vec::new();
    if let Some(reason) = units.iter().find_map(|unit| unit.clock.clone()?.err()) {
        tools = tools.without(Tool::Latency);
        if tools.is_empty() {
            return Err(reason.into());
        }
        refused.push(RefusedTool { tool: Tool::Latency, reason });
    }

    let parsers =
        units.iter().map(|unit| Parser::new(&unit.source.tokens, &sources, unit.has_generic_pointers)).collect();
    let mut program = on_large_stack(|| Program::parse(parsers))?;
    let is_wanted = |&index: &usize| program.definitions[index].function.is_kernel && wanted(program.name(index));
    let chosen: Vec<_> = (0..program.definitions.len()).filter(is_wanted).collect();
    let reaches = on_large_stack(|| program.link(&chosen, tools))?;

    let (mut kernels, mut flushes) = (Vec::new(), FxHashMap::default());
    for (index, reach) in chosen.into_iter().zip(reaches) {
        let layout = reach.map(|reach| {
            let (layout, flush) = figures::lay_out(&program, &reach, tools, device);
            flushes.insert(index, flush);
            layout
        });
        kernels.push(Kernel { name: program.name(index).into(), layout });
    }
    let emit = |(index, unit): (usize, &Prepared)| {
        let prelude = runtime::prelude(index, tools, device, unit.clock.clone().and_then(Result::ok));
        emit::emit(&program, index, &unit.source, &prelude, &flushes)
    };
    let code = units.iter().enumerate().map(emit).collect();
    Ok(Rewritten { code, files: sources.files, kernels, refused })
}
