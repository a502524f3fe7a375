//! The events of one CPU, from the pages of its ring buffer. One page is in memory, or one chunk of compressed pages.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use gpuscope_ktrace::ByteOrder;

use super::bytes::Compression;
use super::header::{Extent, Header};
use crate::{At, ImportError, Result};

// A page's `commit` holds its length and two flags: events were lost before it, and their count follows its events.
const LENGTH: u64 = (1 << 27) - 1;
const MISSED_EVENTS: u64 = 1 << 31;
const MISSED_COUNT: u64 = 1 << 30;

// An event's first word holds a difference in time, and a type that is otherwise its length in words.
const DELTA_BITS: u32 = 27;
const LONG_RECORD: u64 = 0;
const PADDING: u64 = 29;
const TIME_EXTEND: u64 = 30;
const TIME_STAMP: u64 = 31;
/// The bits of a time that a stamp has no room for.
const ABOVE_STAMP: u64 = u64::MAX << 59;
const LEAST_CHUNK_BYTES: usize = 4096;

#[derive(Default)]
pub struct Losses {
    /// Events that the kernel lost. A loss that it gave no count for adds 1, and makes this a lower bound.
    pub lost: u64,
    pub is_lower_bound: bool,
    /// Pages and chunks that cannot be read to their end.
    pub damaged: u64,
    pub is_cut: bool,
}

pub struct Stream<'a> {
    header: &'a Header,
    extent: &'a Extent,
    input: At<'a>,
    max_chunk: u64,
    /// The bytes of pages that all streams together may still load. Their extents may overlap, and chunks may be bombs.
    room: &'a Cell<u64>,
    /// What is left of the extent: chunks if it is compressed, and else bytes. Unknown before the first read.
    left: Option<u64>,
    pages: Vec<u8>,
    /// The file ended within them.
    is_cut: bool,
    // These three are places in `pages`.
    next_page: usize,
    events: Range<usize>,
    record: Range<usize>,
    time: u64,
    /// Events are missing before the current one, or after the last.
    pub follows_gap: bool,
}

impl<'a> Stream<'a> {
    pub fn new(file: &'a File, header: &'a Header, extent: &'a Extent, max_chunk: u64, room: &'a Cell<u64>) -> Self {
        Self {
            header,
            extent,
            input: At::new(file, extent.offset),
            max_chunk,
            room,
            left: extent.compression.is_none().then_some(extent.size),
            pages: Vec::new(),
            is_cut: false,
            next_page: 0,
            events: 0..0,
            record: 0..0,
            time: 0,
            follows_gap: false,
        }
    }

    /// The current event, from its `common_type` on.
    pub fn record(&self) -> &[u8] {
        &self.pages[self.record.clone()]
    }

    /// Moves to the next event, and gives its time.
    pub fn advance(&mut self, losses: &mut Losses) -> Result<Option<u64>> {
        loop {
            let step = if !self.events.is_empty() {
                self.next_entry()
            } else if self.next_page < self.pages.len() {
                self.open_page(losses).map(|()| false)
            } else if self.is_cut || self.left == Some(0) {
                losses.is_cut |= self.is_cut;
                self.follows_gap |= self.is_cut;
                return Ok(None);
            } else {
                self.load()?.map(|()| false)
            };
            match step {
                Some(true) => return Ok(Some(self.time)),
                Some(false) => {}
                None => {
                    // That a cut page is incomplete is no further damage.
                    losses.damaged += u64::from(!self.is_cut);
                    (self.events, self.follows_gap) = (0..0, true);
                }
            }
        }
    }

