//! Gathers the data records that precede a timed record.

use std::ops::Range;

use gpuscope_ring::record::{CONTINUED, Head, Piece, TRUNCATED};

/// More than the probe ever sends for one call.
const MAX_BYTES: usize = 16 << 20;
const MAX_ITEMS: usize = 1 << 14;
/// A buffer that one large argument grew is not kept, since every thread has one.
const KEPT_BYTES: usize = 4096;

/// One array, string or struct member.
#[derive(Clone)]
pub struct Item {
    pub position: u8,
    pub truncated: bool,
    width: u8,
    range: Range<usize>,
}

#[derive(Default)]
pub struct Data {
    items: Vec<Item>,
    bytes: Vec<u8>,
}

impl Data {
    /// False if the record makes no sense.
    #[inline(always)]
    pub fn push(&mut self, head: Head, words: &[u64]) -> bool {
        let piece = Piece::from_detail(head.detail());
        let (start, length) = (self.bytes.len(), usize::from(piece.bytes));
        if length.div_ceil(8) != words.len() || start > MAX_BYTES || self.items.len() > MAX_ITEMS {
            return false;
        }
        words.iter().for_each(|word| self.bytes.extend_from_slice(&word.to_le_bytes()));
        self.bytes.truncate(start + length);
        match self.items.last_mut() {
            Some(item) if head.flags() & CONTINUED != 0 => item.range.end += length,
            _ => self.items.push(Item {
                position: piece.position,
                truncated: head.flags() & TRUNCATED != 0,
                width: piece.width,
                range: start..start + length,
            }),
        }
        true
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.items.clear();
        if self.bytes.capacity() > KEPT_BYTES {
            *self = Self::default();
        }
        self.bytes.clear();
    }

    /// The items of each parameter that has any.
    #[inline(always)]
    pub fn parameters(&self) -> impl Iterator<Item = &[Item]> {
        self.items.chunk_by(|a, b| a.position == b.position)
    }

    pub fn at(&self, position: usize) -> Option<&Item> {
        self.items.iter().find(|item| usize::from(item.position) == position)
    }

    #[inline(always)]
    pub fn bytes(&self, item: &Item) -> &[u8] {
        &self.bytes[item.range.clone()]
    }

    pub fn text(&self, position: usize) -> Option<String> {
        self.at(position).map(|item| String::from_utf8_lossy(self.bytes(item)).into_owned())
    }

    /// The item's elements, sign-extended if they are `signed`.
    pub fn integers(&self, item: &Item, signed: bool) -> impl Iterator<Item = u64> {
        self.bytes(item).chunks_exact(item.width.max(1).into()).map(move |element| integer(element, signed))
    }
}

#[inline]
pub fn integer(bytes: &[u8], signed: bool) -> u64 {
    match (bytes.try_into(), bytes.try_into()) {
        (Ok(bytes), _) => u64::from_ne_bytes(bytes),
        (_, Ok(bytes)) if signed => i32::from_ne_bytes(bytes) as u64,
        (_, Ok(bytes)) => u32::from_ne_bytes(bytes).into(),
        _ => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}
