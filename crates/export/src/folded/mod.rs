//! Folded stacks, for flame graphs: a line of frames with semicolons between them, then a count.

mod device;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use gpuscope_analysis::rows::selected;
use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{Reader, Sample};
use rustc_hash::FxHashMap;

use crate::labels;

/// Without any, the stacks are of device time.
pub fn has_samples(reader: &Reader) -> bool {
    reader.blocks_of::<Sample>().next().is_some()
}

pub fn write(reader: &Reader, selection: &Selection, out: &mut dyn Write) -> io::Result<()> {
    let names = Names::new(reader.definitions());
    let mut lines = Lines::default();
    let lack = if has_samples(reader) {
        add_samples(reader, selection, &names, &mut lines);
        "no CPU sample passes the filter"
    } else {
        device::add_time(reader, selection, &names, &mut lines)?;
        if selection.excerpts().is_empty() {
            "there are neither CPU samples nor device times to fold; record with: gpuscope record --sample-cpu -- COMMAND"
        } else {
            "there are no CPU samples, and no work with device times passes the filter"
        }
    };
    if lines.0.is_empty() {
        return Err(io::Error::other(lack));
    }
    let mut out = BufWriter::new(out);
    lines.0.iter().try_for_each(|(stack, count)| writeln!(out, "{stack} {count}"))?;
    out.flush()
}

fn add_samples(reader: &Reader, selection: &Selection, names: &Names, lines: &mut Lines) {
    let mut counts = FxHashMap::<_, u64>::default();
    selected::<Sample>(reader, selection).for_each(|one| *counts.entry((one.thread, one.stack)).or_default() += 1);
    for ((thread, stack), count) in counts {
        let functions = stack.into_iter().flat_map(|stack| names.stacks.functions(stack));
        let mut frames: Vec<_> = functions.map(|function| names.stacks.name(function)).collect();
        if frames.is_empty() {
            frames.push("[unknown]".into());
        }
        frames.push(labels::program(names, names.thread(thread).map(|thread| thread.process)).into());
        lines.add(frames.iter().rev().map(|frame| &**frame), count);
    }
}

#[derive(Default)]
struct Lines(BTreeMap<String, u64>);

impl Lines {
    /// Outermost first. The format has no escapes, so a semicolon in a name becomes a colon.
    fn add<'a>(&mut self, frames: impl Iterator<Item = &'a str>, count: u64) {
        let mut line = String::new();
        for frame in frames {
            for character in if frame.is_empty() { "(unnamed)" } else { frame }.chars() {
                match character {
                    ';' => line.push(':'),
                    '\u{2028}' | '\u{2029}' => line.extend(character.escape_default()),
                    _ if character.is_control() => line.extend(character.escape_default()),
                    _ => line.push(character),
                }
            }
            line.push(';');
        }
        line.pop();
        let total = self.0.entry(line).or_default();
        *total = total.saturating_add(count);
    }
}
