//! The report's account of device memory over time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gpuscope_trace::{Allocation, Block, Counter, MemoryKind, Reader, Table};
use serde::Serialize;

use crate::{Names, Selection};

const SLICES: u64 = 120;
/// A process's own total on a device. Unlike the allocations, it has what was allocated before a profile began.
const TOTAL: &str = "memory_allocated";

#[derive(Debug, PartialEq, Serialize)]
pub struct DeviceMemory {
    /// Its `id`. `None` for memory that belongs to no single device.
    pub device: Option<String>,
    pub host: Option<String>,
    pub name: Option<String>,
    /// If one rank alone used the device.
    pub rank: Option<u32>,
    /// Those that lived in the selection.
    pub allocations: u64,
    /// How many of them have no size, and are missing from the figures.
    pub unsized_allocations: u64,
    pub peak_bytes: Option<u64>,
    /// When it was first reached.
    pub peak_at_ns: Option<i64>,
    /// After the last allocation or release.
    pub end_bytes: Option<u64>,
    pub series: Vec<Slice>,
}

/// One of the equal parts of the selected time, with the most that was held in it.
#[derive(Debug, PartialEq, Serialize)]
pub struct Slice {
    pub start_ns: i64,
    pub bytes: u64,
}

/// At one instant they come in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Release,
    /// The process ended with the memory in hand.
    Exit,
    Allocation,
    /// A reading of this metric, which replaces its last.
    Total(u32),
}

#[derive(Default)]
struct Level {
    allocations: u64,
    unsized_allocations: u64,
    unsettled: Vec<(u64, Change, u64)>,
    /// By metric: the latest reading before the selection, with its time.
    early_totals: BTreeMap<u32, (u64, u64)>,
    totals: BTreeMap<u32, u64>,
    held: i128,
    /// Without the exits since the last other change.
    last: u64,
    peak: Option<(u64, u64)>,
    highest: Vec<u64>,
}

/// The selected time, in slices.
struct Axis {
    times: Range<u64>,
    slice_ns: u64,
}

impl Level {
    fn read(&mut self, metric: u32, time: u64, bytes: u64, axis: &Axis) {
        if time > axis.times.start {
            self.unsettled.push((time, Change::Total(metric), bytes));
        } else if self.early_totals.get(&metric).is_none_or(|&(latest, _)| time >= latest) {
            self.early_totals.insert(metric, (time, bytes));
        }
    }

    /// No change that is added later may come before `time`.
    fn settle(&mut self, time: u64, axis: &Axis) {
        if time > axis.times.start {
            let early = std::mem::take(&mut self.early_totals).into_iter();
            self.unsettled.extend(early.map(|(metric, (_, bytes))| (axis.times.start, Change::Total(metric), bytes)));
        }
        self.unsettled.sort_by_key(|&(time, change, _)| (time, change));
        let settled = self.unsettled.partition_point(|&(at, ..)| at < time);
        let clamped = |held: i128| held.clamp(0, u64::MAX.into()) as u64;
        for (at, change, bytes) in self.unsettled.drain(..settled) {
            let (offset, before) = (at - axis.times.start, clamped(self.held));
            self.held += match change {
                Change::Allocation => i128::from(bytes),
                Change::Release | Change::Exit => -i128::from(bytes),
                Change::Total(metric) => i128::from(bytes) - i128::from(self.totals.insert(metric, bytes).unwrap_or(0)),
            };
            let (held, slice) = (clamped(self.held), (offset / axis.slice_ns) as usize);
            if self.highest.len() <= slice {
                self.highest.resize(slice, before);
                self.highest.push(if offset % axis.slice_ns == 0 { held } else { before });
            }
            self.highest[slice] = self.highest[slice].max(held);
            self.last = if change == Change::Exit { self.last } else { held };
            if self.peak.is_none_or(|(most, _)| held > most) {
                self.peak = Some((held, at));
            }
        }
    }
}

