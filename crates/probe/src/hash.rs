//! `--hash-transfers`: a hash of the host's side of a copy.

use std::hash::Hasher;

use gpuscope_ring::record::Fact;
use twox_hash::XxHash3_64;

use crate::guard::unnoticed;
use crate::memory::is_readable;
use crate::process;
use crate::thread::with_producer;

/// Rows of equal length in the host's memory.
#[derive(Debug, Clone, Copy)]
pub struct Rows {
    pub address: usize,
    pub row_bytes: usize,
    /// How many rows a slice has, and how many slices there are, each with the distance from one to the next.
    pub repeats: [(usize, usize); 2],
}

impl Rows {
    pub fn flat(address: usize, bytes: usize) -> Self {
        Self { address, row_bytes: bytes, repeats: [(1, 0); 2] }
    }

    /// From the first byte to the last.
    pub fn extent(self) -> Option<std::ops::Range<usize>> {
        let widen =
            |end: usize, (count, pitch): (usize, usize)| end.checked_add(count.checked_sub(1)?.checked_mul(pitch)?);
        Some(self.address..self.repeats.into_iter().try_fold(self.address.checked_add(self.row_bytes)?, widen)?)
    }

    /// The same for the same bytes, however they lie.
    fn hash(self) -> Option<u64> {
        self.extent().filter(|extent| !extent.is_empty() && is_readable(extent.clone()))?;
        // SAFETY: the kernel could read it just now, and the program may not free it while it is being copied.
        let row = |address: usize| unsafe { std::slice::from_raw_parts(address as *const u8, self.row_bytes) };
        let [(rows, row_pitch), (slices, slice_pitch)] = self.repeats;
        if (rows, slices) == (1, 1) {
            return Some(XxHash3_64::oneshot(row(self.address)));
        }
        let mut hasher = XxHash3_64::new();
        for first in (0..slices).map(|slice| self.address + slice * slice_pitch) {
            (0..rows).for_each(|index| hasher.write(row(first + index * row_pitch)));
        }
        Some(hasher.finish())
    }
}

#[inline]
pub fn is_wanted() -> bool {
    process::ring().is_some_and(|ring| ring.settings.hash_transfers)
}

/// `None` if the memory cannot be read.
pub fn of(address: usize, bytes: usize) -> Option<u64> {
    of_rows(Rows::flat(address, bytes))
}

/// Its time is recorded, so that it is not blamed on the program.
pub fn of_rows(rows: Rows) -> Option<u64> {
    let start = process::ring()?.clock.ticks();
    let hash = unnoticed(|| rows.hash())?;
    with_producer(|producer| producer.fact(Fact::Hashing, &[start], &[]));
    hash
}

/// The copy's hash may come after its end has been told. [`tell`] or [`give_up`] must follow.
pub fn expect(ticket: u64) -> Option<()> {
    with_producer(|producer| producer.fact(Fact::ContentDue, &[ticket], &[]))
}

/// `device` is a handle or an address, and the offset from it.
pub fn tell(ticket: u64, hash: u64, host: u64, [device, offset]: [u64; 2]) -> Option<()> {
    with_producer(|producer| producer.fact(Fact::Content, &[ticket, hash, host, device, offset], &[]))
}

pub fn give_up(ticket: u64) {
    with_producer(|producer| producer.fact(Fact::Content, &[ticket], &[]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_hash_as_their_bytes_do() {
        let padded: Vec<u8> = (0..6000).map(|index| (index % 251) as u8).collect();
        let rows = Rows { address: padded.as_ptr() as usize, row_bytes: 90, repeats: [(20, 100), (2, 3000)] };
        let packed: Vec<u8> = padded
            .chunks(3000)
            .flat_map(|slice| slice.chunks(100).take(20))
            .flat_map(|row| &row[..90])
            .copied()
            .collect();
        // qemu-user has no `process_vm_readv`, and so gives no hashes.
        let expected = is_readable(rows.extent().unwrap()).then(|| XxHash3_64::oneshot(&packed));
        assert_eq!([rows.hash(), Rows::flat(packed.as_ptr() as usize, 3600).hash()], [expected; 2]);
    }

    #[test]
    fn memory_that_is_not_all_there_has_no_hash() {
        let bytes = [0u8; 8];
        for rows in [Rows::flat(8, 8), Rows::flat(bytes.as_ptr() as usize, 1 << 46), Rows::flat(1, usize::MAX)] {
            assert_eq!(rows.hash(), None);
        }
    }
}
