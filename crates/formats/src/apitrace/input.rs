//! The format's primitives, read across the borders of chunks.

use super::container::Chunks;
use crate::{ImportError, limits};

/// Why reading ends early. Events have no lengths, so nothing after damage can be found.
pub enum Stop {
    Cut,
    Damaged(Box<str>),
    Failed(Box<ImportError>),
}

pub type Parsed<T> = Result<T, Stop>;

impl Stop {
    #[cold]
    pub fn damage(what: impl Into<Box<str>>) -> Self {
        Self::Damaged(what.into())
    }
}

impl From<ImportError> for Stop {
    fn from(error: ImportError) -> Self {
        Self::Failed(error.into())
    }
}

pub struct Input {
    chunks: Chunks,
    chunk: Vec<u8>,
    at: usize,
}

impl Input {
    pub fn new(chunks: Chunks) -> Self {
        Self { chunks, chunk: Vec::new(), at: 0 }
    }

    /// What is at hand, which may be nothing.
    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.chunk[self.at..]
    }

    #[inline]
    pub fn skip(&mut self, bytes: usize) {
        self.at += bytes;
    }

    pub fn is_at_end(&mut self) -> Parsed<bool> {
        while self.at == self.chunk.len() {
            let Ok(next) = self.chunks.recv() else { return Ok(true) };
            (self.chunk, self.at) = (next?, 0);
        }
        Ok(false)
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Parsed<u8> {
        if self.at == self.chunk.len() && self.is_at_end()? {
            return Err(Stop::Cut);
        }
        self.at += 1;
        Ok(self.chunk[self.at - 1])
    }

    #[inline]
    pub fn uint(&mut self) -> Parsed<u64> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Stop::damage("a number has more than 64 bits"))
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        if let Some(&bytes) = self.rest().first_chunk() {
            self.at += N;
            return Ok(bytes);
        }
        let mut bytes = [0; N];
        bytes.iter_mut().try_for_each(|byte| self.byte().map(|read| *byte = read))?;
        Ok(bytes)
    }

    /// Appends them. Memory follows what is there, not what is claimed.
    pub fn bytes(&mut self, mut count: usize, out: &mut Vec<u8>) -> Parsed<()> {
        while count > 0 {
            if self.is_at_end()? {
                return Err(Stop::Cut);
            }
            let taken = count.min(self.rest().len());
            out.extend_from_slice(&self.rest()[..taken]);
            (self.at, count) = (self.at + taken, count - taken);
        }
        Ok(())
    }

    pub fn string(&mut self) -> Parsed<Vec<u8>> {
        let (length, mut bytes) = (self.uint()?, Vec::new());
        if length > limits::ITEM_BYTES as u64 {
            return Err(Stop::damage(format!("a string is longer than the limit of {} MiB", limits::ITEM_BYTES >> 20)));
        }
        self.bytes(length as usize, &mut bytes)?;
        Ok(bytes)
    }
}
