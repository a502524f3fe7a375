//! Merges the rows of blocks by time. A block is decoded when its time comes, and dropped after its last row.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::hint::black_box;
use std::io;
use std::sync::Arc;

use gpuscope_analysis::Selection;
use gpuscope_analysis::rows::{Event, Rows};
use gpuscope_trace::Block;

use super::arrows::Pairing;
use super::{Arrows, Source};

/// A batch ends at this many events, or once it is all that keeps this many rows in memory.
const BATCH_EVENTS: usize = 8192;
const BATCH_LAST_ROWS: u32 = 1 << 14;
/// Their rows fit the first-level cache.
const FETCHED_EVENTS: usize = 64;

/// The time, then the rank among what starts at that time.
type Key = (u64, u64);

/// A stretch of events for another thread. The rows stay where they were decoded.
#[derive(Default)]
pub struct Batch {
    blocks: Vec<Arc<Rows>>,
    places: Vec<Place>,
    arrows: Vec<u64>,
}

struct Place {
    time: u64,
    block: u32,
    row: u32,
    /// Where its own end among the batch's.
    arrows: usize,
}

impl Batch {
    /// With each event's time and arrows.
    #[inline]
    pub fn visit(&self, mut visit: impl FnMut(u64, Event, &[u64]) -> io::Result<()>) -> io::Result<()> {
        let mut first_arrow = 0;
        for places in self.places.chunks(FETCHED_EVENTS) {
            black_box(places.iter().fold(0, |all, place| all ^ touch(self.event(place))));
            for place in places {
                let first = std::mem::replace(&mut first_arrow, place.arrows);
                visit(place.time, self.event(place), &self.arrows[first..place.arrows])?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn event(&self, place: &Place) -> Event<'_> {
        self.blocks[place.block as usize].event(place.row)
    }
}

/// Reads from all over a row, to bring it into this core's cache. The processor cannot foresee rows that come from many
/// blocks in turn. In a loop of these its waits overlap, and while encoding they would add up to most of the time.
#[inline(always)]
fn touch(event: Event) -> u64 {
    let all = |columns: &[Option<u64>]| columns.iter().fold(0, |all, column| all ^ column.unwrap_or(0));
    match event {
        Event::Call(call, arguments) => {
            let (words, values) = arguments.block.encoded(arguments.row);
            let [first, last] = [words.first(), words.last()].map(Option::<&u64>::copied);
            let value = values.first().map(|&byte| byte.into());
            call.id ^ u64::from(call.thread) ^ all(&[call.return_order, call.duration, first, last, value])
        }
        Event::Work(work) => {
            work.id ^ u64::from(work.queue) ^ all(&[work.call, work.submitted, work.duration, work.hash])
        }
        _ => event.time().unwrap_or(0),
    }
}

struct Open {
    rows: Arc<Rows>,
    order: std::iter::Peekable<std::vec::IntoIter<(Key, u32)>>,
    /// The number of the last batch that took a row, and its place among that one's blocks.
    lent: Option<(u64, u32)>,
}

pub struct Merge<'a> {
    selection: &'a Selection,
    blocks: &'a [Source<'a>],
    /// The blocks that are not yet open, the first last.
    waiting: Vec<(Key, usize)>,
    /// The next key of each open block, and of the first that waits.
    due: BinaryHeap<Reverse<(Key, usize)>>,
    open: Vec<Option<Box<Open>>>,
    pairing: Option<Pairing<'a>>,
    batches: u64,
}

