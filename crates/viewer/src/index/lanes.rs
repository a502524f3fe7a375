//! A track's slices, spread over lanes in which none overlap.

use std::io;

use rustc_hash::FxHashMap;

use super::name::{Name, What};
use super::series::{Series, SeriesBuilder};
use super::slice::{Run, Slice};
use super::store::Store;

/// What is deeper shares the last lane.
pub const MAX_LANES: usize = 128;

pub struct Lane {
    pub series: Series<Run>,
    pub names: FxHashMap<Name, Tally>,
}

/// Of one name in one lane.
pub struct Tally {
    pub count: u64,
    pub first_start: u64,
    pub last_start: u64,
    pub longest: Slice,
}

#[derive(Default)]
pub struct LaneBuilder {
    series: SeriesBuilder<Run>,
    names: FxHashMap<Name, Tally>,
}

impl LaneBuilder {
    #[inline]
    pub fn push(&mut self, slice: Slice, store: &Store) -> io::Result<()> {
        // Each frame has a name of its own, and is found by its number.
        if slice.name.what() != What::Frame {
            let first = || Tally { count: 0, first_start: slice.start, last_start: 0, longest: slice };
            let tally = self.names.entry(slice.name).or_insert_with(first);
            (tally.count, tally.last_start) = (tally.count + 1, slice.start);
            if slice.duration > tally.longest.duration {
                tally.longest = slice;
            }
        }
        self.series.push(Run::of(slice), store)
    }

    pub fn finish(self, store: &Store) -> io::Result<Lane> {
        Ok(Lane { series: self.series.finish(store)?, names: self.names })
    }
}

pub struct Stacking {
    /// Commands that run at once lie side by side, and none is part of another.
    nests: bool,
    /// When each lane is free.
    ends: Vec<u64>,
}

impl Stacking {
    pub fn new(nests: bool) -> Self {
        Self { nests, ends: Vec::new() }
    }

    /// Slices must come in order of their start, the longer first. One goes below the deepest that is open if that holds
    /// it, and else in the first lane with room, so that a chain of overlaps makes no staircase.
    #[inline]
    pub fn lane(&mut self, slice: &Slice) -> usize {
        while self.ends.pop_if(|end| *end <= slice.start).is_some() {}
        let is_held = self.nests && self.ends.last().is_some_and(|&outer| slice.end() <= outer);
        let free = if is_held { None } else { self.ends.iter().position(|&end| end <= slice.start) };
        let lane = free.unwrap_or(self.ends.len()).min(MAX_LANES - 1);
        match self.ends.get_mut(lane) {
            Some(end) => *end = slice.end().max(*end),
            None => self.ends.push(slice.end()),
        }
        lane
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lanes<const N: usize>(nests: bool, spans: [(u64, u64); N]) -> [usize; N] {
        let mut stacking = Stacking::new(nests);
        spans.map(|(start, end)| stacking.lane(&Slice { start, duration: end - start, ..Slice::default() }))
    }

    #[test]
    fn a_slice_lies_below_what_holds_it_and_overlaps_take_turns() {
        let spans = [(0, 10), (5, 100), (20, 30), (25, 40), (100, 101)];
        assert_eq!(lanes(true, spans), [0, 1, 2, 0, 0]);
        assert_eq!(lanes(false, spans), [0, 1, 0, 2, 0]);
        assert_eq!(lanes(true, [(0, 15), (10, 25), (20, 35), (30, 45)]), [0, 1, 0, 1]);
        let deep: [_; MAX_LANES + 2] = lanes(true, std::array::from_fn(|at| (at as u64, 1000 - at as u64)));
        assert_eq!(deep[MAX_LANES - 2..], [MAX_LANES - 2, MAX_LANES - 1, MAX_LANES - 1, MAX_LANES - 1]);
    }
}
