//! How a chunk changes hands: from free to claimed, announced and sealed, until the consumer frees it.
//!
//! Every ordering that the chunks' words rely on is here. `tests/ordering.rs` runs this file on loom's atomics.

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicU32, AtomicU64};

/// In `published`: the producer has moved on.
const SEALED: u32 = 1 << 31;

#[derive(Default)]
#[repr(C, align(64))]
pub struct Descriptor {
    /// The process id in the upper half and the stream's number in the lower, or 0 while it is free.
    pub owner: AtomicU64,
    /// The chunk's place in its stream, from 1.
    pub sequence: AtomicU64,
    /// The ticks between which the producer waited for this chunk, or zeros.
    pub waited: [AtomicU64; 2],
    /// How many words are readable, and [`SEALED`].
    pub published: AtomicU32,
}

impl Descriptor {
    pub fn claim(&self, owner: u64) -> bool {
        self.owner.load(Relaxed) == 0 && self.owner.compare_exchange(0, owner, Acquire, Relaxed).is_ok()
    }

    pub fn announce(&self, sequence: u64, waited: [u64; 2]) {
        self.waited.iter().zip(waited).for_each(|(field, ticks)| field.store(ticks, Relaxed));
        self.sequence.store(sequence, Release);
    }

    #[inline(always)]
    pub fn publish(&self, words: usize) {
        self.published.store(words as u32, Release);
    }

    pub fn seal(&self, words: usize) {
        self.published.store(words as u32 | SEALED, Release);
    }

    /// Its owner and its place in that stream.
    pub fn announced(&self) -> Option<(u64, u64)> {
        let sequence = self.sequence.load(Acquire);
        (sequence != 0).then(|| (self.owner.load(Relaxed), sequence))
    }

    /// How many words, and whether no more will come.
    pub fn readable(&self) -> (usize, bool) {
        let published = self.published.load(Acquire);
        ((published & !SEALED) as usize, published & SEALED != 0)
    }

    pub fn free(&self) {
        self.published.store(0, Relaxed);
        self.sequence.store(0, Relaxed);
        self.owner.store(0, Release);
    }
}