impl<'a> Merge<'a> {
    pub fn new(selection: &'a Selection, blocks: &'a [Source<'a>], arrows: Arrows) -> Self {
        let opening = |block: &Block| if block.extent.has_times() { block.extent.first_ns } else { selection.origin };
        let mut waiting = Vec::from_iter(blocks.iter().enumerate().map(|(at, it)| ((opening(it.block), 0), at)));
        waiting.sort_unstable_by(|a, b| b.cmp(a));
        let (due, open) = (waiting.pop().map(Reverse).into_iter().collect(), blocks.iter().map(|_| None).collect());
        let pairing = (arrows == Arrows::Wanted).then(|| Pairing::new(selection, blocks));
        Self { selection, blocks, waiting, due, open, pairing, batches: 0 }
    }
}

impl Iterator for Merge<'_> {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        self.due.peek()?;
        self.batches += 1;
        let (mut batch, mut last_rows) = (Batch { places: Vec::with_capacity(BATCH_EVENTS), ..Batch::default() }, 0);
        while batch.places.len() < BATCH_EVENTS && last_rows < BATCH_LAST_ROWS {
            let Some(mut first) = self.due.peek_mut() else { break };
            let (Reverse(((time, _), at)), mut next_block) = (*first, None);
            let open = match &mut self.open[at] {
                Some(open) => {
                    open.give(time, at, &mut batch, self.batches, self.pairing.as_mut());
                    open
                }
                unread => {
                    let rows = self.pairing.as_mut().map_or_else(|| self.blocks[at].read(), |pairing| pairing.open(at));
                    let open = Open::new(rows, self.selection, time);
                    next_block = self.waiting.pop();
                    unread.insert(open.into())
                }
            };
            if let Some(&(key, _)) = open.order.peek() {
                *first = Reverse((key, at));
                drop(first);
            } else {
                PeekMut::pop(first);
                last_rows += self.blocks[at].block.rows;
                self.open[at] = None;
                self.pairing.iter_mut().for_each(|pairing| pairing.close(at));
            }
            if let Some(block) = next_block {
                self.due.push(Reverse(block));
            }
        }
        Some(batch)
    }
}

impl Open {
    /// No row is put before `opening`, whatever the block's header claims.
    fn new(rows: Rows, selection: &Selection, opening: u64) -> Self {
        let order = rows.order(|event| {
            let is_wanted = match event {
                Event::Allocation(one) => selection.includes_process_id(one.process),
                _ => event.is_selected(selection),
            };
            is_wanted.then(|| (event.time().unwrap_or(0).max(opening), rank(event)))
        });
        Self { rows: rows.into(), order: order.into_iter().peekable(), lent: None }
    }

    /// Adds its next row to the batch with this number.
    #[inline]
    fn give(&mut self, time: u64, at: usize, batch: &mut Batch, number: u64, pairing: Option<&mut Pairing>) {
        let Some((_, row)) = self.order.next() else { return };
        self.lent.take_if(|lent| lent.0 != number);
        let &mut (_, block) = self.lent.get_or_insert_with(|| {
            batch.blocks.push(self.rows.clone());
            (number, batch.blocks.len() as u32 - 1)
        });
        match (pairing, &*self.rows) {
            (Some(pairing), Rows::Calls(calls, _)) => pairing.leave(at, calls[row as usize].id, &mut batch.arrows),
            (Some(pairing), Rows::Work(_)) => batch.arrows.extend(pairing.arrive(at, row as usize)),
            _ => {}
        }
        batch.places.push(Place { time, block, row, arrows: batch.arrows.len() });
    }
}

#[inline(always)]
fn rank(event: Event) -> u64 {
    const LONGEST: u64 = (1 << 60) - 1;
    /// After everything on the host, so that a call comes before its work.
    const ON_DEVICE: u64 = 1 << 62;
    const INSTANT: u64 = 1 << 63;
    // A range holds a call of the same length, and a group its only command.
    let outer_first =
        |ns: Option<u64>, is_inner: bool| (LONGEST - ns.unwrap_or(LONGEST).min(LONGEST)) << 1 | u64::from(is_inner);
    match event {
        Event::Frame(_) => 0,
        Event::Range(range) => outer_first(range.duration, false),
        Event::Call(call, _) => outer_first(call.duration, true),
        Event::Stall(stall) => outer_first(Some(stall.duration), true),
        Event::Work(work) => ON_DEVICE | outer_first(work.duration, work.parent.is_some()),
        Event::Allocation(_) | Event::Mark(_) | Event::Counter(_) | Event::Sample(_) => INSTANT,
    }
}
