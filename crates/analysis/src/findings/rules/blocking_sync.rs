//! Waits that let the device run dry, again and again.

use rustc_hash::FxHashMap;

use crate::findings::tally::{Instance, Tally};
use crate::findings::watch::{Gap, Wait};
use crate::findings::{Bar, Evidence, Finding};
use crate::units::plural;

const ADVICE: &str = "Queue the next work before waiting, and wait only where the host needs a result.";
const BAR: Bar = Bar { count: 16, ..Bar::LIKELY };
/// They pace the program: one for the frame before, and one for a read-back.
const WAITS_IN_A_FRAME: u32 = 2;

#[derive(Default)]
pub struct Waits {
    /// The detail is the function.
    tally: Tally<u32>,
    by_function: FxHashMap<u32, u64>,
    /// How many more this frame may have.
    allowed: u32,
    spared: Option<u64>,
}

impl Waits {
    pub fn presented(&mut self) {
        self.allowed = WAITS_IN_A_FRAME;
    }

    /// The call that began then made a needless copy. If it waited, the wait goes when the copy does.
    pub fn spare(&mut self, start: Option<u64>) {
        self.spared = start;
    }

    pub fn add(&mut self, gap: &Gap, wait: Wait) {
        if self.spared == Some(wait.start) {
            return;
        }
        if self.allowed > 0 {
            self.allowed -= 1;
            return;
        }
        // The host could have used the time that it waited to get ahead.
        let cost = gap.overhead_ns + gap.host_ns.min(wait.end - wait.start);
        self.tally.add(Instance { start: wait.start, cost, site: wait.site, detail: wait.function }, 0);
        *self.by_function.entry(wait.function).or_default() += 1;
    }
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let tally = evidence.gather(BAR, |watch| Some(watch.rules.blocking_sync.tally.clone()))?;
    let mut counts = FxHashMap::<_, u64>::default();
    for (&function, count) in evidence.watches.iter().flat_map(|watch| &watch.rules.blocking_sync.by_function) {
        *counts.entry(evidence.names.function_name(function)).or_default() += count;
    }
    let (commonest, _) = counts.iter().max_by_key(|&(name, count)| (count, name))?;
    let mostly = if counts.len() > 1 { "mostly " } else { "" };
    let message = format!("{}, {mostly}in {commonest}, left the device without work", plural(tally.count, "wait"));
    let describe = |case: &Instance<u32>| evidence.names.function_name(case.detail).into();
    Some(tally.finding(evidence, ("blocking_sync", ADVICE), message, describe))
}
