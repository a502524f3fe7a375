//! A filter as the rows of `excerpts`. An export keeps what reaches into the selection from outside, and these rows
//! have its readers count that as the filter did.

use std::collections::BTreeMap;

use gpuscope_trace::{Block, Call, Excerpt, Process, Reader};

use super::Selection;
use crate::spans::Spans;

/// A selection, and the calls that a capture holds from before its span.
#[derive(Clone, Copy)]
pub struct Replayed<'a> {
    selection: &'a Selection,
    prelude_end: u64,
}

impl Replayed<'_> {
    pub fn may_include(&self, block: &Block) -> bool {
        block.extent.first_ns < self.prelude_end || self.selection.may_include(block)
    }

    #[inline]
    pub fn includes_call(&self, call: &Call) -> bool {
        let is_prelude = call.start.is_some_and(|start| start < self.prelude_end);
        self.selection.includes_call(call) || is_prelude && self.selection.includes_thread(call.thread)
    }
}

impl Selection {
    /// For what may be replayed: a selection that begins with a capture's span needs the calls before it.
    pub fn with_prelude(&self, reader: &Reader) -> Replayed<'_> {
        let definitions = reader.definitions();
        let is_capture = definitions.processes.values().any(Process::is_replayable);
        let start = definitions.windows.get(&0).map(|window| window.start).filter(|_| is_capture);
        Replayed { selection: self, prelude_end: start.filter(|_| self.includes_start(start)).unwrap_or(0) }
    }

    /// None if everything is selected.
    pub fn excerpts(&self) -> Vec<Excerpt> {
        let (start, end) = self.span.as_ref().map(|span| (span.start, span.end)).unzip();
        let mut rows =
            vec![Excerpt { start, end: end.filter(|&end| end < u64::MAX), pid: self.pid(), ..Excerpt::default() }];
        for (spans, choice) in self.chosen().zip(0..) {
            // With an empty span, so that a choice of no time is still one.
            for span in [&(0..0)].into_iter().chain(spans.iter()) {
                let (id, start, end) = (rows.len() as u32, Some(span.start), Some(span.end));
                rows.push(Excerpt { id, start, end, pid: None, choice: Some(choice) });
            }
        }
        if rows == [Excerpt::default()] { Vec::new() } else { rows }
    }
}

pub fn choices(reader: &Reader) -> Vec<Spans> {
    let mut choices = BTreeMap::<u32, Vec<_>>::new();
    for row in reader.definitions().excerpts.values() {
        if let Some(choice) = row.choice {
            choices.entry(choice).or_default().push(row.start.unwrap_or(0)..row.end.unwrap_or(u64::MAX));
        }
    }
    choices.into_values().map(Spans::from_iter).collect()
}
