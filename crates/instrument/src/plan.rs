//! The buffer of one launch. This file depends on nothing else, since the probe needs no more than it.
//!
//! The buffer is little-endian, and all zeros after its header:
//!
//! | Part | Holds |
//! |---|---|
//! | header | 16 words of 32 bits, at the indices in [`header`] |
//! | stripes | each has every slot, as a total of 64 bits, and is padded to 64 bytes |
//! | records | what single work-items did, in words of 64 bits: [`RECORD_HEAD`] of them, then the rewriter's own |
//!
//! A work-group's number is `x + width * (y + height * z)`, in 32 bits.

/// A work-group counts if its number times this, in 32 bits, is at most [`header::GROUP_LIMIT`]. Multiples of the golden
/// ratio spread evenly, and fall in step with no grid.
pub const SPREAD: u32 = 0x9E37_79B9;
/// Work-items leave records in bundles of this many neighbours, so that every SIMD group is whole. In a work-group that
/// counts, a bundle does if `(number + bundle's index * BUNDLE_STEP) * SPREAD` is at most [`header::RECORD_LIMIT`].
pub const BUNDLE: u32 = 64;
pub const BUNDLE_STEP: u32 = 0x0100_0193;
/// A record begins with its work-group's number, that group's size, the work-item's linear index in it and the group's
/// width, as words of 32 bits.
pub const RECORD_HEAD: u32 = 2;
pub const HEADER_BYTES: usize = 64;

pub mod header {
    pub const GROUP_LIMIT: usize = 0;
    /// A work-group adds to the stripe `number & STRIPE_MASK`.
    pub const STRIPE_MASK: usize = 1;
    pub const RECORD_LIMIT: usize = 2;
    /// Where the records start, in words of 64 bits from the start of the buffer.
    pub const RECORDS_AT: usize = 3;
    pub const RECORD_ROOM: usize = 4;
    /// A work-item takes its record by adding 1 here, and writes none if what it finds is not below the room.
    pub const RECORDS_TAKEN: usize = 5;
    /// Four words that a shader's first invocation writes: the groups along each axis, and the size of one.
    pub const LAUNCHED: usize = 8;
    /// Free for the probe.
    pub const SPARE: usize = 12;
}

const MOST_STRIPES: u64 = 64;
const STRIPES_BYTES: u64 = 32 << 10;
const RECORDS_BYTES: u64 = 1 << 20;

/// All that a launch needs to know of a [`crate::Layout`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub slots: u32,
    /// The words of a record after its head. 0 if the kernel leaves no records.
    pub record_words: u32,
    /// Without loops a kernel is short, and counting every work-group would cost far more than the kernel does.
    pub has_loops: bool,
}

impl Shape {
    /// The distance between stripes, in words of 64 bits.
    pub fn stripe_words(self) -> u32 {
        self.slots.next_multiple_of(8)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub bytes: usize,
    pub header: [u32; 16],
}

impl Plan {
    /// For a launch of `work_items`, in which about one work-group in `one_in` counts. The first always does.
    pub fn new(shape: Shape, work_items: u64, one_in: u32) -> Self {
        let group_limit = u32::MAX / one_in.max(1);
        let counted = (work_items / u64::from(one_in.max(1))).max(1);
        let stripe_bytes = u64::from(shape.stripe_words()) * 8;
        let stripes = 1 << (STRIPES_BYTES / stripe_bytes.max(1)).min(counted / 256).clamp(1, MOST_STRIPES).ilog2();
        let records_at = HEADER_BYTES as u64 + stripes * stripe_bytes;

        let record_bytes = (u64::from(RECORD_HEAD) + u64::from(shape.record_words)) * 8;
        let most = (RECORDS_BYTES / record_bytes).max(2 * u64::from(BUNDLE));
        let (room, record_limit) = match shape.record_words {
            0 => (0, 0),
            _ if work_items <= most => (work_items, u32::MAX),
            // The sample's size varies a little, so it aims below the room.
            _ => (most, (u128::from(u32::MAX) * u128::from(most * 3 / 4) / u128::from(work_items)) as u32),
        };

        let mut words = [0; 16];
        words[header::GROUP_LIMIT] = group_limit;
        words[header::STRIPE_MASK] = stripes as u32 - 1;
        words[header::RECORD_LIMIT] = record_limit;
        words[header::RECORDS_AT] = (records_at / 8) as u32;
        words[header::RECORD_ROOM] = room as u32;
        Self { bytes: (records_at + room * record_bytes) as usize, header: words }
    }

    /// What the buffer holds before the launch.
    pub fn contents(&self) -> Vec<u8> {
        let mut bytes: Vec<u8> = self.header.iter().flat_map(|word| word.to_le_bytes()).collect();
        bytes.resize(self.bytes, 0);
        bytes
    }
}
