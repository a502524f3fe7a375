//! A small number for each of the driver's handles, without locks.
//!
//! Keys are never removed: a handle's entry is overwritten when the driver uses the address again. Memory therefore
//! follows the number of distinct addresses, which the driver's allocator bounds.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

const FIRST_TABLE_BITS: usize = 8;
const TABLES: usize = 10;
/// How many slots of one table a key may try, before it moves on to the next table, which is four times as large.
const PROBES: usize = 8;

#[derive(Default)]
struct Slot {
    key: AtomicUsize,
    value: AtomicU32,
}

pub struct AddressMap([OnceLock<Box<[Slot]>>; TABLES]);

impl AddressMap {
    pub const fn new() -> Self {
        Self([const { OnceLock::new() }; TABLES])
    }

    /// 0 for an unknown address.
    #[inline]
    pub fn get(&self, address: usize) -> u32 {
        self.find(address, false).map_or(0, |slot| slot.value.load(Ordering::Acquire))
    }

    pub fn set(&self, address: usize, value: u32) {
        if let Some(slot) = self.find(address, value != 0) {
            slot.value.store(value, Ordering::Release);
        }
    }

    #[inline]
    fn find(&self, address: usize, insert: bool) -> Option<&Slot> {
        if address == 0 {
            return None;
        }
        let hash = (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        for (level, table) in self.0.iter().enumerate() {
            let bits = FIRST_TABLE_BITS + 2 * level;
            let create = || std::iter::repeat_with(Slot::default).take(1 << bits).collect();
            let table = if insert { table.get_or_init(create) } else { table.get()? };
            for probe in 0..PROBES {
                let slot = &table[((hash >> (64 - bits)) as usize + probe) & (table.len() - 1)];
                let key = match slot.key.load(Ordering::Relaxed) {
                    0 if insert => {
                        let claim = slot.key.compare_exchange(0, address, Ordering::Relaxed, Ordering::Relaxed);
                        claim.err().unwrap_or(address)
                    }
                    0 => return None,
                    key => key,
                };
                if key == address {
                    return Some(slot);
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_threads_agree_on_every_entry() {
        let map = AddressMap::new();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (1..50_000).for_each(|index| map.set(index * 48, index as u32)));
            }
        });
        (1..50_000).step_by(2).for_each(|index| map.set(index * 48, 0));
        assert!((1..50_000).all(|index| map.get(index * 48) == if index % 2 == 1 { 0 } else { index as u32 }));
        assert_eq!((map.get(0), map.get(47)), (0, 0));
    }
}
