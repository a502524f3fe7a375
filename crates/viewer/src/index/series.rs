//! Entries in time order, which can be read at any resolution for a cost that follows the pixels.
//!
//! A series is cut into segments by count, so that a burst is as cheap as a calm stretch. Each segment has its entries,
//! and then levels in which those that start in one bucket of 2^shift ns are merged. A level is kept only if it has at most
//! an eighth of the entries of the one before. So the levels add a seventh to the size, and a question reads at most eight
//! entries for each bucket of its answer, beside the rest of the two segments at its ends.

use std::io;
use std::marker::PhantomData;
use std::ops::RangeInclusive;

use super::quad::PADDING;
use super::store::{Store, Stored};

const SEGMENT: usize = 4096;
const THINNING: usize = 8;

/// One thing, or several that were merged.
pub trait Entry: Copy + Default {
    fn start(&self) -> u64;
    /// Included.
    fn end(&self) -> u64;
    fn absorb(&mut self, later: &Self);
    fn put(&self, previous: &Self, out: &mut Vec<u8>);
    fn take(previous: &Self, input: &mut &[u8]) -> Option<Self>;
}

struct Segment {
    start: u64,
    /// The latest end of any entry so far, so that it never falls.
    reach: u64,
    single: Stored,
    /// By rising shift.
    merged: Vec<(u32, Stored)>,
}

#[derive(Default)]
pub struct Series<T> {
    segments: Vec<Segment>,
    entries: PhantomData<T>,
}

#[derive(Default)]
pub struct SeriesBuilder<T> {
    series: Series<T>,
    encoded: Vec<u8>,
    count: usize,
    latest: T,
}

impl<T: Entry> SeriesBuilder<T> {
    /// It must not start before the previous one.
    #[inline]
    pub fn push(&mut self, entry: T, store: &Store) -> io::Result<()> {
        entry.put(&self.latest, &mut self.encoded);
        (self.latest, self.count) = (entry, self.count + 1);
        if self.count == SEGMENT { self.seal(store) } else { Ok(()) }
    }

    fn seal(&mut self, store: &Store) -> io::Result<()> {
        let mut entries = Vec::with_capacity(self.count);
        self.encoded.extend(PADDING);
        entries.extend(decode::<T>(&self.encoded));
        let Some(start) = entries.first().map(T::start) else { return Ok(()) };
        let reach = entries.iter().map(T::end).chain(self.series.segments.last().map(|last| last.reach)).max();
        let (single, mut merged) = (store.put(&self.encoded)?, Vec::new());
        while entries.len() > 1 {
            let shift = thinning_shift(&entries);
            entries.dedup_by(|later, first| merge_within(shift, first, later));
            self.encoded.clear();
            entries.iter().fold(&T::default(), |previous, entry| {
                entry.put(previous, &mut self.encoded);
                entry
            });
            self.encoded.extend(PADDING);
            merged.push((shift, store.put(&self.encoded)?));
        }
        self.series.segments.push(Segment { start, reach: reach.unwrap_or(start), single, merged });
        self.encoded.clear();
        (self.latest, self.count) = (T::default(), 0);
        Ok(())
    }

    pub fn finish(mut self, store: &Store) -> io::Result<Series<T>> {
        self.seal(store).map(|()| self.series)
    }
}

/// How many low bits must be dropped for the two to start in one bucket.
#[inline]
fn distance(a: &impl Entry, b: &impl Entry) -> u32 {
    u64::BITS - (a.start() ^ b.start()).leading_zeros()
}

#[inline]
fn merge_within<T: Entry>(shift: u32, first: &mut T, later: &T) -> bool {
    let is_within = distance(first, later) <= shift;
    if is_within {
        first.absorb(later);
    }
    is_within
}

/// The least at which few enough buckets are left.
fn thinning_shift(entries: &[impl Entry]) -> u32 {
    let mut merges = [0; u64::BITS as usize + 1];
    entries.windows(2).for_each(|pair| merges[distance(&pair[0], &pair[1]) as usize] += 1);
    let (mut left, wanted) = (entries.len(), entries.len().div_ceil(THINNING));
    let is_enough = |merged: usize| {
        left -= merged;
        left <= wanted
    };
    merges.into_iter().position(is_enough).map_or(u64::BITS, |shift| shift as u32)
}

fn decode<T: Entry>(input: &[u8]) -> impl Iterator<Item = T> {
    Decoder { input, previous: T::default() }
}

/// A closure would not be inlined, and each entry would pass through memory.
struct Decoder<'a, T> {
    input: &'a [u8],
    previous: T,
}

impl<T: Entry> Iterator for Decoder<'_, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.previous = T::take(&self.previous, &mut self.input)?;
        Some(self.previous)
    }
}

