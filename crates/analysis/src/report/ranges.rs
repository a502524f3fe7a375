//! The report's tables of the spans and instants that the program named.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_trace::{Mark, Range, Reader};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::distribution::{Capacity, Distribution, Times};
use crate::slowed::Slowed;
use crate::{Names, Selection};

#[derive(Debug, PartialEq, Serialize)]
pub struct RangeTotals {
    pub name: String,
    pub domain: Option<String>,
    /// Whose time it is: a thread's (`cpu`) or a queue's (`gpu`).
    pub on: &'static str,
    pub count: u64,
    /// Those that an instrumented launch held up, and so have no clean time.
    pub instrumented_count: u64,
    #[serde(flatten)]
    pub times: Times,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct MarkTotals {
    pub name: String,
    pub domain: Option<String>,
    pub count: u64,
    pub first_ns: Option<i64>,
    pub last_ns: Option<i64>,
}

pub fn summarise(reader: &Reader, selection: &Selection, names: &Names, slowed: &Slowed) -> Vec<RangeTotals> {
    let (blocks, rows) = super::blocks_of::<Range>(reader, selection);
    let capacity = Capacity::for_rows(rows);
    let mut by_id = FxHashMap::<_, (u64, u64, Distribution)>::default();
    let ranges = blocks.into_iter().flat_map(|block| reader.rows::<Range>(block));
    for range in ranges.filter(|range| selection.includes_range(range)) {
        let (count, instrumented, durations) =
            by_id.entry((range.name, range.domain, range.queue.is_some())).or_default();
        let is_slowed = slowed.holds_up_range(&range);
        (*count, *instrumented) = (*count + 1, *instrumented + u64::from(is_slowed));
        range.duration.filter(|_| !is_slowed).into_iter().for_each(|ns| durations.add(ns, capacity));
    }
    let mut by_name = BTreeMap::<_, (u64, u64, Distribution)>::new();
    for ((name, domain, is_on_queue), (count, instrumented, durations)) in BTreeMap::from_iter(by_id) {
        let (name, domain) = (names.string(name).unwrap_or("(unnamed range)"), domain.and_then(|id| names.string(id)));
        let total = by_name.entry((name, if is_on_queue { "gpu" } else { "cpu" }, domain)).or_default();
        (total.0, total.1) = (total.0 + count, total.1 + instrumented);
        total.2.merge(durations, capacity);
    }
    let mut all = Vec::new();
    for ((name, on, domain), (count, instrumented_count, durations)) in by_name {
        let (name, domain) = (name.into(), domain.map(String::from));
        all.push(RangeTotals { name, domain, on, count, instrumented_count, times: durations.times() });
    }
    all.sort_by_key(|range| Reverse((range.times.total_ns, range.count)));
    all
}

/// The most frequent first.
pub fn marks(reader: &Reader, selection: &Selection, names: &Names) -> Vec<MarkTotals> {
    let mut by_name = BTreeMap::new();
    let marks = super::blocks_of::<Mark>(reader, selection).0.into_iter().flat_map(|block| reader.rows::<Mark>(block));
    let is_ours = |mark: &Mark| mark.thread.is_none_or(|thread| selection.includes_thread(thread));
    for mark in marks.filter(|mark| selection.includes_start(mark.time) && is_ours(mark)) {
        let name = names.string(mark.name).unwrap_or("(unnamed mark)");
        let (domain, time) = (mark.domain.and_then(|id| names.string(id)), mark.time.map(|at| selection.relative(at)));
        let totals = by_name.entry((name, domain)).or_insert_with(|| {
            let (name, domain) = (name.into(), domain.map(String::from));
            MarkTotals { name, domain, count: 0, first_ns: None, last_ns: None }
        });
        totals.count += 1;
        totals.first_ns = totals.first_ns.into_iter().chain(time).min();
        totals.last_ns = totals.last_ns.max(time);
    }
    let mut all = Vec::from_iter(by_name.into_values());
    all.sort_by_key(|mark| (Reverse(mark.count), mark.first_ns));
    all
}
