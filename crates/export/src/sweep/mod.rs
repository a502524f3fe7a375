//! The selected events in order of their start, with what only that order shows: which work each call leads to, and how
//! many bytes are allocated or on the move. A second thread decodes and merges, while the caller's encodes.

mod arrows;
mod levels;
mod merge;
mod split;

use std::sync::mpsc;
use std::{io, thread};

use gpuscope_analysis::Selection;
use gpuscope_analysis::rows::{Event, Rows, TABLES};
use gpuscope_trace::{Allocation, Block, Reader, Table};

pub use self::levels::Level;
use self::levels::Levels;
use self::merge::Merge;

/// Enough to encode for as long as it takes to decode a block.
const QUEUED_BATCHES: usize = 4;

pub enum Item<'a> {
    /// With the arrows that leave a call, or the one that arrives at work.
    Event(Event<'a>, &'a [u64]),
    /// It now stands at this many bytes.
    Level(Level, u64),
}

/// An arrow leads from a call to one piece of its work. Both name it by one number, and the call comes first.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrows {
    Wanted,
    Unwanted,
}

/// Times never fall. An event without one is given that of the events stored with it. Of two that start together on the
/// host, or on a device, the longer comes first.
pub fn visit(
    reader: &Reader,
    selection: &Selection,
    arrows: Arrows,
    mut visit: impl FnMut(u64, Item) -> io::Result<()>,
) -> io::Result<()> {
    // Freeing a large piece has glibc keep smaller ones. Otherwise each block's rows would land in fresh pages.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(16 << 20)));
    let mut levels = Levels::new(reader.definitions(), selection);
    let copies = split::if_crowded(reader, &Vec::from_iter(wanted_blocks(reader, selection).map(|it| it.block)))?;
    let readers = if copies.is_empty() { std::slice::from_ref(reader) } else { &copies };
    let blocks = Vec::from_iter(readers.iter().flat_map(|reader| wanted_blocks(reader, selection)));
    let (merge, (merged, batches)) = (Merge::new(selection, &blocks, arrows), mpsc::sync_channel(QUEUED_BATCHES));
    thread::scope(|scope| {
        scope.spawn(move || merge.map(|batch| merged.send(batch)).all(|sent| sent.is_ok()));
        for batch in batches {
            batch.visit(|time, event, arrows| {
                let is_selected = !matches!(event, Event::Allocation(_)) || event.is_selected(selection);
                levels.pass(time, event, is_selected, &mut visit)?;
                if is_selected { visit(time, Item::Event(event, arrows)) } else { Ok(()) }
            })?;
        }
        levels.fall_until(u64::MAX, &mut visit)
    })
}

/// A block, with the recording that it is in.
#[derive(Clone, Copy)]
struct Source<'a> {
    reader: &'a Reader,
    block: &'a Block,
}

impl Source<'_> {
    fn read(self) -> Rows {
        Rows::read(self.reader, self.block)
    }
}

fn wanted_blocks<'a>(reader: &'a Reader, selection: &Selection) -> impl Iterator<Item = Source<'a>> {
    // What was allocated before the selection still counts in it.
    let is_wanted =
        |block: &&Block| block.table == Allocation::ID || TABLES.contains(&block.table) && selection.may_include(block);
    reader.blocks().iter().filter(is_wanted).map(move |block| Source { reader, block })
}
