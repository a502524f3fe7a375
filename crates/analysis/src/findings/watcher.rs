//! Takes the steps of all processes in time order, as the report reads the file.

use std::ops::Range;

use gpuscope_trace::Definitions;
use rustc_hash::FxHashMap;

use super::pending::{Pending, Run};
use super::watch::Watch;
use crate::Selection;
use crate::spans::Spans;

/// The time that was recorded and is selected. The rest is not idle.
pub struct Coverage<'a> {
    selection: &'a Selection,
    /// `None` if recording was on throughout.
    windows: Option<Spans>,
}

impl<'a> Coverage<'a> {
    pub fn new(definitions: &Definitions, selection: &'a Selection) -> Self {
        let windows = definitions.windows.values().map(|window| window.start..window.end.unwrap_or(u64::MAX));
        // Nothing was recorded before a sole window or after it.
        Self { selection, windows: (windows.len() > 1).then(|| windows.collect()) }
    }

    #[inline]
    pub fn of(&self, times: Range<u64>) -> u64 {
        let selected = self.selection.covered(&times);
        self.windows.as_ref().map_or(selected, |windows| windows.covered(&times).min(selected))
    }

    #[inline]
    pub fn holds(&self, times: Range<u64>) -> bool {
        times.end - times.start == self.of(times)
    }
}

pub struct Watcher<'a> {
    coverage: Coverage<'a>,
    pending: Pending,
    watches: Vec<Watch>,
    /// By process.
    indices: FxHashMap<u32, usize>,
}

impl<'a> Watcher<'a> {
    pub fn new(definitions: &Definitions, selection: &'a Selection) -> Self {
        let coverage = Coverage::new(definitions, selection);
        Self { coverage, pending: Pending::default(), watches: Vec::new(), indices: FxHashMap::default() }
    }

    pub fn add(&mut self, run: Run) {
        self.pending.add(run);
    }

    /// No step that is added later may start before `time`.
    pub fn settle(&mut self, time: u64) {
        let mut index = 0;
        self.pending.drain_before(time, |step, contents| {
            if self.watches.get(index).is_none_or(|watch| watch.process != step.process) {
                index = *self.indices.entry(step.process).or_insert_with(|| {
                    self.watches.push(Watch::new(step.process));
                    self.watches.len() - 1
                });
            }
            self.watches[index].take(step, contents, &self.coverage);
        });
    }

    pub fn finish(mut self) -> Vec<Watch> {
        self.settle(u64::MAX);
        self.watches.iter_mut().for_each(Watch::finish);
        self.watches.sort_by_cached_key(|watch| watch.process);
        self.watches
    }
}
