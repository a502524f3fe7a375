//! The numbers of apitrace's format, for reading it and for writing it.

pub const VERSION: u64 = 6;
/// The versions that brought these.
pub const WHOLE_ENUMERATIONS: u64 = 3;
pub const THREADS: u64 = 4;
pub const PROPERTIES: u64 = 6;

pub const SNAPPY_MAGIC: &[u8] = b"at";
pub const CHUNK_BYTES: usize = 1 << 20;
pub const PROCESS_NAME: &str = "process.name";
/// The offset of a stack frame that has none.
pub const NO_OFFSET: u64 = u64::MAX;

pub mod event {
    pub const ENTER: u8 = 0;
    pub const LEAVE: u8 = 1;
}

pub mod detail {
    pub const END: u8 = 0;
    pub const ARGUMENT: u8 = 1;
    pub const RESULT: u8 = 2;
    pub const THREAD: u8 = 3;
    pub const BACKTRACE: u8 = 4;
    pub const FLAGS: u8 = 5;
    /// A bit of the flags.
    pub const FAKE: u64 = 1;
}

pub mod tag {
    pub const NULL: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const NEGATIVE: u8 = 3;
    pub const UINT: u8 = 4;
    pub const FLOAT32: u8 = 5;
    pub const FLOAT64: u8 = 6;
    pub const STRING: u8 = 7;
    pub const BLOB: u8 = 8;
    pub const ENUM: u8 = 9;
    pub const BITMASK: u8 = 10;
    pub const ARRAY: u8 = 11;
    pub const STRUCT: u8 = 12;
    pub const POINTER: u8 = 13;
    pub const DESCRIBED: u8 = 14;
    pub const WIDE_STRING: u8 = 15;
}

pub mod frame {
    pub const END: u8 = 0;
    pub const MODULE: u8 = 1;
    pub const FUNCTION: u8 = 2;
    pub const FILE: u8 = 3;
    pub const LINE: u8 = 4;
    pub const OFFSET: u8 = 5;
}

/// An unsigned LEB128 integer. `None` if it is cut, or has more than ten bytes.
#[inline(always)]
pub(super) fn take_uint(input: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *input.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