    /// Whether the entry was an event. `None` if it does not fit its page.
    fn next_entry(&mut self) -> Option<bool> {
        let (order, start) = (self.header.order, self.events.start);
        let rest = self.pages.get(start..self.events.end.min(self.pages.len()))?;
        let (first, second) = (order.read(rest, 0, 4)?, order.read(rest, 4, 4));
        let (kind, delta) = match order {
            ByteOrder::Little => (first & 31, first >> 5),
            ByteOrder::Big => (first >> DELTA_BITS, first & ((1 << DELTA_BITS) - 1)),
        };
        let long_time = second.map(|high| high << DELTA_BITS | delta);
        let later = |delta| self.time.wrapping_add(delta);
        let (time, record_offset, length) = match kind {
            PADDING if delta == 0 => (self.time, None, rest.len() as u64),
            // An event that a filter took back. The next one still counts from its time.
            PADDING => (later(delta), None, (4 + second?).min(rest.len() as u64)),
            TIME_EXTEND => (later(long_time?), None, 8),
            TIME_STAMP => (self.time & ABOVE_STAMP | long_time?, None, 8),
            LONG_RECORD => (later(delta), Some(8), (4 + second.filter(|&size| size >= 8)?).next_multiple_of(4)),
            words => (later(delta), Some(4), 4 + 4 * words),
        };
        let end = start + usize::try_from(length).ok().filter(|&length| length <= rest.len())?;
        (self.time, self.events.start) = (time, end);
        self.record = record_offset.map_or(0..0, |offset| start + offset..end);
        Some(record_offset.is_some())
    }

    fn open_page(&mut self, losses: &mut Losses) -> Option<()> {
        let Header { order, long_size, data_offset, .. } = *self.header;
        let start = self.next_page;
        self.next_page += self.extent.page_size as usize;
        let page = &self.pages[start..self.next_page.min(self.pages.len())];
        let (time, commit) = (order.read(page, 0, 8)?, order.read(page, 8, long_size)?);
        let end = data_offset + (commit & LENGTH) as usize;
        if start + end > self.next_page {
            return None;
        }
        if commit & MISSED_EVENTS != 0 {
            let count = order.read(page, end, long_size).filter(|_| commit & MISSED_COUNT != 0);
            losses.lost = losses.lost.saturating_add(count.unwrap_or(1));
            losses.is_lower_bound |= count.is_none();
            self.follows_gap = true;
        }
        (self.time, self.events) = (time, start + data_offset..start + end);
        Some(())
    }

    /// Reads the next page or chunk. `None` if it is damaged.
    fn load(&mut self) -> Result<Option<()>> {
        self.pages.clear();
        self.next_page = 0;
        match (self.left, self.extent.compression) {
            (None, _) => self.left = self.number()?,
            (Some(chunks), Some(compression)) => {
                self.left = Some(chunks - 1);
                return self.unpack(compression);
            }
            (Some(bytes), None) => {
                let size = bytes.min(self.extent.page_size);
                self.left = Some(bytes - size);
                self.pages = self.read(size)?;
                self.charge(self.pages.len() as u64)?;
            }
        }
        Ok(Some(()))
    }

    fn unpack(&mut self, compression: Compression) -> Result<Option<()>> {
        let Some((packed, unpacked)) = self.number()?.zip(self.number()?) else { return Ok(Some(())) };
        // The extent's size leaves out the count of its chunks.
        let rest =
            self.extent.offset.saturating_add(self.extent.size).saturating_add(4).saturating_sub(self.input.offset);
        if packed.max(unpacked) > self.max_chunk || packed > rest && !self.header.is_cut {
            // Nothing says where the next chunk is.
            self.left = Some(0);
            return Ok(None);
        }
        let packed = self.read(packed)?;
        let most = unpacked.min(self.room.get()) + 1;
        let result = compression.decoder(&packed[..])?.take(most).read_to_end(&mut self.pages);
        // Even a chunk that gives nothing has taken the time of making a decoder.
        self.charge(self.pages.len().max(packed.len()).max(LEAST_CHUNK_BYTES) as u64)?;
        let is_intact = result.is_ok_and(|size| size as u64 == unpacked);
        if !is_intact && !self.is_cut {
            self.pages.clear();
        }
        Ok(is_intact.then_some(()))
    }

    fn charge(&self, bytes: u64) -> Result<()> {
        self.room.set(self.room.get().checked_sub(bytes).ok_or(ImportError::TooManyPages)?);
        Ok(())
    }

    fn number(&mut self) -> io::Result<Option<u64>> {
        Ok(self.header.order.read(&self.read(4)?, 0, 4))
    }

    fn read(&mut self, size: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(size.min(1 << 14) as usize);
        self.is_cut |= (self.input.by_ref().take(size).read_to_end(&mut bytes)? as u64) < size;
        Ok(bytes)
    }
}
