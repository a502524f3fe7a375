//! A recording's calls for apitrace: as its `.trace`, or as the text that its `dump` prints.

mod call_set;
mod catalog;
mod encoder;
mod events;
mod real;
mod shapes;
pub mod text;
mod turns;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use gpuscope_analysis::Selection;
use gpuscope_analysis::rows;
use gpuscope_formats::apitrace::wire;
use gpuscope_trace::{Blobs, Call, Process, Reader};
use rustc_hash::FxHashMap;

pub use self::call_set::{CallSet, CallSetError};
use self::catalog::{Catalog, is_imported, properties};
use self::encoder::Encoder;
use self::events::Events;

/// Returns what the user should be warned of.
pub fn write(reader: &Reader, selection: &Selection, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let catalog = Catalog::new(reader.definitions());
    let mut warnings = Vec::new();
    let (process, is_from_start) = choose_process(reader, selection, &catalog, &mut warnings)?;
    // They index an array in apitrace, so the system's own would not do.
    let threads = reader.definitions().threads.values().filter(|thread| thread.process == process.id).zip(0..);
    let threads: FxHashMap<_, _> = threads
        .map(|(thread, index)| (thread.id, thread.tid.filter(|_| is_imported(process)).unwrap_or(index)))
        .collect();
    let rules = process.property(Process::APITRACE_VERSION).and_then(|version| version.parse().ok());

    let mut encoder = Encoder::new(&catalog, Blobs::new(reader), out);
    encoder.header(rules.unwrap_or(wire::VERSION).min(wire::VERSION), &properties(process))?;
    let selection = selection.with_prelude(reader);
    let blocks = reader.blocks_of::<Call>().filter(|block| selection.may_include(block)).collect();
    let thread = |call: &Call| threads.get(&call.thread).copied().filter(|_| selection.includes_call(call));
    Events { reader, catalog: &catalog, blocks, thread }.write(&mut encoder)?;
    encoder.flush(true)?;

    if !process.is_replayable() {
        let advice = "record again with: gpuscope record --replayable -- COMMAND";
        warnings.push(format!("the recording lacks the data that calls point to, so apitrace can list the trace but not replay it; {advice}"));
    } else if !is_from_start {
        let advice = "begin with the first frame, as in --frames 0-9";
        warnings
            .push(format!("the filter leaves out the first calls, so the trace may not replay; for that, {advice}"));
    }
    if encoder.missing_blobs > 0 {
        warnings.push(format!("the data of {} arguments is lost, and NULL stands for it", encoder.missing_blobs));
    }
    Ok(warnings)
}

/// Of one process, in OpenGL.
#[derive(Default)]
struct Counts {
    frames: u64,
    calls: u64,
    /// Whether the first of its calls is selected.
    is_from_start: Option<bool>,
}

/// A trace has one. With it comes whether its first call is selected.
fn choose_process<'a>(
    reader: &'a Reader,
    selection: &Selection,
    catalog: &Catalog,
    warnings: &mut Vec<String>,
) -> io::Result<(&'a Process, bool)> {
    let (definitions, selection) = (reader.definitions(), selection.with_prelude(reader));
    let (mut all, mut of_other_apis) = (BTreeMap::<u32, Counts>::new(), 0u64);
    for call in rows::all::<Call>(reader) {
        let is_selected = selection.includes_call(&call);
        let function = catalog.functions.get(&call.function).filter(|function| function.is_graphics);
        let Some((function, thread)) = function.zip(definitions.threads.get(&call.thread)) else {
            of_other_apis += u64::from(is_selected);
            continue;
        };
        let counts = all.entry(thread.process).or_default();
        counts.is_from_start.get_or_insert(is_selected);
        counts.calls += u64::from(is_selected);
        counts.frames += u64::from(is_selected && function.role.ends_frame);
    }
    let found = all.iter().filter(|(_, counts)| counts.calls > 0);
    let mut found = Vec::from_iter(found.filter_map(|(id, counts)| Some((definitions.processes.get(id)?, counts))));
    found.sort_by_key(|(_, counts)| Reverse((counts.frames, counts.calls)));
    let [(process, counts), others @ ..] = &found[..] else {
        let what = if all.is_empty() { "the recording has" } else { "the filter leaves" };
        return Err(io::Error::other(format!(
            "{what} no OpenGL calls, which apitrace's format is for; try --format perfetto"
        )));
    };
    if !others.is_empty() {
        let pid = |process: &Process| process.pid.map_or("-".into(), |pid| pid.to_string());
        let (chosen, others) = (pid(process), Vec::from_iter(others.iter().take(10).map(|(other, _)| pid(other))));
        let others = others.join(", ");
        warnings.push(format!("a trace holds one process, and this has pid {chosen}; --pid chooses another: {others}"));
    }
    if of_other_apis > 0 {
        warnings.push(format!("{of_other_apis} calls to other APIs than OpenGL are left out"));
    }
    Ok((process, counts.is_from_start == Some(true)))
}
