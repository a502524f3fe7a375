//! The report's tables of the spans and instants that the program named.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_trace::{Mark, Range, Reader};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::distribution::{Capacity, Counted, Times};
use crate::rows::selected;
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
    let capacity = Capacity::for_table::<Range>(reader, selection);
    let mut by_id = FxHashMap::<_, Counted>::default();
    for range in selected::<Range>(reader, selection) {
        let counted = by_id.entry((range.name, range.domain, range.queue.is_some())).or_default();
        counted.add(range.duration, slowed.holds_up_range(&range), capacity);
    }
    let mut by_name = BTreeMap::<_, Counted>::new();
    for ((name, domain, is_on_queue), part) in BTreeMap::from_iter(by_id) {
        let (name, domain) = (names.string(name).unwrap_or("(unnamed range)"), domain.and_then(|id| names.string(id)));
        by_name.entry((name, if is_on_queue { "gpu" } else { "cpu" }, domain)).or_default().merge(part, capacity);
    }
    let mut all = Vec::new();
    for ((name, on, domain), Counted { count, instrumented, durations }) in by_name {
        let (name, domain) = (name.into(), domain.map(String::from));
        all.push(RangeTotals { name, domain, on, count, instrumented_count: instrumented, times: durations.times() });
    }
    all.sort_by_key(|range| Reverse((range.times.total_ns, range.count)));
    all
}

/// The most frequent first.
pub fn marks(reader: &Reader, selection: &Selection, names: &Names) -> Vec<MarkTotals> {
    let mut by_name = BTreeMap::new();
    for mark in selected::<Mark>(reader, selection) {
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
