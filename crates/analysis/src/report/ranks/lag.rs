//! How long ranks that run the same kernels stood idle until the last of them had caught up.
//!
//! The waits themselves are not recorded where they are MPI's. A rank's progress is the number of its finished kernels.

use std::collections::BTreeMap;
use std::ops::Range;

/// The time in which all the others waited for one rank.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Lag {
    /// Its device was idle too.
    pub on_host: u64,
    pub on_device: u64,
}

#[derive(Clone, Default)]
struct Runner {
    finished: u64,
    running: u64,
    first_end: Option<u64>,
    lag: Lag,
}

pub struct Lags {
    /// `None` for a rank that takes no part.
    runners: Vec<Option<Runner>>,
    tolerance: u64,
    /// A time, whether a kernel ends or starts then, and its rank.
    unsettled: Vec<(u64, bool, usize)>,
    now: u64,
    running: u64,
    /// By progress: how many ranks are there, and the sum of their indices, which names one that is alone.
    field: BTreeMap<u64, (usize, usize)>,
    /// Since the others last ran. It counts only if they stay idle until the last rank has caught up.
    open: Lag,
}

impl Lags {
    /// Each wait is shortened by `tolerance`, for clocks that may differ by that much.
    pub fn new(takes_part: Vec<bool>, tolerance: u64) -> Self {
        let indices = takes_part.iter().enumerate().filter(|(_, takes_part)| **takes_part);
        let field = [(0, indices.fold((0, 0), |(count, sum), (index, _)| (count + 1, sum + index)))].into();
        let runners = takes_part.iter().map(|takes_part| takes_part.then(Runner::default)).collect();
        Self { runners, tolerance, unsettled: Vec::new(), now: 0, running: 0, field, open: Lag::default() }
    }

    pub fn add(&mut self, rank: usize, kernel: Range<u64>) {
        if self.runners[rank].is_some() {
            self.unsettled.extend([(kernel.start, false, rank), (kernel.end, true, rank)]);
        }
    }

    /// No kernel added later may start before `time`.
    pub fn settle(&mut self, time: u64) {
        let mut events = std::mem::take(&mut self.unsettled);
        events.sort();
        let settled = events.partition_point(|event| event.0 < time || time == u64::MAX);
        events.drain(..settled).for_each(|(time, is_end, rank)| _ = self.step(time, is_end, rank));
        self.unsettled = events;
    }

    /// By rank. `None` unless all ran equally many kernels.
    pub fn finish(mut self) -> Option<Vec<Lag>> {
        self.settle(u64::MAX);
        (self.field.len() == 1).then_some(())?;
        let mut first_ends: Vec<_> = self.runners.iter().flatten().filter_map(|runner| runner.first_end).collect();
        first_ends.sort_unstable();
        let second_last = *first_ends.iter().nth_back(1)?;
        // A late start is carried through a run in which nobody waits, and is no imbalance.
        let without_start =
            |Runner { lag, first_end, .. }: Runner| lag.less(first_end.unwrap_or(0).saturating_sub(second_last));
        Some(self.runners.into_iter().map(|runner| runner.map(without_start).unwrap_or_default()).collect())
    }

    /// The rank that is behind all others.
    fn last(&self) -> Option<usize> {
        self.field.values().next().filter(|(count, _)| *count == 1 && self.field.len() > 1).map(|(_, rank)| *rank)
    }

    fn step(&mut self, time: u64, is_end: bool, rank: usize) -> Option<()> {
        let (last, passed) = (self.last(), time.saturating_sub(std::mem::replace(&mut self.now, time)));
        match last.and_then(|last| self.runners[last].as_ref()).filter(|last| last.running == self.running) {
            Some(Runner { running: 0, .. }) => self.open.on_host += passed,
            Some(_) => self.open.on_device += passed,
            None => self.open = Lag::default(),
        }
        let runner = self.runners[rank].as_mut()?;
        if !is_end {
            (runner.running, self.running) = (runner.running + 1, self.running + 1);
            return Some(());
        }
        (runner.running, self.running) = (runner.running.checked_sub(1)?, self.running - 1);
        runner.first_end.get_or_insert(time);
        let (count, sum) = self.field.remove(&runner.finished)?;
        if count > 1 {
            self.field.insert(runner.finished, (count - 1, sum - rank));
        }
        runner.finished += 1;
        let (count, sum) = self.field.entry(runner.finished).or_default();
        (*count, *sum) = (*count + 1, *sum + rank);
        if last == Some(rank) && *count > 1 {
            let Lag { on_host, on_device } = std::mem::take(&mut self.open).less(self.tolerance);
            runner.lag = Lag { on_host: runner.lag.on_host + on_host, on_device: runner.lag.on_device + on_device };
        }
        Some(())
    }
}

impl Lag {
    fn less(self, ns: u64) -> Self {
        Self {
            on_host: self.on_host.saturating_sub(ns),
            on_device: self.on_device.saturating_sub(ns.saturating_sub(self.on_host)),
        }
    }
}
