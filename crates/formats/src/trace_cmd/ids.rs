//! Numbers the rows of a definition table, from 0.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Past this many all are forgotten, and what comes again gets a second row, so that memory is bounded.
const MAX_KNOWN: usize = 1 << 16;

pub struct Ids<K> {
    pub known: FxHashMap<K, u32>,
    count: u32,
}

impl<K> Default for Ids<K> {
    fn default() -> Self {
        Self { known: FxHashMap::default(), count: 0 }
    }
}

impl<K: Hash + Eq> Ids<K> {
    /// `define` writes the row of a new id.
    pub fn get(&mut self, key: K, define: impl FnOnce(u32)) -> u32 {
        if self.known.len() >= MAX_KNOWN {
            self.known.clear();
        }
        *self.known.entry(key).or_insert_with(|| {
            define(self.count);
            self.count += 1;
            self.count - 1
        })
    }
}
