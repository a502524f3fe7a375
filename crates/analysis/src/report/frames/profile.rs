//! Where the time of a group of frames went.

use std::hash::Hash;

use gpuscope_trace::WorkKind;
use rustc_hash::FxHashMap;

/// Sums over the group's slots, until [`Profile::average`] makes them means.
#[derive(Default)]
pub struct Profile {
    pub slots: f64,
    pub duration: f64,
    /// Whether a leading thread was found.
    pub has_thread: bool,
    /// That thread's time in calls, by function. Each instant counts once, however the calls nest.
    pub in_calls: FxHashMap<u32, f64>,
    /// Its time in launches, waits and presents while the process's GPU work ran.
    pub waited_for_gpu: f64,
    /// Its waits for the recorder.
    pub stalled: f64,
    /// Its samples outside calls, by stack.
    pub own_samples: FxHashMap<Option<u32>, Amount>,
    /// The union of the work that each slot issued.
    pub gpu: Amount,
    /// The union of the work that ran meanwhile, whoever issued it.
    pub gpu_busy: f64,
    /// These three are of the whole process.
    pub calls: FxHashMap<u32, Amount>,
    pub samples: FxHashMap<Option<u32>, Amount>,
    pub work: FxHashMap<(WorkKind, Option<u32>), Amount>,
}

#[derive(Debug, Default, Clone, Copy)]
pub struct Amount {
    pub count: f64,
    pub timed: f64,
    pub ns: f64,
}

impl Amount {
    pub fn one(ns: Option<u64>) -> Self {
        Self { count: 1.0, timed: u8::from(ns.is_some()).into(), ns: ns.unwrap_or(0) as f64 }
    }

    pub fn add(&mut self, other: Self) {
        *self = Self { count: self.count + other.count, timed: self.timed + other.timed, ns: self.ns + other.ns };
    }

    /// What never happened took no time, and what was never timed took an unknown one.
    pub fn time(self) -> Option<f64> {
        (self.timed > 0.0 || self.count == 0.0).then_some(self.ns)
    }
}

pub fn add_all<K: Hash + Eq + Copy>(sums: &mut FxHashMap<K, Amount>, parts: &FxHashMap<K, Amount>) {
    parts.iter().for_each(|(key, part)| sums.entry(*key).or_default().add(*part));
}

impl Profile {
    pub fn average(&mut self) {
        let amounts = [&mut self.own_samples, &mut self.samples].into_iter().flat_map(|samples| samples.values_mut());
        let amounts = amounts.chain(self.calls.values_mut()).chain(self.work.values_mut());
        let figures = amounts.flat_map(|Amount { count, timed, ns }| [count, timed, ns]);
        let times = [&mut self.duration, &mut self.waited_for_gpu, &mut self.stalled, &mut self.gpu_busy];
        figures.chain(times).chain(self.in_calls.values_mut()).for_each(|sum| *sum /= self.slots);
    }

    /// The mean over the slots that have one.
    pub fn gpu_time(&self) -> Option<f64> {
        (self.gpu.timed > 0.0).then(|| self.gpu.ns / self.gpu.timed)
    }
}

/// Two groups' figures side by side: the slow one's, then the median's.
pub type Pair<'a> = [&'a Profile; 2];