pub fn summarise(reader: &Reader, selection: &Selection, names: &Names) -> Vec<DeviceMemory> {
    let times = selection.hull();
    let axis = Axis { slice_ns: times.end.saturating_sub(times.start).div_ceil(SLICES).max(1), times: times.clone() };
    let totals = names.definitions.metrics.values().filter(|metric| metric.name == TOTAL);
    let totals = totals.filter_map(|metric| Some((metric.id, (metric.process?, metric.device?))));
    let totals = BTreeMap::from_iter(totals.filter(|&(_, (process, _))| selection.includes_process_id(process)));
    let totalled = BTreeSet::from_iter(totals.values());
    // What is never released outlasts its block's extent, so no block is too early.
    let is_wanted = |block: &&Block| {
        (block.table == Allocation::ID || (block.table == Counter::ID && !totals.is_empty()))
            && !times.is_empty()
            && block.extent.first_ns < times.end
    };
    let mut blocks = Vec::from_iter(reader.blocks().iter().filter(is_wanted));
    blocks.sort_by_key(|block| block.extent.first_ns);
    let mut levels = BTreeMap::<Option<u32>, Level>::new();
    for block in blocks {
        levels.values_mut().for_each(|level| level.settle(block.extent.first_ns, &axis));
        if block.table == Counter::ID {
            for row in reader.rows::<Counter>(block).into_iter().filter(|row| row.time < times.end) {
                let bytes = row.integer.and_then(|bytes| u64::try_from(bytes).ok());
                if let Some((&(_, device), bytes)) = totals.get(&row.metric).zip(bytes) {
                    levels.entry(Some(device)).or_default().read(row.metric, row.time, bytes, &axis);
                }
            }
            continue;
        }
        for row in reader.rows::<Allocation>(block) {
            let is_on_host = matches!(row.memory, Some(MemoryKind::PINNED | MemoryKind::PAGEABLE));
            let Some(start) = row.start.filter(|_| !is_on_host && selection.includes_process_id(row.process)) else {
                continue;
            };
            let end = match row.duration {
                Some(duration) => Some((start.saturating_add(duration), Change::Release)),
                None => (names.definitions.processes.get(&row.process))
                    .and_then(|process| Some((process.end?.max(start.saturating_add(1)), Change::Exit))),
            };
            if start.max(times.start) >= times.end || end.is_some_and(|(end, _)| end <= times.start) {
                continue;
            }
            let level = levels.entry(row.device).or_default();
            level.allocations += 1;
            if row.device.is_some_and(|device| totalled.contains(&(row.process, device))) {
                continue;
            }
            level.unsized_allocations += u64::from(row.bytes.is_none());
            if let Some(bytes) = row.bytes {
                level.unsettled.push((start.max(times.start), Change::Allocation, bytes));
                level.unsettled.extend(end.filter(|&(end, _)| end < times.end).map(|(end, how)| (end, how, bytes)));
            }
        }
    }
    let describe = |(device, mut level): (Option<u32>, Level)| {
        level.settle(u64::MAX, &axis);
        if level.peak.is_some() {
            let slices = (times.end - times.start).div_ceil(axis.slice_ns);
            level.highest.resize(slices as usize, level.held.clamp(0, u64::MAX.into()) as u64);
        }
        let device = device.and_then(|id| names.definitions.devices.get(&id));
        let slice = |(index, bytes): (u64, u64)| Slice {
            start_ns: selection.relative(times.start + index * axis.slice_ns),
            bytes,
        };
        DeviceMemory {
            device: device.map(|device| device.key.clone()),
            host: device.and_then(|device| names.host(device.host)),
            name: device.and_then(|device| device.name.clone()),
            rank: device.and_then(|device| names.sole_rank_of_device(device.id)),
            allocations: level.allocations,
            unsized_allocations: level.unsized_allocations,
            peak_bytes: level.peak.map(|(bytes, _)| bytes),
            peak_at_ns: level.peak.map(|(_, time)| selection.relative(time)),
            end_bytes: level.peak.map(|_| level.last),
            series: (0..).zip(level.highest).map(slice).collect(),
        }
    };
    levels.into_iter().map(describe).collect()
}
