//! The figures that a line and a whole kernel both have.

use std::cmp::Reverse;

use gpuscope_trace::kernel_metrics as metric;
use serde::Serialize;

use super::sums::Sums;

pub const ISSUED: [&str; 2] = [metric::ISSUED_LANES, metric::ISSUED_LANES_MIN];
pub const DIVERGENT: [&str; 2] = [metric::DIVERGENT_BRANCHES, metric::DIVERGENT_BRANCHES_MIN];

#[derive(Debug, PartialEq, Serialize)]
pub struct Figures {
    pub operations: Option<u64>,
    /// The largest class first.
    pub mix: Vec<Class>,
    pub flops: Option<u64>,
    pub active_lanes: Option<u64>,
    pub issued_lanes: Option<u64>,
    pub simd_efficiency_percent: Option<f64>,
    pub divergent_branches: Option<u64>,
    /// Loaded and stored, in all the spaces.
    pub memory_bytes: Option<u64>,
    /// The spaces that were used.
    pub memory: Vec<Traffic>,
    pub strides: Option<Strides>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Class {
    pub class: String,
    pub count: u64,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Traffic {
    pub space: &'static str,
    pub loads: u64,
    pub stores: u64,
    pub load_bytes: u64,
    pub store_bytes: u64,
}

/// Global loads and stores, by the distance between the addresses of neighbouring work-items.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Strides {
    pub zero: u64,
    pub unit: u64,
    pub fixed: u64,
    pub irregular: u64,
    /// The largest of the fixed distances.
    pub fixed_bytes: Option<u64>,
}

/// What was measured in a kernel, so that a row that is missing means zero.
#[derive(Clone, Copy)]
pub struct Known {
    pub counts: bool,
    pub lanes: bool,
    memory: bool,
    flops: bool,
    strides: bool,
}

impl Known {
    pub fn of(kernel: &Sums) -> Self {
        Self {
            counts: kernel.has(metric::TOOL_COUNTS),
            lanes: kernel.has(metric::TOOL_LANES),
            memory: kernel.has(metric::TOOL_MEMORY),
            flops: kernel.has(metric::FLOPS),
            strides: metric::STRIDES.iter().any(|name| kernel.has(name)),
        }
    }
}

/// To six significant digits.
pub fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| rounded(part as f64 / whole as f64))
}

pub fn rounded(number: f64) -> f64 {
    format!("{number:.5e}").parse().unwrap_or(number)
}

impl Figures {
    pub(super) fn new(sums: &Sums, known: Known) -> Self {
        let classes = sums.classes().filter(|&(_, count)| count > 0);
        let mut mix = Vec::from_iter(classes.map(|(class, count)| Class { class: class.into(), count }));
        mix.sort_by_key(|class| Reverse(class.count));
        let traffic = |space: metric::Space| {
            let names = [space.loads, space.stores, space.load_bytes, space.store_bytes];
            let [loads, stores, load_bytes, store_bytes] = names.map(|name| sums.sum(&[name]));
            Traffic { space: space.name, loads, stores, load_bytes, store_bytes }
        };
        let memory = Vec::from_iter(metric::SPACES.map(traffic).into_iter().filter(|space| space.accesses() > 0));
        let [zero, unit, fixed, irregular] = metric::STRIDES.map(|name| sums.sum(&[name]));
        let fixed_bytes = sums.property(metric::STRIDE_BYTES);
        let (active, issued) = (sums.sum(&[metric::ACTIVE_LANES]), sums.sum(&ISSUED));
        Self {
            operations: known.counts.then(|| mix.iter().map(|class| class.count).fold(0, u64::saturating_add)),
            mix,
            flops: known.flops.then(|| sums.sum(&[metric::FLOPS])),
            active_lanes: known.lanes.then_some(active),
            issued_lanes: known.lanes.then_some(issued),
            simd_efficiency_percent: ratio(active, issued).map(|share| rounded(share.min(1.0) * 100.0)),
            divergent_branches: known.lanes.then(|| sums.sum(&DIVERGENT)),
            memory_bytes: known.memory.then(|| memory.iter().map(Traffic::bytes).fold(0, u64::saturating_add)),
            memory,
            strides: known.strides.then_some(Strides { zero, unit, fixed, irregular, fixed_bytes }),
        }
    }

    pub fn global(&self) -> Option<&Traffic> {
        self.memory.iter().find(|traffic| traffic.space == metric::GLOBAL.name)
    }

    /// What came from or went to the device's memory, unless a cache had it.
    pub fn device_bytes(&self) -> Option<u64> {
        let is_on_chip = |space: &&Traffic| [metric::LOCAL.name, metric::PRIVATE.name].contains(&space.space);
        let spaces = self.memory.iter().filter(|space| !is_on_chip(space));
        self.memory_bytes.map(|_| spaces.map(Traffic::bytes).fold(0, u64::saturating_add))
    }

    /// Orders by the first figure that was measured.
    pub(super) fn heat(&self) -> [u64; 4] {
        [self.operations, self.issued_lanes, self.memory_bytes, self.divergent_branches].map(Option::unwrap_or_default)
    }
}

impl Traffic {
    pub fn accesses(&self) -> u64 {
        self.loads.saturating_add(self.stores)
    }

    pub fn bytes(&self) -> u64 {
        self.load_bytes.saturating_add(self.store_bytes)
    }
}

impl Strides {
    /// The accesses whose neighbours lie apart.
    pub fn scattered(&self) -> u64 {
        self.fixed.saturating_add(self.irregular)
    }

    pub fn all(&self) -> u64 {
        self.zero.saturating_add(self.unit).saturating_add(self.scattered())
    }
}
