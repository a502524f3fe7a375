//! An event as the index holds it, and a run of them that share a pixel.

use std::cmp::Reverse;

use gpuscope_trace::varint::{unzigzag, zigzag};

use super::name::{Name, What};
use super::quad;
use super::series::Entry;

/// More than a block may have.
const ROW_BITS: u32 = 18;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Slice {
    pub start: u64,
    pub duration: u64,
    pub name: Name,
    /// Its block and row in the recording, where all else about it is.
    pub source: u64,
    /// The bytes of a copy, if they are known, or the number of samples.
    pub amount: Option<u64>,
}

impl Slice {
    pub fn source(block: usize, row: usize) -> u64 {
        (block as u64) << ROW_BITS | row as u64
    }

    pub fn block_and_row(&self) -> (usize, usize) {
        ((self.source >> ROW_BITS) as usize, (self.source % (1 << ROW_BITS)) as usize)
    }

    #[inline]
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.duration)
    }

    /// What holds another comes first, and a range holds a call of the same length.
    #[inline]
    pub fn order(&self) -> (u64, Reverse<u64>, bool) {
        (self.start, Reverse(self.duration), self.name.what() != What::Range)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Run {
    pub start: u64,
    pub end: u64,
    pub count: u64,
    /// The sum of the durations.
    pub busy: u64,
    /// The earliest of the longest. It gives the run its colour, so a lone slice shows at any zoom.
    pub longest: Slice,
}

impl Run {
    #[inline]
    pub fn of(slice: Slice) -> Self {
        Self { start: slice.start, end: slice.end(), count: 1, busy: slice.duration, longest: slice }
    }
}

/// Flags below a name, for what most entries lack.
const HAS_AMOUNT: u64 = 1;
const IS_MERGED: u64 = 2;

impl Entry for Run {
    fn start(&self) -> u64 {
        self.start
    }

    fn end(&self) -> u64 {
        self.end
    }

    #[inline]
    fn absorb(&mut self, later: &Self) {
        (self.end, self.count) = (self.end.max(later.end), self.count + later.count);
        self.busy = self.busy.saturating_add(later.busy);
        if later.longest.duration > self.longest.duration {
            self.longest = later.longest;
        }
    }

    #[inline(always)]
    fn put(&self, previous: &Self, out: &mut Vec<u8>) {
        let Slice { start, duration, name, source, amount } = self.longest;
        let flags = u64::from(amount.is_some()) * HAS_AMOUNT + u64::from(self.count > 1) * IS_MERGED;
        let (later, further) =
            (start.wrapping_sub(previous.longest.start), source.wrapping_sub(previous.longest.source));
        quad::put(out, [name.0 << 2 | flags, later, duration, zigzag(further)]);
        if let Some(amount) = amount {
            quad::put(out, [amount, 0, 0, 0]);
        }
        if self.count > 1 {
            quad::put(out, [start - self.start, self.end - start, self.count, self.busy]);
        }
    }

    #[inline(always)]
    fn take(previous: &Self, input: &mut &[u8]) -> Option<Self> {
        let [head, later, duration, further] = quad::take(input)?;
        let start = previous.longest.start.wrapping_add(later);
        let source = previous.longest.source.wrapping_add(unzigzag(further));
        let amount = if head & HAS_AMOUNT == 0 { None } else { Some(quad::take(input)?[0]) };
        let longest = Slice { start, duration, name: Name(head >> 2), source, amount };
        if head & IS_MERGED == 0 {
            return Some(Self::of(longest));
        }
        let [before, after, count, busy] = quad::take(input)?;
        Some(Self { start: start - before, end: start + after, count, busy, longest })
    }
}
