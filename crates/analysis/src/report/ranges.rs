//! The report's table of the spans that the program named.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_trace::{Range, Reader};
use serde::Serialize;

use crate::distribution::{Capacity, Distribution, Times};
use crate::{Names, Selection};

#[derive(Debug, PartialEq, Serialize)]
pub struct RangeTotals {
    pub name: String,
    /// Whose time it is: a thread's (`cpu`) or a queue's (`gpu`).
    pub on: &'static str,
    pub count: u64,
    #[serde(flatten)]
    pub times: Times,
}

pub fn summarise(reader: &Reader, selection: &Selection, names: &Names) -> Vec<RangeTotals> {
    let (blocks, rows) = super::blocks_of::<Range>(reader, selection);
    let capacity = Capacity::for_rows(rows);
    let mut tallies = BTreeMap::<_, (u64, Distribution)>::new();
    let ranges = blocks.into_iter().flat_map(|block| reader.rows::<Range>(block));
    for range in ranges.filter(|range| selection.includes_range(range)) {
        let name = names.string(range.name).unwrap_or("(unnamed range)");
        let (count, durations) = tallies.entry((name, if range.queue.is_some() { "gpu" } else { "cpu" })).or_default();
        *count += 1;
        range.duration.into_iter().for_each(|ns| durations.add(ns, capacity));
    }
    let totals = |((name, on), (count, durations)): ((&str, _), (_, Distribution))| RangeTotals {
        name: name.into(),
        on,
        count,
        times: durations.times(),
    };
    let mut all: Vec<_> = tallies.into_iter().map(totals).collect();
    all.sort_by_key(|range| Reverse((range.times.total_ns, range.count)));
    all
}