impl Segment {
    fn singles<T: Entry>(&self, store: &Store) -> Vec<T> {
        decode(&store.get(&self.single)).collect()
    }
}

impl<T: Entry> Series<T> {
    pub fn extent(&self) -> Option<RangeInclusive<u64>> {
        Some(self.segments.first()?.start..=self.segments.last()?.reach)
    }

    fn reaching(&self, time: u64) -> &[Segment] {
        &self.segments[self.segments.partition_point(|segment| segment.reach < time)..]
    }

    /// What touches `times`, with an entry for each bucket of 2^shift ns in which anything starts. The buckets at the two
    /// ends may be whole or not.
    pub fn buckets(&self, store: &Store, times: RangeInclusive<u64>, shift: u32) -> Vec<T> {
        let (mut found, (from, to)) = (Vec::<T>::new(), times.into_inner());
        for segment in self.reaching(from).iter().take_while(|segment| segment.start <= to) {
            let level = segment.merged.iter().rfind(|(its, _)| *its <= shift);
            let bytes = store.get(level.map_or(&segment.single, |(_, stored)| stored));
            for entry in decode::<T>(&bytes).take_while(|entry| entry.start() <= to).filter(|one| one.end() >= from) {
                if !found.last_mut().is_some_and(|last| merge_within(shift, last, &entry)) {
                    found.push(entry);
                }
            }
        }
        found
    }

    /// Each entry that ends at `time` or later.
    pub fn onwards<'a>(&'a self, store: &'a Store, time: u64) -> impl Iterator<Item = T> + 'a {
        self.reaching(time).iter().flat_map(|segment| segment.singles::<T>(store)).filter(move |one| one.end() >= time)
    }

    /// Each entry that starts at `time` or earlier, the latest first.
    pub fn backwards<'a>(&'a self, store: &'a Store, time: u64) -> impl Iterator<Item = T> + 'a {
        let segments = &self.segments[..self.segments.partition_point(|segment| segment.start <= time)];
        segments.iter().flat_map(|segment| segment.singles::<T>(store)).rev().filter(move |one| one.start() <= time)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::slice::{Run, Slice};
    use super::*;

    /// Bursts and calms, over several segments.
    fn slices(seed: u64) -> Vec<Slice> {
        let (mut random, mut now) = (fastrand::Rng::with_seed(seed), 1 << 40);
        let mut below = |limit: u64| random.u64(..limit);
        let slice = |source: u64| {
            let scale = if below(500) == 0 { 1 << 30 } else { 1u64 << (source / 1000 % 5 * 3) };
            let slice = Slice { start: now + below(scale), duration: below(scale), source, ..Slice::default() };
            now = slice.end();
            slice
        };
        (0..3 * SEGMENT as u64 + seed % 100).map(slice).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn buckets_agree_with_grouping_every_slice(seed: u64, shift in 0u32..36, at in 0..3 * SEGMENT, width in 1u64..3000) {
            let (store, slices, mut builder) = (Store::new().unwrap(), slices(seed), SeriesBuilder::default());
            slices.iter().for_each(|&slice| builder.push(Run::of(slice), &store).unwrap());
            let (series, middle) = (builder.finish(&store).unwrap(), slices[at].start);
            let from = middle >> shift << shift;
            let to = from + (width << shift) - 1;

            let inside = Vec::from_iter(slices.iter().filter(|slice| (from..=to).contains(&slice.start)));
            let expected = inside.chunk_by(|a, b| a.start >> shift == b.start >> shift).map(|group| Run {
                start: group[0].start,
                end: group[group.len() - 1].end(),
                count: group.len() as u64,
                busy: group.iter().map(|slice| slice.duration).sum(),
                longest: ***group.iter().rev().collect::<Vec<_>>().iter().max_by_key(|slice| slice.duration).unwrap(),
            });
            let (before, found): (Vec<Run>, Vec<Run>) =
                series.buckets(&store, from..=to, shift).into_iter().partition(|run| run.start < from);
            prop_assert_eq!(found, Vec::from_iter(expected));
            let reaches_in = slices.iter().filter(|slice| slice.start < from).map(Slice::end).max().filter(|&end| end >= from);
            prop_assert_eq!(before.last().map(|run| run.end), reaches_in);

            let sources = |runs: &mut dyn Iterator<Item = Run>| Vec::from_iter(runs.map(|run| run.longest.source));
            let those = |holds: &dyn Fn(&Slice) -> bool| Vec::from_iter(slices.iter().filter(|s| holds(s)).map(|s| s.source));
            prop_assert_eq!(sources(&mut series.onwards(&store, middle)), those(&|slice| slice.end() >= middle));
            let mut earlier = sources(&mut series.backwards(&store, middle));
            earlier.reverse();
            prop_assert_eq!(earlier, those(&|slice| slice.start <= middle));
        }
    }
}
