//! A counter's reading, or those that share a pixel.

use super::quad;
use super::series::Entry;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Reading {
    pub start: u64,
    pub end: u64,
    pub least: f64,
    pub most: f64,
    pub last: f64,
}

impl Reading {
    pub fn of(time: u64, value: f64) -> Self {
        Self { start: time, end: time, least: value, most: value, last: value }
    }
}

impl Entry for Reading {
    fn start(&self) -> u64 {
        self.start
    }

    fn end(&self) -> u64 {
        self.end
    }

    fn absorb(&mut self, later: &Self) {
        *self =
            Self { start: self.start, least: self.least.min(later.least), most: self.most.max(later.most), ..*later };
    }

    fn put(&self, previous: &Self, out: &mut Vec<u8>) {
        // A round number's low bytes are zero, and so are its differences from itself.
        let against = |value: f64, other: f64| (value.to_bits() ^ other.to_bits()).swap_bytes();
        quad::put(out, [self.start.wrapping_sub(previous.start), self.end - self.start, 0, 0]);
        quad::put(
            out,
            [against(self.last, previous.last), against(self.least, self.last), against(self.most, self.last), 0],
        );
    }

    fn take(previous: &Self, input: &mut &[u8]) -> Option<Self> {
        let ([later, length, ..], [last, least, most, _]) = (quad::take(input)?, quad::take(input)?);
        let from = |other: f64, difference: u64| f64::from_bits(other.to_bits() ^ difference.swap_bytes());
        let (start, last) = (previous.start.wrapping_add(later), from(previous.last, last));
        Some(Self { start, end: start + length, least: from(last, least), most: from(last, most), last })
    }
}
