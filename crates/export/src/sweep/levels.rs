//! Adds up the bytes that are allocated, and those that copies are moving, at each instant.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::io;

use gpuscope_analysis::Selection;
use gpuscope_analysis::rows::Event;
use gpuscope_trace::{Definitions, Direction, Layer, MemoryKind, WorkKind};
use rustc_hash::FxHashMap;

use super::Item;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Allocated { process: u32, device: Option<u32>, memory: Option<MemoryKind> },
    InFlight { device: u32, direction: Option<Direction> },
}

pub struct Levels<'a> {
    selection: &'a Selection,
    devices: FxHashMap<u32, u32>,
    bytes: FxHashMap<Level, u64>,
    falls: BinaryHeap<Reverse<(u64, Level, u64)>>,
    /// Changed outside the selection, and due with its next event.
    unshown: BTreeSet<Level>,
}

impl<'a> Levels<'a> {
    pub fn new(definitions: &Definitions, selection: &'a Selection) -> Self {
        let devices = definitions.queues.values().map(|queue| (queue.id, queue.device)).collect();
        Self { selection, devices, bytes: FxHashMap::default(), falls: BinaryHeap::new(), unshown: BTreeSet::new() }
    }

    /// Gives the changes up to this event, and its own.
    #[inline]
    pub fn pass(
        &mut self,
        time: u64,
        event: Event,
        is_selected: bool,
        visit: &mut impl FnMut(u64, Item) -> io::Result<()>,
    ) -> io::Result<()> {
        self.fall_until(time, visit)?;
        if let Some((level, bytes, duration)) = self.rise(event) {
            let total = self.bytes.entry(level).or_default();
            *total = total.saturating_add(bytes);
            self.falls.extend(duration.map(|ns| Reverse((time.saturating_add(ns), level, bytes))));
            self.unshown.insert(level);
        }
        while let Some(level) = is_selected.then(|| self.unshown.pop_first()).flatten() {
            visit(time, Item::Level(level, self.bytes[&level]))?;
        }
        Ok(())
    }

    #[inline]
    fn rise(&self, event: Event) -> Option<(Level, u64, Option<u64>)> {
        match event {
            Event::Allocation(one) => {
                let level = Level::Allocated { process: one.process, device: one.device, memory: one.memory };
                Some((level, one.bytes?, one.duration))
            }
            // Other layers show the same copy again.
            Event::Work(work) if work.kind == WorkKind::COPY && work.layer == Layer::COMMAND => {
                let device = *self.devices.get(&work.queue)?;
                let level = Level::InFlight { device, direction: work.direction };
                Some((level, work.bytes?, Some(work.start.and(work.duration)?)))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn fall_until(&mut self, until: u64, visit: &mut impl FnMut(u64, Item) -> io::Result<()>) -> io::Result<()> {
        while let Some(&Reverse((time, level, bytes))) = self.falls.peek().filter(|fall| fall.0.0 <= until) {
            self.falls.pop();
            let total = self.bytes.entry(level).or_default();
            *total = total.saturating_sub(bytes);
            if matches!(level, Level::InFlight { .. }) || self.selection.includes_start(Some(time)) {
                visit(time, Item::Level(level, *total))?;
            } else {
                self.unshown.insert(level);
            }
        }
        Ok(())
    }
}
