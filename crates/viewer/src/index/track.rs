//! Builds one track from its slices, which come roughly in order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

use gpuscope_analysis::stacks::Stacks;
use gpuscope_trace::Layer;

use super::decode::Place;
use super::flames::Flames;
use super::lanes::{Lane, LaneBuilder, Stacking};
use super::reading::Reading;
use super::series::{Series, SeriesBuilder};
use super::slice::Slice;
use super::store::Store;

pub enum Built {
    Lanes(Vec<Lane>),
    Readings(Series<Reading>),
}

enum Layout {
    Slices(Stacking),
    Samples(Flames),
    Counter,
    /// The bytes that are allocated, and the releases to come.
    Memory(u128, BinaryHeap<Reverse<(u64, u64)>>),
}

pub struct TrackBuilder {
    layout: Layout,
    /// Each block's slices, in order, and how many of them have been placed.
    waiting: Vec<(Vec<Slice>, usize)>,
    /// No slice starts before it, whatever its block's header claimed.
    floor: u64,
    lanes: Vec<LaneBuilder>,
    readings: SeriesBuilder<Reading>,
}

impl TrackBuilder {
    pub fn new(place: Place) -> Self {
        let layout = match place {
            Place::Samples(_) => Layout::Samples(Flames::default()),
            Place::Counter(_) => Layout::Counter,
            Place::Memory(_) => Layout::Memory(0, BinaryHeap::new()),
            _ => Layout::Slices(Stacking::new(!matches!(place, Place::Queue(_, Layer::COMMAND | Layer::SYSTEM)))),
        };
        let (waiting, lanes, readings) = Default::default();
        Self { layout, waiting, floor: 0, lanes, readings }
    }

    /// They are in [`Slice::order`].
    pub fn add(&mut self, slices: Vec<Slice>) {
        self.waiting.push((slices, 0));
    }

    /// Places what starts before `time`, or all. Nothing that is added later may start before it.
    pub fn settle(&mut self, time: Option<u64>, stacks: &Stacks, store: &Store) -> io::Result<()> {
        let mut waiting = std::mem::take(&mut self.waiting);
        let turn = |at: usize, (slices, placed): &(Vec<Slice>, usize)| {
            let next = slices.get(*placed).filter(|slice| time.is_none_or(|time| slice.start < time))?;
            Some(Reverse((next.order(), at)))
        };
        let mut due = BinaryHeap::from_iter(waiting.iter().enumerate().filter_map(|(at, block)| turn(at, block)));
        while let Some(Reverse((_, at))) = due.pop() {
            let (block, rival) = (&mut waiting[at], due.peek().map(|Reverse((order, _))| order.0));
            // Until another block's turn may have come, this one needs no comparing.
            let limit = rival.or(time);
            for (count, &slice) in block.0[block.1..].iter().enumerate() {
                if count > 0 && limit.is_some_and(|limit| slice.start >= limit) {
                    break;
                }
                self.floor = self.floor.max(slice.start);
                self.place(Slice { start: self.floor, ..slice }, stacks, store)?;
                block.1 += 1;
            }
            due.extend(turn(at, block));
        }
        waiting.retain(|(slices, placed)| *placed < slices.len());
        for (slices, placed) in waiting.iter_mut().filter(|(slices, placed)| *placed > slices.len() / 4 * 3) {
            (*slices, *placed) = (slices[*placed..].to_vec(), 0);
        }
        self.waiting = waiting;
        Ok(())
    }

    #[inline]
    fn place(&mut self, slice: Slice, stacks: &Stacks, store: &Store) -> io::Result<()> {
        let (lanes, amount) = (&mut self.lanes, slice.amount.unwrap_or(0));
        match &mut self.layout {
            Layout::Slices(stacking) => push(lanes, stacking.lane(&slice), slice, store),
            Layout::Samples(flames) => flames.add(&slice, stacks, |lane, slice| push(lanes, lane, slice, store)),
            Layout::Counter => self.readings.push(Reading::of(slice.start, f64::from_bits(amount)), store),
            Layout::Memory(..) => self.release(slice.start, store).and_then(|()| self.allocate(&slice, store)),
        }
    }

    fn allocate(&mut self, one: &Slice, store: &Store) -> io::Result<()> {
        let (Layout::Memory(level, releases), Some(bytes)) = (&mut self.layout, one.amount) else { return Ok(()) };
        *level += u128::from(bytes);
        releases.extend((one.end() < u64::MAX).then_some(Reverse((one.end(), bytes))));
        self.readings.push(Reading::of(one.start, *level as f64), store)
    }

    fn release(&mut self, until: u64, store: &Store) -> io::Result<()> {
        let Layout::Memory(level, releases) = &mut self.layout else { return Ok(()) };
        while let Some(&Reverse((time, bytes))) = releases.peek().filter(|next| next.0.0 <= until) {
            releases.pop();
            *level -= u128::from(bytes);
            self.readings.push(Reading::of(time, *level as f64), store)?;
        }
        Ok(())
    }

    pub fn finish(mut self, store: &Store) -> io::Result<Built> {
        self.release(u64::MAX, store)?;
        match self.layout {
            Layout::Counter | Layout::Memory(..) => return self.readings.finish(store).map(Built::Readings),
            Layout::Samples(flames) => {
                flames.finish().try_for_each(|(at, one)| push(&mut self.lanes, at, one, store))?
            }
            Layout::Slices(_) => {}
        }
        self.lanes.into_iter().map(|lane| lane.finish(store)).collect::<Result<_, _>>().map(Built::Lanes)
    }
}

#[inline]
fn push(lanes: &mut Vec<LaneBuilder>, lane: usize, slice: Slice, store: &Store) -> io::Result<()> {
    if lanes.len() <= lane {
        lanes.resize_with(lane + 1, LaneBuilder::default);
    }
    lanes[lane].push(slice, store)
}
