//! Memory that the driver is given a pointer to.

use std::sync::Arc;

use gpuscope_api::{Element, Kind};
use gpuscope_trace::Value;

use crate::source::{integer, real};

/// Zeros after our own copies. They end a text, and cover a `pname` that stands for more values than we know.
const PADDING: usize = 128;

/// Its address stays the same when it moves.
#[derive(Clone)]
pub enum Data {
    Shared(Arc<[u8]>),
    /// With its length, less the padding. The allocator aligns so many bytes for any type.
    Own(Vec<u8>, usize),
}

impl Data {
    pub fn zeros(length: usize) -> Self {
        Self::Own(vec![0; length + PADDING], length)
    }

    pub fn copied(bytes: &[u8]) -> Self {
        let mut copy = Vec::with_capacity(bytes.len() + PADDING);
        copy.extend_from_slice(bytes);
        copy.resize(bytes.len() + PADDING, 0);
        Self::Own(copy, bytes.len())
    }

    pub fn shared(bytes: Arc<[u8]>) -> Self {
        if bytes.len() < PADDING { Self::copied(&bytes) } else { Self::Shared(bytes) }
    }

    /// `None` if any word is.
    pub fn packed(words: impl ExactSizeIterator<Item = Option<u64>>, width: usize) -> Option<Self> {
        let length = words.len() * width;
        let mut bytes = vec![0; length + PADDING];
        for (at, word) in words.enumerate() {
            // The next word overwrites the excess.
            bytes[at * width..][..8].copy_from_slice(&word?.to_le_bytes());
        }
        bytes[length..][..8].fill(0);
        Some(Self::Own(bytes, length))
    }

    /// `None` unless all are numbers.
    pub fn of_values(values: &[Value], element: Element) -> Option<Self> {
        let word = |value: &Value| match (element.0, value) {
            (Kind::Float32, Value::Float32(number)) => Some(number.to_bits().into()),
            (Kind::Float32, _) => real(value).map(|number| (number as f32).to_bits().into()),
            (Kind::Float64, _) => real(value).map(f64::to_bits),
            _ => integer(value),
        };
        Self::packed(values.iter().map(word), element.bytes())
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Shared(bytes) => bytes,
            Self::Own(bytes, length) => &bytes[..*length],
        }
    }

    /// Only our own may be written through it.
    pub fn address(&mut self) -> u64 {
        match self {
            Self::Shared(bytes) => bytes.as_ptr() as u64,
            Self::Own(bytes, _) => bytes.as_mut_ptr() as u64,
        }
    }

    /// Unsigned.
    pub fn words(&self, width: usize) -> impl ExactSizeIterator<Item = u64> {
        self.bytes().chunks_exact(width).map(|bytes| bytes.iter().rev().fold(0, |word, &b| word << 8 | u64::from(b)))
    }
}
