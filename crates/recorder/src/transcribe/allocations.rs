//! One process's device memory. A row is written when the memory is released, or when the process ends.

use gpuscope_trace::{Allocation, MemoryKind};
use rustc_hash::FxHashMap;

use super::frames::Schedule;
use crate::journal::Journal;
use crate::remark::Remark;

/// Of one process. It bounds the recorder's memory.
const MAX_LIVE: usize = 250_000;

#[derive(Default)]
pub struct Allocations {
    /// The device of each context or the like.
    pub owners: FxHashMap<u64, Option<u32>>,
    /// By address, each with the number of releases that it still takes.
    live: FxHashMap<u64, (Allocation, u32)>,
}

impl Allocations {
    pub fn born(&mut self, row: Allocation, schedule: &Schedule, journal: &mut Journal) {
        // An address in use again was released in a way that we do not see, such as with its context.
        if let (Some((old, _)), Some(time)) = (self.live.remove(&row.address), row.start) {
            write(old, Some(time), schedule, journal);
        }
        match self.live.len() < MAX_LIVE {
            true => _ = self.live.insert(row.address, (row, 1)),
            false => journal.remark(Remark::AllocationLimit { limit: MAX_LIVE }, 1),
        }
    }

    pub fn retained(&mut self, address: u64) {
        self.live.entry(address).and_modify(|(_, references)| *references = references.saturating_add(1));
    }

    pub fn released(&mut self, address: u64, time: u64, call: Option<u64>, schedule: &Schedule, journal: &mut Journal) {
        match self.live.remove(&address) {
            Some((row, 1)) => write(Allocation { release_call: call, ..row }, Some(time), schedule, journal),
            Some((row, references)) => _ = self.live.insert(address, (row, references - 1)),
            None => {}
        }
    }

    pub fn close(&mut self, schedule: &Schedule, journal: &mut Journal) {
        let mut rows: Vec<_> = self.live.drain().map(|(_, (row, _))| row).collect();
        rows.sort_by_key(|row| row.start);
        rows.into_iter().for_each(|row| write(row, None, schedule, journal));
    }
}

pub fn memory_kind(word: u64) -> Option<MemoryKind> {
    use gpuscope_ring::MemoryKind::*;
    let kinds = [(Device, MemoryKind::DEVICE), (Pinned, MemoryKind::PINNED), (Managed, MemoryKind::MANAGED)];
    kinds.into_iter().find_map(|(told, kind)| (told as u64 == word).then_some(kind))
}

/// Only what lived while recording was on.
fn write(row: Allocation, end: Option<u64>, schedule: &Schedule, journal: &mut Journal) {
    let start = row.start.unwrap_or_default();
    if schedule.window().is_some_and(|window| start < window.end && end.is_none_or(|end| end >= window.start)) {
        journal.writer.push(&Allocation { duration: end.map(|end| end.saturating_sub(start)), ..row });
    }
}
