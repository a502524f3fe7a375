//! The selected events in order of their start, with what only that order shows: which work each call leads to, and how
//! many bytes are allocated or on the move. A block is decoded when its time comes, and dropped after its last row.

mod ahead;
mod arrows;
mod decoded;
mod levels;
mod split;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;

use gpuscope_analysis::Selection;
use gpuscope_trace::{
    Allocation, ArgumentBlock, Block, Call, Counter, Frame, Mark, Range, Reader, Sample, Stall, Table, Work,
};

use self::ahead::ahead;
use self::arrows::Arrows;
use self::decoded::{Decoded, Key, Rows};
pub use self::levels::Level;
use self::levels::Levels;
use crate::selected::Timed;

/// An arrow leads from a call to one piece of its work. Both name it by one number, and the call comes first.
pub enum Item<'a> {
    Call {
        call: &'a Call,
        arguments: (&'a ArgumentBlock, usize),
        arrows: &'a [u64],
    },
    Work {
        work: &'a Work,
        arrow: Option<u64>,
    },
    Allocation(&'a Allocation),
    Range(&'a Range),
    Mark(&'a Mark),
    Frame(&'a Frame),
    Counter(&'a Counter),
    Sample(&'a Sample),
    Stall(&'a Stall),
    /// It now stands at this many bytes.
    Level(Level, u64),
}

/// Times never fall. An event without one is given that of the events stored with it. Of two that start together on the
/// host, or on a device, the longer comes first.
pub fn visit(reader: &Reader, selection: &Selection, visit: impl FnMut(u64, Item) -> io::Result<()>) -> io::Result<()> {
    // Freeing a large piece has glibc keep smaller ones. Otherwise each block's rows would land in fresh pages.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(16 << 20)));
    let levels = Levels::new(reader.definitions(), selection);
    let split = split::if_crowded(reader, &wanted_blocks(reader, selection))?;
    let reader = split.as_ref().unwrap_or(reader);
    let blocks = wanted_blocks(reader, selection);
    let opening = |block: &Block| if block.extent.has_times() { block.extent.first_ns } else { selection.origin };
    let mut openings = Vec::from_iter(blocks.iter().enumerate().map(|(at, block)| ((opening(block), 0), at)));
    openings.sort_unstable();
    let due = openings.iter().copied().map(Reverse).collect();
    let decode = |((time, _), at): (Key, usize)| Box::new(Decoded::new(reader, selection, blocks[at], time));
    let arrows = Arrows::new(reader, selection, &blocks);
    ahead(openings.into_iter().map(decode), |opened| merge(due, opened, arrows, levels, selection, visit))
}

/// `due` has each block's next key, and `opened` the blocks in the order of their first.
fn merge(
    mut due: BinaryHeap<Reverse<(Key, usize)>>,
    opened: &mut dyn Iterator<Item = Box<Decoded>>,
    mut arrows: Arrows,
    mut levels: Levels,
    selection: &Selection,
    mut visit: impl FnMut(u64, Item) -> io::Result<()>,
) -> io::Result<()> {
    let mut open: Vec<Option<Box<Decoded>>> = due.iter().map(|_| None).collect();
    while let Some(mut first) = due.peek_mut() {
        let Reverse(((time, _), at)) = *first;
        let decoded = match &mut open[at] {
            Some(decoded) => {
                let row = decoded.take();
                let item = match &decoded.rows {
                    Rows::Calls(calls, arguments) => {
                        let arrows = arrows.leave(at, calls[row].id);
                        Item::Call { call: &calls[row], arguments: (arguments, row), arrows }
                    }
                    Rows::Work(work) => Item::Work { work: &work[row], arrow: arrows.arrive(at, row) },
                    Rows::Allocations(rows) => Item::Allocation(&rows[row]),
                    Rows::Ranges(rows) => Item::Range(&rows[row]),
                    Rows::Marks(rows) => Item::Mark(&rows[row]),
                    Rows::Frames(rows) => Item::Frame(&rows[row]),
                    Rows::Counters(rows) => Item::Counter(&rows[row]),
                    Rows::Samples(rows) => Item::Sample(&rows[row]),
                    Rows::Stalls(rows) => Item::Stall(&rows[row]),
                };
                let is_selected = !matches!(item, Item::Allocation(one) if !one.is_selected(selection));
                levels.pass(time, &item, is_selected, &mut visit)?;
                if is_selected {
                    visit(time, item)?;
                }
                decoded
            }
            unread => {
                let decoded = unread.insert(opened.next().expect("each block is decoded"));
                arrows.open(at, &decoded.rows);
                decoded
            }
        };
        if let Some(key) = decoded.next_key() {
            *first = Reverse((key, at));
        } else {
            PeekMut::pop(first);
            open[at] = None;
            arrows.close(at);
        }
    }
    levels.fall_until(u64::MAX, &mut visit)
}

fn wanted_blocks<'a>(reader: &'a Reader, selection: &Selection) -> Vec<&'a Block> {
    let is_wanted = |block: &&Block| match block.table {
        // What was allocated before the selection still counts in it.
        Allocation::ID => true,
        Call::ID | Work::ID | Range::ID | Mark::ID | Frame::ID | Counter::ID | Sample::ID | Stall::ID => {
            selection.may_include(block)
        }
        _ => false,
    };
    reader.blocks().iter().filter(is_wanted).collect()
}
