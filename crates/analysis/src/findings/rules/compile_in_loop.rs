//! Compiling again and again, for kernels that have run before.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::findings::steps::HostCall;
use crate::findings::tally::{Instance, Tally};
use crate::findings::watch::Watch;
use crate::findings::{Bar, Evidence, Finding};
use crate::units::plural;

const ADVICE: &str = "Compile once and keep the result, and pass what varies as an argument.";
const BAR: Bar = Bar { count: 4, ns: 1_000_000, ..Bar::CERTAIN };
/// A round's kernels may start after later rounds have begun.
const OPEN_ROUNDS: usize = 256;

/// Compile calls with no launch between them.
struct Round {
    /// The detail is the function of its longest call.
    case: Instance<u32>,
    longest_ns: u64,
    ran_known_kernel: bool,
    ran_new_kernel: bool,
}

#[derive(Default)]
pub struct Compiles {
    rounds: VecDeque<Round>,
    tally: Tally<u32>,
    /// The ids of their names.
    kernels: FxHashSet<u32>,
    latest_kernel: Option<u32>,
    compiling_until: u64,
    launcher: Option<u32>,
    has_launched_since_compile: bool,
    has_launched_since_present: bool,
    has_compiled_since_present: bool,
    frames: u64,
    frames_with_compiles: u64,
}

impl Compiles {
    /// Returns whether the call counts: it is not nested in another, nor on a thread that compiles in the background.
    pub fn begins(&mut self, start: u64, end: u64, call: &HostCall) -> bool {
        if start < self.compiling_until || self.launcher != Some(call.thread) {
            return false;
        }
        (self.compiling_until, self.has_compiled_since_present) = (end, true);
        if std::mem::take(&mut self.has_launched_since_compile) {
            self.settle(OPEN_ROUNDS);
            let case = Instance { start, cost: 0, site: call.site, detail: call.function };
            self.rounds.push_back(Round { case, longest_ns: 0, ran_known_kernel: false, ran_new_kernel: false });
        }
        true
    }

    pub fn charge(&mut self, call: &HostCall, idle_ns: u64) {
        let Some(Round { case, longest_ns, .. }) = self.rounds.back_mut() else { return };
        case.cost = case.cost.saturating_add(idle_ns);
        if idle_ns > *longest_ns {
            (*longest_ns, case.detail, case.site) = (idle_ns, call.function, call.site.or(case.site));
        }
    }

    #[inline]
    pub fn launched(&mut self, thread: u32) {
        (self.launcher, self.has_launched_since_compile, self.has_launched_since_present) = (Some(thread), true, true);
    }

    #[inline]
    pub fn ran(&mut self, kernel: u32, issued: u64) {
        let is_new = self.latest_kernel.replace(kernel) != Some(kernel) && self.kernels.insert(kernel);
        if let Some(round) = self.rounds.iter_mut().rev().find(|round| round.case.start <= issued) {
            *(if is_new { &mut round.ran_new_kernel } else { &mut round.ran_known_kernel }) = true;
        }
    }

    /// An API may have several such calls in a frame.
    pub fn presented(&mut self) {
        if std::mem::take(&mut self.has_launched_since_present) {
            self.frames += 1;
            self.frames_with_compiles += u64::from(std::mem::take(&mut self.has_compiled_since_present));
        }
    }

    pub fn finish(&mut self) {
        self.settle(0);
    }

    /// A round that leads to a new kernel is warm-up. Draws have no names, so for them the frames decide.
    fn settle(&mut self, kept: usize) {
        for round in self.rounds.drain(..self.rounds.len().saturating_sub(kept)) {
            if !round.ran_new_kernel && (round.ran_known_kernel || self.frames > 0) {
                self.tally.add(round.case, 0);
            }
        }
    }
}

/// A game compiles whenever a scene brings new shaders, but not in every other frame.
fn of(watch: &Watch) -> Option<Tally<u32>> {
    let Compiles { tally, frames, frames_with_compiles, .. } = &watch.rules.compile_in_loop;
    (!watch.presents || *frames_with_compiles >= (frames / 2).max(BAR.count)).then(|| tally.clone())
}

pub fn find(evidence: &Evidence) -> Option<Finding> {
    let tally = evidence.gather(BAR, of)?;
    let message = format!("The program compiled {} between launches, with no new kernel", plural(tally.count, "time"));
    let describe = |case: &Instance<u32>| evidence.names.function_name(case.detail).into();
    Some(tally.finding(evidence, ("compile_in_loop", ADVICE), message, describe))
}
