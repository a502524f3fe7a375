//! A recording's events in order of their start.
//!
//! Rows are stored in order of their end, so one long call puts a late block first. Only a few blocks stay decoded,
//! and one that is needed again is read again. The blocks of many ranks run side by side, so there more must stay.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gpuscope_trace::{Block, Call, Frame, Reader, Table};

use crate::Selection;
use crate::rows::{Event, Rows, TABLES};

const DECODED_BLOCKS: usize = 12;
/// On average. Beyond it, time matters more than memory.
const DECODINGS_PER_BLOCK: usize = 3;

/// The time, then the table's place, then the id.
type Key = (u64, usize, u64);

/// Without times, calls go by their ids, and a frame stands before its first.
fn before_call(id: u64) -> Key {
    const { assert!(TABLES[2] == Call::ID) };
    (0, 2, id.saturating_mul(2))
}

struct Decoded {
    block: usize,
    rows: Rows,
    /// The selected rows, in order.
    order: Vec<(Key, u32)>,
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
            visit(decoded.rows.event(row))?;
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
        let rows = Rows::read(reader, header);
        let call_times = if let Rows::Calls(calls, _) = &rows { times_of(calls) } else { Vec::new() };
        let key = |event: Event| {
            let at = |id| (event.time().unwrap_or(0), table, id);
            match event {
                Event::Call(call, stored) => (call_times[stored.row], table, before_call(call.id).2 | 1),
                Event::Frame(&Frame { start: None, first_call: Some(id), .. }) => before_call(id),
                Event::Frame(frame) => at(frame.index),
                Event::Work(work) => at(work.id),
                // The longer of two that start together holds the other.
                Event::Range(range) => at(range.duration.map_or(0, |ns| u64::MAX - ns)),
                _ => at(0),
            }
        };
        let order = rows.order(|event| event.is_selected(selection).then(|| key(event)));
        Self { block, rows, order, needed_at: Key::default() }
    }
}

/// One that was made up has no time, and stands before the call that it was made for.
fn times_of(calls: &[Call]) -> Vec<u64> {
    let mut time = calls.iter().rev().find_map(|call| call.start).unwrap_or(0);
    let mut times = vec![0; calls.len()];
    for (call, its) in calls.iter().zip(&mut times).rev() {
        time = call.start.unwrap_or(time);
        *its = time;
    }
    times
}
