//! A recording's events in order of their start.
//!
//! Rows are stored in order of their end, so one long call puts a late block first. Only a few blocks stay decoded,
//! and one that is needed again is read again. The blocks of many ranks run side by side, so there more must stay.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gpuscope_trace::{
    Allocation, ArgumentBlock, Arguments, Block, Call, Counter, Frame, Mark, Range, Reader, Sample, Stall, Table, Work,
};

use crate::Selection;

const DECODED_BLOCKS: usize = 12;
/// On average. Beyond it, time matters more than memory.
const DECODINGS_PER_BLOCK: usize = 3;

pub enum Event<'a> {
    /// The arguments are `None` if they cannot be decoded.
    Call(&'a Call, Option<Arguments>),
    Work(&'a Work),
    Allocation(&'a Allocation),
    Stall(&'a Stall),
    Mark(&'a Mark),
    Counter(&'a Counter),
    Sample(&'a Sample),
    Frame(&'a Frame),
    Range(&'a Range),
}

/// What starts at one instant comes in this order: a frame before its calls, and a call before its work.
const TABLES: [u16; 9] =
    [Frame::ID, Range::ID, Call::ID, Allocation::ID, Work::ID, Mark::ID, Counter::ID, Sample::ID, Stall::ID];

/// The time, then the table's place, then the id.
type Key = (u64, usize, u64);

/// Without times, calls go by their ids, and a frame stands before its first.
fn before_call(id: u64) -> Key {
    const { assert!(TABLES[2] == Call::ID) };
    (0, 2, id.saturating_mul(2))
}

enum Rows {
    Calls(Vec<Call>, ArgumentBlock),
    Work(Vec<Work>),
    Allocations(Vec<Allocation>),
    Stalls(Vec<Stall>),
    Marks(Vec<Mark>),
    Counters(Vec<Counter>),
    Samples(Vec<Sample>),
    Frames(Vec<Frame>),
    Ranges(Vec<Range>),
}

struct Decoded {
    block: usize,
    rows: Rows,
    /// The selected rows, in order.
    order: Vec<(Key, usize)>,
    needed_at: Key,
}

/// Stops at the first error of `visit`.
pub fn visit<E>(
    reader: &Reader,
    selection: &Selection,
    mut visit: impl FnMut(Event) -> Result<(), E>,
) -> Result<(), E> {
    let is_wanted = |block: &&Block| TABLES.contains(&block.table);
    let blocks: Vec<_> = reader.blocks().iter().filter(is_wanted).filter(|b| selection.may_include(b)).collect();
    let opening = |block: &Block| match block.table {
        _ if block.extent.has_times() => (block.extent.first_ns, 0, 0),
        Call::ID | Frame::ID if block.extent.first_call <= block.extent.last_call => {
            before_call(block.extent.first_call)
        }
        _ => Key::default(),
    };
    // Each block's next key, its index, and how many of its rows have been visited.
    let mut due: BinaryHeap<_> = blocks.iter().enumerate().map(|(index, b)| Reverse((opening(b), index, 0))).collect();
    let mut cache = Vec::<Decoded>::new();
    let (mut capacity, mut decodings, mut opened) = (DECODED_BLOCKS, 0, vec![false; blocks.len()]);
    let mut allowance = 0;
    while let Some(Reverse((_, block, mut visited))) = due.pop() {
        let cached = cache.iter().position(|decoded| decoded.block == block).map(|index| cache.swap_remove(index));
        if cached.is_none() {
            decodings += 1;
            allowance += if std::mem::replace(&mut opened[block], true) { 0 } else { DECODINGS_PER_BLOCK };
            capacity += usize::from(decodings > allowance);
        }
        let mut decoded = cached.unwrap_or_else(|| Decoded::new(reader, selection, blocks[block], block));
        let limit = due.peek().map(|Reverse((key, ..))| *key);
        for &(key, row) in decoded.order.iter().skip(visited) {
            if limit.is_some_and(|limit| key > limit) {
                decoded.needed_at = key;
                break;
            }
            visit(decoded.event(row))?;
            visited += 1;
        }
        if visited < decoded.order.len() {
            due.push(Reverse((decoded.needed_at, block, visited)));
            cache.push(decoded);
        }
        if cache.len() > capacity {
            cache.sort_by_key(|decoded| decoded.needed_at);
            cache.pop();
        }
    }
    Ok(())
}

impl Decoded {
    fn new(reader: &Reader, selection: &Selection, header: &Block, block: usize) -> Self {
        let table = TABLES.iter().position(|&table| table == header.table).unwrap_or(0);
        let place = |is_selected: bool, time: Option<u64>, id| is_selected.then_some((time.unwrap_or(0), table, id));
        let key = |is_ours: bool, time, id| place(is_ours && selection.includes_start(time), time, id);
        let (order, rows) = match header.table {
            Call::ID => {
                let (calls, arguments) = reader.calls_with_arguments(header);
                // One that was made up has no time, and stands before the call that it was made for.
                let mut time = calls.iter().rev().find_map(|call| call.start);
                let order = calls.iter().enumerate().rev().filter_map(|(row, call)| {
                    time = call.start.or(time);
                    Some((place(selection.includes_call(call), time, before_call(call.id).2 | 1)?, row))
                });
                let mut order = Vec::from_iter(order);
                order.sort();
                (order, Rows::Calls(calls, arguments))
            }
            Work::ID => {
                let work = reader.rows::<Work>(header);
                (order(&work, |work| place(selection.includes_work(work), work.time(), work.id)), Rows::Work(work))
            }
            Allocation::ID => {
                let rows = reader.rows::<Allocation>(header);
                (
                    order(&rows, |one| key(selection.includes_process_id(one.process), one.start, 0)),
                    Rows::Allocations(rows),
                )
            }
            Frame::ID => {
                let frames = reader.rows::<Frame>(header);
                let order = order(&frames, |one| match (one.start, one.first_call) {
                    (None, Some(id)) => selection.includes_frame(one).then(|| before_call(id)),
                    _ => place(selection.includes_frame(one), one.start, one.index),
                });
                (order, Rows::Frames(frames))
            }
            Range::ID => {
                let ranges = reader.rows::<Range>(header);
                // The longer of two that start together holds the other.
                let outer_first = |range: &Range| range.duration.map_or(0, |ns| u64::MAX - ns);
                let order = order(&ranges, |one| place(selection.includes_range(one), one.start, outer_first(one)));
                (order, Rows::Ranges(ranges))
            }
            Mark::ID => {
                let marks = reader.rows::<Mark>(header);
                let is_ours = |mark: &Mark| mark.thread.is_none_or(|thread| selection.includes_thread(thread));
                (order(&marks, |mark| key(is_ours(mark), mark.time, 0)), Rows::Marks(marks))
            }
            Counter::ID => {
                let counters = reader.rows::<Counter>(header);
                (
                    order(&counters, |one| key(selection.includes_counter(one), Some(one.time), 0)),
                    Rows::Counters(counters),
                )
            }
            Sample::ID => {
                let samples = reader.rows::<Sample>(header);
                let order = order(&samples, |one| key(selection.includes_thread(one.thread), Some(one.time), 0));
                (order, Rows::Samples(samples))
            }
            _ => {
                let stalls = reader.rows::<Stall>(header);
                let order = order(&stalls, |stall| key(selection.includes_thread(stall.thread), Some(stall.start), 0));
                (order, Rows::Stalls(stalls))
            }
        };
        Self { block, rows, order, needed_at: Key::default() }
    }

    fn event(&self, row: usize) -> Event<'_> {
        match &self.rows {
            Rows::Calls(calls, arguments) => Event::Call(&calls[row], arguments.get(row)),
            Rows::Work(work) => Event::Work(&work[row]),
            Rows::Allocations(allocations) => Event::Allocation(&allocations[row]),
            Rows::Stalls(stalls) => Event::Stall(&stalls[row]),
            Rows::Marks(marks) => Event::Mark(&marks[row]),
            Rows::Counters(counters) => Event::Counter(&counters[row]),
            Rows::Frames(frames) => Event::Frame(&frames[row]),
            Rows::Ranges(ranges) => Event::Range(&ranges[row]),
            Rows::Samples(samples) => Event::Sample(&samples[row]),
        }
    }
}

fn order<T>(rows: &[T], key: impl Fn(&T) -> Option<Key>) -> Vec<(Key, usize)> {
    let mut order: Vec<_> = rows.iter().enumerate().filter_map(|(index, row)| Some((key(row)?, index))).collect();
    order.sort();
    order
}
