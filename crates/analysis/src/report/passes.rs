//! The report's table of a graphics API's work: batches, the passes in them, and draws.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_trace::{Work, WorkKind};
use serde::Serialize;

use crate::Names;
use crate::distribution::{Capacity, Counted, Times};

/// One kind holds the next, so their times do not add up.
#[derive(Debug, PartialEq, Serialize)]
pub struct PassTotals {
    pub kind: &'static str,
    pub name: Option<String>,
    pub count: u64,
    /// Those that held an instrumented launch, and so have no clean time.
    pub instrumented_count: u64,
    #[serde(flatten)]
    pub times: Times,
}

/// By kind and the id of the name.
#[derive(Default)]
pub struct Passes(BTreeMap<(WorkKind, Option<u32>), Counted>);

impl Passes {
    pub fn add(&mut self, work: &Work, is_slowed: bool, capacity: Capacity) {
        self.0.entry((work.kind, work.name)).or_default().add(work.duration, is_slowed, capacity);
    }

    pub fn merge(&mut self, other: Self, capacity: Capacity) {
        other.0.into_iter().for_each(|(key, part)| self.0.entry(key).or_default().merge(part, capacity));
    }

    pub fn totals(self, names: &Names, capacity: Capacity) -> Vec<PassTotals> {
        let mut by_name = BTreeMap::<_, Counted>::new();
        for ((kind, name), part) in self.0 {
            by_name.entry((kind, name.and_then(|id| names.string(id)))).or_default().merge(part, capacity);
        }
        let totals =
            |((kind, name), Counted { count, instrumented, durations }): ((WorkKind, Option<&str>), _)| PassTotals {
                kind: kind.name(),
                name: name.map(String::from),
                count,
                instrumented_count: instrumented,
                times: durations.times(),
            };
        let mut all: Vec<_> = by_name.into_iter().map(totals).collect();
        all.sort_by_key(|work| Reverse((work.times.total_ns, work.count)));
        all
    }
}
