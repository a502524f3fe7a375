//! Splits a device's time by what it was doing, from spans that come roughly in order.

use std::ops::Range;

use gpuscope_trace::WorkKind;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Compute,
    Communication,
    Copy,
    /// It may hold any of the others.
    Unknown,
    /// Its length is not the program's own.
    Instrumented,
}

impl Activity {
    pub fn of(kind: WorkKind) -> Self {
        match kind {
            WorkKind::KERNEL | WorkKind::FILL | WorkKind::DRAW => Self::Compute,
            WorkKind::COMMUNICATION => Self::Communication,
            WorkKind::COPY | WorkKind::MAP | WorkKind::UNMAP | WorkKind::MIGRATE => Self::Copy,
            _ => Self::Unknown,
        }
    }
}

/// Compute and the two exposed times add up to the busy time.
#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize)]
pub struct Split {
    pub compute_ns: Option<u64>,
    pub communication_ns: Option<u64>,
    pub copy_ns: Option<u64>,
    /// Outside compute.
    pub exposed_communication_ns: Option<u64>,
    /// Outside compute and communication.
    pub exposed_copy_ns: Option<u64>,
    /// When at least two of the three ran.
    pub overlap_ns: Option<u64>,
}

#[derive(Default)]
pub struct Sweep {
    unsettled: Vec<(Range<u64>, Activity)>,
    /// From the first start to the last end of the settled spans.
    pub extent: Option<Range<u64>>,
    /// The figures below are complete up to here, and no settled span starts later.
    now: u64,
    /// By activity.
    ends: [u64; 5],
    unions: [u64; 3],
    exposed_communication: u64,
    exposed_copy: u64,
    overlap: u64,
    pub busy: u64,
    pub copy_with_compute: u64,
    pub instrumented: u64,
}

impl Sweep {
    pub fn add(&mut self, spans: impl IntoIterator<Item = (Range<u64>, Activity)>) {
        self.unsettled.extend(spans);
    }

    /// Counts and forgets the spans that start by `time`. No span added later may start before it.
    pub fn settle(&mut self, time: u64) {
        let mut spans = std::mem::take(&mut self.unsettled);
        // This sort is the one that gains from runs already in order.
        spans.sort_by_key(|(span, _)| span.start);
        let settled = spans.partition_point(|(span, _)| span.start <= time);
        for (span, activity) in spans.drain(..settled) {
            self.advance(span.start);
            let extent = self.extent.get_or_insert(span.start..span.start);
            extent.end = extent.end.max(span.end);
            self.ends[activity as usize] = self.ends[activity as usize].max(span.end);
        }
        self.unsettled = spans;
        self.advance(time);
    }

    /// Nothing starts on the way, so each activity runs from now until its end.
    #[inline]
    fn advance(&mut self, time: u64) {
        let [compute, communication, copy, unknown, instrumented] =
            self.ends.map(|end| end.min(time).saturating_sub(self.now));
        let (shorter, longer) = (compute.min(communication), compute.max(communication));
        self.unions = [self.unions[0] + compute, self.unions[1] + communication, self.unions[2] + copy];
        self.exposed_communication += longer - compute;
        self.exposed_copy += copy.saturating_sub(longer);
        self.copy_with_compute += copy.min(compute);
        self.overlap += copy.clamp(shorter, longer);
        self.busy += longer.max(copy).max(unknown).max(instrumented);
        self.instrumented += instrumented;
        self.now = self.now.max(time);
    }

    /// Unknown if nothing was timed, or if some of the busy time cannot be told apart or is not clean.
    pub fn split(&self) -> Split {
        let is_whole = self.unions[0] + self.exposed_communication + self.exposed_copy == self.busy;
        let known = |ns| (is_whole && self.instrumented == 0 && self.extent.is_some()).then_some(ns);
        Split {
            compute_ns: known(self.unions[0]),
            communication_ns: known(self.unions[1]),
            copy_ns: known(self.unions[2]),
            exposed_communication_ns: known(self.exposed_communication),
            exposed_copy_ns: known(self.exposed_copy),
            overlap_ns: known(self.overlap),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Activity::{Communication, Compute, Copy, Unknown};
    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn agrees_with_counting_each_instant(
            batches in vec(vec((0u64..100, 0u64..60, 0usize..12), 0..6), 0..8), kinds in 3usize..5,
        ) {
            let (mut sweep, mut all) = (Sweep::default(), Vec::new());
            for (batch, floor) in batches.iter().zip((0..).step_by(40)) {
                let spans = batch.iter().map(|(start, length, kind)| {
                    (floor + start..floor + start + length, [Compute, Communication, Copy, Unknown][kind % kinds])
                });
                sweep.settle(floor);
                sweep.add(spans.clone());
                all.extend(spans);
            }
            sweep.settle(u64::MAX);
            let runs = |at, activity| all.iter().any(|(span, its)| *its == activity && span.contains(&at));
            let instants = Vec::from_iter((0..500).map(|at| [Compute, Communication, Copy, Unknown].map(|one| runs(at, one))));
            let count = |holds: fn([bool; 4]) -> bool| instants.iter().filter(|&&now| holds(now)).count() as u64;
            prop_assert_eq!(sweep.busy, count(|now| now.contains(&true)));
            prop_assert_eq!(sweep.copy_with_compute, count(|now| now[0] && now[2]));
            prop_assert_eq!(sweep.extent.clone().map(|extent| extent.end), all.iter().map(|(span, _)| span.end).max());
            let can_tell = !all.is_empty() && count(|now| now == [false, false, false, true]) == 0;
            let known = |holds| can_tell.then(|| count(holds));
            let expected = Split {
                compute_ns: known(|now| now[0]),
                communication_ns: known(|now| now[1]),
                copy_ns: known(|now| now[2]),
                exposed_communication_ns: known(|now| now[1] && !now[0]),
                exposed_copy_ns: known(|now| now[2] && !now[0] && !now[1]),
                overlap_ns: known(|now| now[..3].iter().filter(|&&runs| runs).count() >= 2),
            };
            prop_assert_eq!(sweep.split(), expected);
        }
    }
}
