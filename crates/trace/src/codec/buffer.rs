//! Bytes that grow at the end, written through a cursor that can stay in a register.
//!
//! `Vec::push` reloads its length after every byte, and where the processor does not speculate past stores (most
//! cloud machines) each such load waits for the store before it: 3 ns a byte.

pub const MAX_VARINT_BYTES: usize = 10;

#[derive(Default)]
pub struct Buffer {
    /// Initialised beyond `length`, so that room can be lent out as a slice.
    bytes: Vec<u8>,
    length: usize,
}

pub struct Cursor<'a> {
    pub room: &'a mut [u8],
    pub written: usize,
    length: &'a mut usize,
}

impl Buffer {
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }

    /// A cursor with room for `at_most` more bytes. What it writes is appended when it is dropped.
    #[inline(always)]
    pub fn append(&mut self, at_most: usize) -> Cursor<'_> {
        if self.bytes.len() < self.length + at_most {
            self.grow(at_most);
        }
        Cursor { room: &mut self.bytes, written: self.length, length: &mut self.length }
    }

    #[cold]
    fn grow(&mut self, room: usize) {
        self.bytes.resize((self.length + room).next_multiple_of(4096), 0);
    }
}

impl Drop for Cursor<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.length = self.written;
    }
}

impl Cursor<'_> {
    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        self.room[self.written] = byte;
        self.written += 1;
    }

    #[inline(always)]
    pub fn varint(&mut self, value: u64) {
        super::varint::encode(value, |byte| self.byte(byte));
    }

    #[inline(always)]
    pub fn repeat(&mut self, byte: u8, count: usize) {
        self.room[self.written..][..count].fill(byte);
        self.written += count;
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.room[self.written..][..bytes.len()].copy_from_slice(bytes);
        self.written += bytes.len();
    }
}
