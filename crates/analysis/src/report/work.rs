//! The report's tables of device work.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use gpuscope_trace::{Direction, Layer, Timing, Work, WorkKind};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::jobs::{JobTotals, Jobs};
use super::passes::{PassTotals, Passes};
use crate::distribution::{Capacity, Counted, Times, sum_of_known};
use crate::slowed::Slowed;
use crate::split::{Activity, Split, Sweep};
use crate::{Names, Selection};

/// They show the same time again, so a device is judged by the first that has any times. Groups lead, since the
/// commands in them are timed only on request.
pub const LAYERS: [Layer; 3] = [Layer::GROUP, Layer::COMMAND, Layer::SYSTEM];

/// The figures are `None` if none of the device's work was timed.
#[derive(Debug, PartialEq, Serialize)]
pub struct DeviceUse {
    pub id: Option<String>,
    pub host: Option<String>,
    pub name: Option<String>,
    /// If one rank alone used it.
    pub rank: Option<u32>,
    pub span_ns: Option<u64>,
    pub busy_ns: Option<u64>,
    pub idle_ns: Option<u64>,
    /// The part of the busy time in which instrumented work ran.
    pub instrumented_ns: Option<u64>,
    /// Whether they are of the program's groups of commands, of its commands, or of the kernel's jobs.
    pub layer: &'static str,
    /// A group's time includes any in which the device waited for the program.
    pub busy_is_upper_bound: bool,
    /// Some of its times were measured on the host, around the work, and not by the device.
    pub host_timed: bool,
    #[serde(flatten)]
    pub split: Split,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct KernelTotals {
    pub name: String,
    pub count: u64,
    pub instrumented_count: u64,
    pub host_timed_count: u64,
    #[serde(flatten)]
    pub times: Times,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Transfer {
    pub direction: &'static str,
    #[serde(flatten)]
    pub movement: Movement,
}

/// The copies that a runtime made for one place in the program, and that were timed around them.
#[derive(Debug, PartialEq, Serialize)]
pub struct TransferSite {
    pub site: String,
    #[serde(flatten)]
    pub transfer: Transfer,
}

/// Fills, maps and the like. A map need not move its bytes, so it is no transfer.
#[derive(Debug, PartialEq, Serialize)]
pub struct OtherWork {
    pub kind: &'static str,
    #[serde(flatten)]
    pub movement: Movement,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Movement {
    pub count: u64,
    pub timed_count: u64,
    pub host_timed_count: u64,
    pub bytes: Option<u64>,
    pub total_ns: Option<u64>,
    /// Over the copies and fills that have both a size and a time.
    pub bytes_per_second: Option<u64>,
}

pub struct Summary {
    pub devices: Vec<DeviceUse>,
    pub kernels: Vec<KernelTotals>,
    pub transfers: Vec<Transfer>,
    pub sites: Vec<TransferSite>,
    pub other: Vec<OtherWork>,
    pub jobs: Vec<JobTotals>,
    pub passes: Vec<PassTotals>,
}

#[derive(Default)]
struct Kernel {
    launches: Counted,
    host_timed: u64,
}

impl Kernel {
    fn merge(&mut self, other: Self, capacity: Capacity) {
        self.launches.merge(other.launches, capacity);
        self.host_timed += other.host_timed;
    }
}

#[derive(Default)]
struct Moved {
    count: u64,
    timed: u64,
    host_timed: u64,
    bytes: Option<u64>,
    ns: Option<u64>,
    /// The bytes and time of the work that has both.
    rated: (u128, u128),
}

impl Moved {
    fn of(work: &Work) -> Self {
        let moves_its_bytes = [WorkKind::COPY, WorkKind::FILL].contains(&work.kind);
        let (bytes, ns) = work.bytes.zip(work.duration).filter(|_| moves_its_bytes).unwrap_or_default();
        let (timed, host_timed) = (work.duration.is_some().into(), is_host_timed(work).into());
        Self { count: 1, timed, host_timed, bytes: work.bytes, ns: work.duration, rated: (bytes.into(), ns.into()) }
    }

    fn merge(&mut self, other: Self) {
        (self.count, self.timed) = (self.count + other.count, self.timed + other.timed);
        self.host_timed += other.host_timed;
        (self.bytes, self.ns) = (sum_of_known(self.bytes, other.bytes), sum_of_known(self.ns, other.ns));
        self.rated = (self.rated.0 + other.rated.0, self.rated.1 + other.rated.1);
    }

    fn movement(self) -> Movement {
        let rate = self.rated.0.saturating_mul(1_000_000_000).checked_div(self.rated.1);
        let bytes_per_second = rate.and_then(|rate| rate.try_into().ok());
        Movement {
            count: self.count,
            timed_count: self.timed,
            host_timed_count: self.host_timed,
            bytes: self.bytes,
            total_ns: self.ns,
            bytes_per_second,
        }
    }
}

fn is_host_timed(work: &Work) -> bool {
    work.timing == Some(Timing::HOST)
}

type Span = (Range<u64>, Activity);

/// One block's work.
#[derive(Default)]
pub struct Tally {
    /// By the id of the name.
    kernels: FxHashMap<Option<u32>, Kernel>,
    /// Only copies have a direction here.
    moved: BTreeMap<(WorkKind, Option<Direction>), Moved>,
    jobs: Jobs,
    passes: Passes,
    /// By queue.
    spans: FxHashMap<(u32, Layer), Vec<Span>>,
    host_timed_queues: FxHashSet<u32>,
    /// By the id of the name.
    sites: BTreeMap<(u32, Direction), Moved>,
}

impl Tally {
    pub fn of(rows: &[Work], selection: &Selection, slowed: &Slowed, capacity: Capacity) -> Self {
        let mut tally = Self::default();
        for work in rows.iter().filter(|work| LAYERS.contains(&work.layer) && selection.owns_work(work)) {
            // Work that began before the selection still keeps the device busy within it.
            let span = work.start.zip(work.duration).and_then(|(at, ns)| selection.clip(at..at.saturating_add(ns)));
            let is_selected = selection.includes_work(work);
            let is_slowed = slowed.holds_up_work(work);
            if is_selected || span.is_some() {
                let activity = match work.layer {
                    _ if is_slowed => Activity::Instrumented,
                    Layer::COMMAND => Activity::of(work.kind),
                    _ => Activity::Unknown,
                };
                tally.spans.entry((work.queue, work.layer)).or_default().extend(span.map(|span| (span, activity)));
            }
            if is_selected {
                tally.count(work, is_slowed, capacity);
            }
        }
        for work in rows.iter().filter(|work| is_host_timed(work) && selection.includes_work(work)) {
            if work.layer != Layer::RUNTIME {
                tally.host_timed_queues.insert(work.queue);
            }
            if let Some(key) = work.name.zip(work.direction) {
                tally.sites.entry(key).or_default().merge(Moved::of(work));
            }
        }
        tally
    }

    fn count(&mut self, work: &Work, is_slowed: bool, capacity: Capacity) {
        if work.layer == Layer::SYSTEM {
            return self.jobs.add(work, is_slowed, capacity);
        }
        if work.layer == Layer::GROUP || work.kind == WorkKind::DRAW {
            return self.passes.add(work, is_slowed, capacity);
        }
        if !work.kind.is_kernel() {
            let direction = work.direction.filter(|_| work.kind == WorkKind::COPY);
            return self.moved.entry((work.kind, direction)).or_default().merge(Moved::of(work));
        }
        let kernel = self.kernels.entry(work.name).or_default();
        kernel.launches.add(work.duration, is_slowed, capacity);
        kernel.host_timed += u64::from(is_host_timed(work));
    }
}

/// The work of the blocks so far.
#[derive(Default)]
pub struct Totals<'a> {
    kernels: BTreeMap<&'a str, Kernel>,
    moved: BTreeMap<(WorkKind, Option<Direction>), Moved>,
    sites: BTreeMap<(&'a str, Direction), Moved>,
    /// By device.
    busy: BTreeMap<Option<u32>, BTreeMap<Layer, Sweep>>,
    host_timed: FxHashSet<Option<u32>>,
    jobs: Jobs,
    passes: Passes,
}

impl<'a> Totals<'a> {
    pub fn add(&mut self, tally: Tally, names: &Names<'a>, capacity: Capacity) {
        for (name, kernel) in tally.kernels {
            let name = name.and_then(|name| names.string(name)).unwrap_or("(unnamed kernel)");
            self.kernels.entry(name).or_default().merge(kernel, capacity);
        }
        tally.moved.into_iter().for_each(|(key, part)| self.moved.entry(key).or_default().merge(part));
        for ((name, direction), part) in tally.sites {
            self.sites.entry((names.string(name).unwrap_or("(unknown place)"), direction)).or_default().merge(part);
        }
        let devices = tally.host_timed_queues.into_iter().map(|queue| Some(names.device_of_queue(queue)?.id));
        self.host_timed.extend(devices);
        self.jobs.merge(tally.jobs, capacity);
        self.passes.merge(tally.passes, capacity);
        for ((queue, layer), spans) in tally.spans {
            let device = names.device_of_queue(queue).map(|device| device.id);
            self.busy.entry(device).or_default().entry(layer).or_default().add(spans);
        }
    }

    /// No work that is added later may start before `time`.
    pub fn settle(&mut self, time: u64) {
        self.busy.values_mut().flat_map(BTreeMap::values_mut).for_each(|sweep| sweep.settle(time));
    }

    pub fn summarise(self, names: &Names, capacity: Capacity) -> Summary {
        let Self { kernels, moved, sites, busy, host_timed, jobs, passes } = self;
        let site = |((site, direction), moved): ((&str, Direction), Moved)| TransferSite {
            site: site.into(),
            transfer: Transfer { direction: direction.name(), movement: moved.movement() },
        };
        let mut summary = Summary {
            devices: busy
                .into_iter()
                .filter_map(|(device, layers)| device_use(device, layers, host_timed.contains(&device), names))
                .collect(),
            kernels: kernels.into_iter().map(|(name, kernel)| kernel_totals(name, kernel)).collect(),
            transfers: Vec::new(),
            sites: sites.into_iter().map(site).collect(),
            other: Vec::new(),
            jobs: jobs.totals(names),
            passes: passes.totals(names, capacity),
        };
        summary.kernels.sort_by_key(|kernel| Reverse((kernel.times.total_ns, kernel.count)));
        summary.sites.sort_by_key(|site| Reverse(site.transfer.movement.total_ns));
        for ((kind, direction), moved) in moved {
            let movement = moved.movement();
            match direction {
                Some(direction) => summary.transfers.push(Transfer { direction: direction.name(), movement }),
                None => summary.other.push(OtherWork { kind: kind.name(), movement }),
            }
        }
        summary
    }
}

fn kernel_totals(name: &str, Kernel { launches, host_timed }: Kernel) -> KernelTotals {
    let Counted { count, instrumented, durations } = launches;
    KernelTotals {
        name: name.into(),
        count,
        instrumented_count: instrumented,
        host_timed_count: host_timed,
        times: durations.times(),
    }
}

fn device_use(
    id: Option<u32>,
    mut layers: BTreeMap<Layer, Sweep>,
    host_timed: bool,
    names: &Names,
) -> Option<DeviceUse> {
    layers.values_mut().for_each(|sweep| sweep.settle(u64::MAX));
    let rank = |layer: &Layer| LAYERS.iter().position(|known| known == layer);
    let (layer, sweep) = layers.into_iter().min_by_key(|(layer, sweep)| (sweep.extent.is_none(), rank(layer)))?;
    let device = id.and_then(|id| names.definitions.devices.get(&id));
    let span_ns = sweep.extent.as_ref().map(|extent| extent.end - extent.start);
    Some(DeviceUse {
        id: device.map(|device| device.key.clone()),
        host: device.and_then(|device| names.host(device.host)),
        name: device.and_then(|device| device.name.clone()),
        rank: id.and_then(|id| names.sole_rank_of_device(id)),
        span_ns,
        busy_ns: span_ns.map(|_| sweep.busy),
        idle_ns: span_ns.map(|span| span.saturating_sub(sweep.busy)),
        instrumented_ns: span_ns.map(|_| sweep.instrumented),
        layer: layer.name(),
        busy_is_upper_bound: layer == Layer::GROUP,
        host_timed,
        split: sweep.split(),
    })
}
