//! Every timed event of a recording, on tracks that can be read at any zoom. `series` has the method.

mod decode;
mod flames;
mod lanes;
mod name;
mod quad;
mod reading;
mod series;
mod slice;
mod store;
mod track;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io;
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU64, Ordering};

use gpuscope_analysis::stacks::Stacks;
use gpuscope_analysis::{Names, Selection};
use gpuscope_trace::{Block, Reader};
use rayon::prelude::*;

pub use self::decode::Place;
pub use self::flames::path;
pub use self::lanes::{Lane, MAX_LANES};
pub use self::name::{Name, What};
pub use self::reading::Reading;
pub use self::series::Series;
pub use self::slice::{Run, Slice};
pub use self::store::Store;
use self::track::{Built, TrackBuilder};

pub struct Index {
    pub store: Store,
    pub tracks: Vec<Track>,
    pub lanes: Vec<Lane>,
    /// Of the recording and all that is in it.
    pub extent: RangeInclusive<u64>,
    pub untimed: u64,
}

pub struct Track {
    pub place: Place,
    /// It has either lanes or readings.
    pub lanes: Range<usize>,
    pub readings: Option<Series<Reading>>,
}

pub fn is_indexed(block: &Block) -> bool {
    decode::TABLES.contains(&block.table)
}

impl Index {
    /// Runs on the current rayon pool, and adds to `rows_read` as it goes.
    pub fn build(reader: &Reader, selection: &Selection, names: &Names, rows_read: &AtomicU64) -> io::Result<Self> {
        let hull = selection.hull();
        let extent = hull.start..=hull.end.saturating_sub(1).max(hull.start);
        let mut index = Self { store: Store::new()?, tracks: Vec::new(), lanes: Vec::new(), extent, untimed: 0 };
        let mut blocks = Vec::from_iter(reader.blocks().iter().enumerate().filter(|(_, block)| is_indexed(block)));
        blocks.sort_by_key(|(_, block)| (block.part, block.extent.first_ns));
        // A job's files share no track, and taken together all their blocks would overlap.
        for part in blocks.chunk_by(|(_, a), (_, b)| a.part == b.part) {
            for (place, track) in index.read(reader, selection, &names.stacks, part, rows_read)? {
                index.keep(place, track.finish(&index.store)?);
            }
        }
        Ok(index)
    }

    /// While one batch of blocks is placed, the next is decoded.
    fn read(
        &mut self,
        reader: &Reader,
        selection: &Selection,
        stacks: &Stacks,
        blocks: &[(usize, &Block)],
        rows_read: &AtomicU64,
    ) -> io::Result<BTreeMap<Place, TrackBuilder>> {
        let (mut tracks, store) = (BTreeMap::<Place, TrackBuilder>::new(), &self.store);
        for batch in blocks.chunks(rayon::current_num_threads() * 2).chain([&[][..]]) {
            let next = batch.first().map(|(_, block)| block.extent.first_ns);
            let (settled, decoded) = rayon::join(
                || tracks.par_iter_mut().try_for_each(|(_, track)| track.settle(next, stacks, store)),
                || batch.par_iter().map(|&(at, _)| decode::block(reader, selection, at)).collect::<Vec<_>>(),
            );
            settled?;
            for block in decoded {
                self.untimed += block.untimed;
                for (place, slices) in block.tracks {
                    tracks.entry(place).or_insert_with(|| TrackBuilder::new(place)).add(slices);
                }
            }
            rows_read.fetch_add(batch.iter().map(|(_, block)| u64::from(block.rows)).sum(), Ordering::Relaxed);
        }
        Ok(tracks)
    }

    fn keep(&mut self, place: Place, built: Built) {
        let first = self.lanes.len();
        let readings = match built {
            Built::Readings(readings) => Some(readings),
            Built::Lanes(lanes) => {
                self.lanes.extend(lanes);
                None
            }
        };
        let extents = self.lanes[first..].iter().map(|lane| lane.series.extent());
        for extent in extents.chain(readings.iter().map(Series::extent)).flatten() {
            self.extent = *self.extent.start().min(extent.start())..=*self.extent.end().max(extent.end());
        }
        self.tracks.push(Track { place, lanes: first..self.lanes.len(), readings });
    }

    /// From the first slice of these tracks to the last, or if they have none, the whole.
    pub fn extent_of(&self, is_wanted: impl Fn(Place) -> bool) -> Range<u64> {
        let lanes = self.tracks.iter().filter(|track| is_wanted(track.place)).flat_map(|track| track.lanes.clone());
        let extents = lanes.filter_map(|lane| self.lanes[lane].series.extent()).map(RangeInclusive::into_inner);
        let (start, end) =
            extents.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or(self.extent.clone().into_inner());
        start.min(u64::MAX - 1)..end.saturating_add(1)
    }

    pub fn track_of(&self, lane: usize) -> &Track {
        &self.tracks[self.tracks.partition_point(|track| track.lanes.end <= lane)]
    }

    pub fn lanes_at(&self, place: Place) -> impl Iterator<Item = usize> {
        self.tracks.iter().filter(move |track| track.place == place).flat_map(|track| track.lanes.clone())
    }

    /// Those that end at `time` or later.
    pub fn onwards(&self, lane: usize, time: u64) -> impl Iterator<Item = Slice> {
        self.lanes[lane].series.onwards(&self.store, time).map(|run| run.longest)
    }

    /// Those that start at `time` or earlier, the latest first.
    pub fn backwards(&self, lane: usize, time: u64) -> impl Iterator<Item = Slice> {
        self.lanes[lane].series.backwards(&self.store, time).map(|run| run.longest)
    }

    pub fn find(&self, lane: usize, start: u64, source: u64) -> Option<Slice> {
        self.backwards(lane, start).take_while(|slice| slice.start == start).find(|slice| slice.source == source)
    }

    /// The slices of these lanes that touch `times`, in order of their start, the longer first.
    pub fn merged(&self, lanes: impl IntoIterator<Item = usize>, times: Range<u64>) -> impl Iterator<Item = Slice> {
        let open = |lane| self.onwards(lane, times.start).take_while(move |slice| slice.start < times.end).peekable();
        let mut lanes = Vec::from_iter(lanes.into_iter().map(open));
        let key = |slice: &Slice, at| Reverse((slice.start, Reverse(slice.duration), at));
        let mut due =
            BinaryHeap::from_iter(lanes.iter_mut().enumerate().filter_map(|(at, it)| Some(key(it.peek()?, at))));
        std::iter::from_fn(move || {
            let Reverse((.., at)) = due.pop()?;
            let slice = lanes[at].next();
            due.extend(lanes[at].peek().map(|next| key(next, at)));
            slice
        })
    }
}
