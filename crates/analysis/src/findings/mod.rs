//! What a program wastes, and what to do about it. `docs/findings.md` gives each rule.

mod bar;
mod doing;
mod inside;
mod pending;
mod rules;
mod sieve;
mod site;
mod steps;
mod tally;
mod watch;
mod watcher;

use std::cmp::Reverse;

use gpuscope_trace::Reader;
use serde::Serialize;

use self::bar::Bar;
pub(crate) use self::pending::Run;
pub(crate) use self::sieve::Sieve;
pub use self::site::Site;
use self::watch::Watch;
pub(crate) use self::watcher::{Coverage, Watcher};
use crate::kernel_profiles::KernelProfile;
use crate::report::{KernelTotals, Rank, Straggler};
use crate::{Names, Selection};

/// A rule has a file of its own, and gives at most one finding.
const RULES: &[fn(&Evidence) -> Option<Finding>] = &[
    rules::duplicate_transfer::find,
    rules::round_trip::find,
    rules::repeated_allocation::find,
    rules::small_transfers::find,
    rules::pageable_transfer::find,
    rules::blocking_sync::find,
    rules::launch_bound::find,
    rules::compile_in_loop::find,
    rules::idle_gap::find,
    rules::no_overlap::find,
    rules::rank_imbalance::find,
    rules::divergence::find,
    rules::strided_access::find,
];

/// How many cases a finding lists.
pub const WORST: usize = 10;

/// The field names are the keys of `report --json`.
#[derive(Debug, PartialEq, Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub count: u64,
    /// What the fix would save, summed over the processes. It is unknown for kernels that only ran instrumented.
    pub cost_ns: Option<u64>,
    /// What was seen, as a sentence without its full stop.
    pub message: String,
    /// One sentence, which fits a line.
    pub advice: &'static str,
    /// Of the sites that are known, the one that cost most.
    pub site: Option<Site>,
    /// At most [`WORST`], by falling cost.
    pub worst: Vec<Case>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Case {
    pub start_ns: Option<i64>,
    pub cost_ns: Option<u64>,
    pub what: String,
    pub pid: Option<u32>,
    pub rank: Option<u32>,
    pub site: Option<Site>,
}

/// What the rules judge by.
pub(crate) struct Evidence<'a> {
    pub names: &'a Names<'a>,
    pub selection: &'a Selection,
    pub reader: &'a Reader,
    pub coverage: Coverage<'a>,
    /// In the order of their processes.
    pub watches: Vec<Watch>,
    pub ranks: &'a [Rank],
    pub straggler: Option<Straggler>,
    pub kernels: &'a [KernelTotals],
    pub profiles: &'a [KernelProfile],
}

impl Evidence<'_> {
    /// Whether it is of a rank that a straggler holds up. What it waits for is then `rank_imbalance`.
    fn is_held_up(&self, watch: &Watch) -> bool {
        let rank = self.names.definitions.processes.get(&watch.process).and_then(|process| process.rank);
        let straggler = self.straggler.as_ref().and_then(|straggler| straggler.delays.first());
        rank.zip(straggler).is_some_and(|(rank, straggler)| rank != straggler.rank)
    }
}

/// By falling cost.
pub(crate) fn find(evidence: &Evidence) -> Vec<Finding> {
    let mut findings: Vec<_> = RULES.iter().filter_map(|rule| rule(evidence)).collect();
    findings.sort_by_key(|finding| Reverse(finding.cost_ns));
    findings
}
