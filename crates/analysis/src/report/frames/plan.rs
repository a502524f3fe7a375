//! The spans to be measured, and the groups of them that are averaged into profiles.

use std::ops::Range;

use gpuscope_trace::Block;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::spans::Spans;

/// A frame, or one instance of a range.
#[derive(Clone)]
pub struct Slot {
    pub process: u32,
    pub times: Range<u64>,
    pub lead: Lead,
}

/// Whose time a slot's duration is.
#[derive(Clone, Copy, PartialEq)]
pub enum Lead {
    /// The thread of the present that ends it.
    Presenter,
    Thread(u32),
    Queue(u32),
}

impl Slot {
    pub fn duration(&self) -> u64 {
        self.times.end - self.times.start
    }
}

#[derive(Default)]
pub struct Plan {
    pub slots: Vec<Slot>,
    /// By slot. Calls and samples are read only for the slots that are in a group.
    pub groups_of: FxHashMap<usize, Vec<usize>>,
    pub groups: usize,
}

impl Plan {
    pub fn add(&mut self, slot: Slot) -> usize {
        self.slots.push(slot);
        self.slots.len() - 1
    }

    pub fn group(&mut self, slots: impl IntoIterator<Item = usize>) -> usize {
        slots.into_iter().for_each(|slot| self.groups_of.entry(slot).or_default().push(self.groups));
        self.groups += 1;
        self.groups - 1
    }

    pub fn groups_of(&self, slot: usize) -> &[usize] {
        self.groups_of.get(&slot).map_or(&[], Vec::as_slice)
    }

    pub fn times_of(&self, group: usize) -> Vec<Range<u64>> {
        let slots = self.groups_of.iter().filter(|(_, groups)| groups.contains(&group));
        let mut times = Vec::from_iter(slots.map(|(&slot, _)| self.slots[slot].times.clone()));
        times.sort_by_key(|times| times.start);
        times
    }

    /// When the slots that are in a group lie.
    pub fn grouped_times(&self) -> Spans {
        self.groups_of.keys().map(|&slot| self.slots[slot].times.clone()).collect()
    }

    pub fn index(&self, is_wanted: impl Fn(usize, Lead) -> bool) -> Index {
        let mut slots: Vec<_> = self.slots.iter().enumerate().filter(|(id, slot)| is_wanted(*id, slot.lead)).collect();
        slots.sort_by_key(|(_, slot)| slot.times.start);
        let mut index = Index::default();
        for (id, Slot { process, times, .. }) in slots {
            let tracks = index.0.entry(*process).or_default();
            match tracks.iter_mut().find(|track| track.last().is_some_and(|(last, _)| last.end <= times.start)) {
                Some(track) => track.push((times.clone(), id)),
                None => tracks.push(vec![(times.clone(), id)]),
            }
        }
        index
    }
}

/// Slots that do not overlap, in order.
type Track = Vec<(Range<u64>, usize)>;

/// By process. Ranges overlap frames and each other, and so need further tracks.
#[derive(Default)]
pub struct Index(FxHashMap<u32, Vec<Track>>);

impl Index {
    pub fn at(&self, process: u32, time: u64) -> impl Iterator<Item = usize> {
        self.0.get(&process).into_iter().flatten().filter_map(move |track| {
            let (times, slot) = track.get(track.partition_point(|(times, _)| times.end <= time))?;
            (times.start <= time).then_some(*slot)
        })
    }
}

/// Decodes blocks in parallel and visits their items in order of `key`, which begins with the time. Only the items of
/// blocks that overlap wait in memory.
pub fn in_order<T: Send, K: Ord>(
    mut blocks: Vec<&Block>,
    decode: impl Fn(&Block) -> Vec<T> + Sync,
    key: impl Fn(&T) -> (u64, K),
    mut visit: impl FnMut(T),
) {
    blocks.sort_by_key(|block| block.extent.first_ns);
    let mut batches = blocks.chunks(rayon::current_num_threads() * 2).peekable();
    let mut waiting = Vec::new();
    while let Some(batch) = batches.next() {
        let decoded: Vec<_> = batch.par_iter().map(|block| decode(block)).collect();
        decoded.into_iter().for_each(|items| waiting.extend(items));
        // This sort is the one that gains from runs already in order.
        waiting.sort_by_key(&key);
        let next = batches.peek().map(|batch| batch[0].extent.first_ns);
        let due = waiting.partition_point(|item| next.is_none_or(|next| key(item).0 < next));
        waiting.drain(..due).for_each(&mut visit);
    }
}
