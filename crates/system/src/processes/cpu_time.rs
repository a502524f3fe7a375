//! The CPU time of a family of processes.

use std::collections::BTreeMap;
use std::ops::{Add, Sub};

use super::describe::Stat;
use super::{Family, cpu_clock};

/// The time of the children that a living process has waited for is told in ticks.
const ROUNDING_NS: u64 = 20_000_000;

/// In nanoseconds. The kernel splits the total by sampling, so the parts give only its proportion.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CpuTime {
    pub total: u64,
    pub user: u64,
    pub system: u64,
}

impl CpuTime {
    fn of_parts([user, system]: [u64; 2]) -> Self {
        Self { total: user + system, user, system }
    }

    /// That of the children that this process has waited for.
    pub fn of_our_children() -> Self {
        Self::of_parts(cpu_clock::of_our_children())
    }

    fn with(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        let Self { total, user, system } = other;
        Self { total: combine(self.total, total), user: combine(self.user, user), system: combine(self.system, system) }
    }
}

impl Add for CpuTime {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.with(other, u64::saturating_add)
    }
}

impl Sub for CpuTime {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.with(other, u64::saturating_sub)
    }
}

/// It counts in two ways, each a lower bound. The kernel's way, in which a parent inherits the time of a child that it
/// waits for, is exact until some process ends unawaited. Then each process's own time as last seen may be more.
#[derive(Default)]
pub struct CpuMeter {
    /// Of the members that this process has waited for.
    collected: CpuTime,
    living: BTreeMap<u32, CpuTime>,
    departed: CpuTime,
    baselines: Option<[CpuTime; 2]>,
    /// Since the first look. It never falls.
    pub time: CpuTime,
    pub has_lost_some: bool,
}

impl CpuMeter {
    /// This process has waited for a child, which had used that much.
    pub fn collect(&mut self, family: &Family, pid: u32, time: CpuTime) {
        if !family.has_disowned(pid) {
            self.collected = self.collected + time;
        }
    }

    /// Parents are read first, so a child that is waited for meanwhile is missed this once, and never counted twice.
    pub fn look(&mut self, family: &mut Family) {
        let tick = 1_000_000_000 / rustix::param::clock_ticks_per_second();
        let (mut inherited, mut before) = (self.collected, std::mem::take(&mut self.living));
        for pid in family.members().into_iter().filter(|&pid| !family.is_this_process(pid)) {
            let stat = Stat::read(&family.folder_of(pid));
            let [user, system, their_user, their_system] = stat.cpu_ticks().map(|ticks| ticks * tick);
            let exact = family.has_our_pids.then(|| cpu_clock::of_process(pid)).flatten();
            let own = CpuTime { total: exact.unwrap_or(user + system), user, system };
            inherited = inherited + own + CpuTime::of_parts([their_user, their_system]);
            self.living.insert(pid, own.with(before.remove(&pid).unwrap_or_default(), u64::max));
        }
        self.departed = before.into_values().fold(self.departed, Add::add);
        let seen = self.living.values().copied().fold(self.departed, Add::add);
        let [first_inherited, first_seen] = *self.baselines.get_or_insert([inherited, seen]);
        let (inherited, seen) = (inherited - first_inherited, seen - first_seen);
        self.time = self.time.with(if seen.total > inherited.total { seen } else { inherited }, u64::max);
        self.has_lost_some = self.time.total > inherited.total + ROUNDING_NS * (1 + self.living.len() as u64 / 2);
    }
}
