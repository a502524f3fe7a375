//! trace-cmd's `trace.dat`: the kernel's format files, and the pages of each CPU's ring buffer as they were read.

mod bytes;
mod header;
mod ids;
mod rows;
mod stream;
mod version_6;
mod version_7;

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gpuscope_ktrace::Decoder;
use rustc_hash::FxHashMap;

use self::header::{Header, MAGIC};
use self::rows::Rows;
use self::stream::{Losses, Stream};
use crate::{Content, Ending, ImportError, Output, Result, limits};

/// Bounds the memory of all CPUs' streams together. Real files need some 40 KiB for each.
const STREAM_BYTES: u64 = 512 << 20;

pub fn recognise(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

/// The events of one kind.
struct Tally {
    count: u64,
    /// The buffer in which the first was. Others may record the same events again, and would double the jobs.
    buffer: usize,
}

pub fn convert(content: &mut Content, writer: &mut Output) -> Result<Ending> {
    let (file, room) = (&content.file()?, Cell::new(limits::unpacked(content.file_bytes)));
    let header = Header::read(file)?;
    let clock = header.clock()?;
    let share = STREAM_BYTES / header.extents.len().max(1) as u64;
    if let Some(extent) = header.extents.iter().find(|extent| extent.page_size > share) {
        let count = header.extents.len();
        return Err(ImportError::Damaged(format!("it lists {count} CPUs with pages of {} bytes", extent.page_size)));
    }
    let mut streams: Vec<_> =
        header.extents.iter().map(|extent| Stream::new(file, &header, extent, share, &room)).collect();
    let mut losses = Losses { lost: header.dropped, is_cut: header.is_cut, ..Losses::default() };
    let mut next = BinaryHeap::new();
    for (index, stream) in streams.iter_mut().enumerate() {
        next.extend(stream.advance(&mut losses)?.map(|time| Reverse((time, index))));
    }

    let mut decoder = Decoder::new(header.formats.values().cloned(), header.order);
    let mut rows = Rows::new(writer, &header);
    let mut tallies = FxHashMap::<u16, Tally>::default();
    let mut span = None;
    while let Some(Reverse((time, index))) = next.pop() {
        let (stream, buffer, time) = (&mut streams[index], header.extents[index].buffer, clock.nanoseconds(time));
        span = Some(span.map_or((time, time), |(first, last)| (time.min(first), time.max(last))));
        // While one CPU's events are missing the others' go on, so the decoder hears of both edges of the gap.
        if std::mem::take(&mut stream.follows_gap) {
            decoder.gap(&mut rows);
        }
        let id = header.order.read(stream.record(), 0, 2).unwrap_or(0) as u16;
        let tally = tallies.entry(id).or_insert(Tally { count: 0, buffer });
        tally.count += 1;
        if tally.buffer == buffer {
            decoder.feed(time, None, stream.record(), &mut rows);
        }
        next.extend(stream.advance(&mut losses)?.map(|time| Reverse((time, index))));
        if stream.follows_gap {
            decoder.gap(&mut rows);
        }
    }
    let totals = decoder.finish(&mut rows);
    rows.finish(span, tallies.into_iter().map(|(id, tally)| (id, tally.count)), &losses, &totals);
    Ok(if losses.is_cut { Ending::Cut } else { Ending::Whole })
}
