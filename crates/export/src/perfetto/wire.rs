//! Protobuf's encoding, written straight into one buffer. Libraries build each message first, and size it in a second
//! pass, which costs more than the rest of the export.

use super::schema::{PACKET, annotation, event, interned, packet};
use crate::values::{Fields, Nest, Plain};

const VARINT: u32 = 0;
const FIXED_64: u32 = 1;
const SIZED: u32 = 2;

pub struct Wire {
    pub bytes: Vec<u8>,
    /// The field that the next annotation goes into.
    annotations: u32,
}

impl Wire {
    pub fn new() -> Self {
        Self { bytes: Vec::new(), annotations: event::ANNOTATIONS }
    }

    #[inline(always)]
    fn varint(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
        self
    }

    #[inline(always)]
    fn tag(&mut self, field: u32, kind: u32) -> &mut Self {
        self.varint((field << 3 | kind).into())
    }

    #[inline(always)]
    pub fn uint(&mut self, field: u32, value: impl Into<u64>) -> &mut Self {
        self.tag(field, VARINT).varint(value.into())
    }

    #[inline(always)]
    pub fn fixed(&mut self, field: u32, bits: u64) -> &mut Self {
        self.tag(field, FIXED_64).bytes.extend_from_slice(&bits.to_le_bytes());
        self
    }

    /// Perfetto ends a string at a NUL, so those are spelled out.
    #[inline(always)]
    pub fn string(&mut self, field: u32, text: &str) -> &mut Self {
        let text = crate::labels::without_nul(text);
        self.tag(field, SIZED).varint(text.len() as u64).bytes.extend_from_slice(text.as_bytes());
        self
    }

    #[inline(always)]
    pub fn message<T>(&mut self, field: u32, content: impl FnOnce(&mut Self) -> T) -> &mut Self {
        // Most are short enough for a one-byte length.
        self.tag(field, SIZED).bytes.push(0);
        let start = self.bytes.len();
        content(self);
        match self.bytes.len() - start {
            length @ ..0x80 => self.bytes[start - 1] = length as u8,
            length => self.lengthen(start, length),
        }
        self
    }

    fn lengthen(&mut self, start: usize, length: usize) {
        self.varint(length as u64);
        let (mut prefix, size) = ([0; 10], self.bytes.len() - start - length);
        prefix[..size].copy_from_slice(&self.bytes[start + length..]);
        self.bytes.pop();
        self.bytes.copy_within(start..start + length, start + size - 1);
        self.bytes[start - 1..][..size].copy_from_slice(&prefix[..size]);
    }

    /// All are of one sequence, which holds the interned names.
    #[inline(always)]
    pub fn packet(&mut self, flags: u64, content: impl FnOnce(&mut Self)) {
        self.message(PACKET, |out| content(out.uint(packet::SEQUENCE_ID, 1u32).uint(packet::SEQUENCE_FLAGS, flags)));
    }

    /// Perfetto's times are signed.
    #[inline(always)]
    pub fn packet_at(&mut self, time: u64, field: u32, content: impl FnOnce(&mut Self)) {
        let time = time.min(i64::MAX as u64);
        self.packet(packet::NEEDS_STATE, |out| _ = out.uint(packet::TIMESTAMP, time).message(field, content));
    }

    pub fn intern(&mut self, field: u32, iid: u64, content: impl FnOnce(&mut Self)) {
        self.packet(packet::NEEDS_STATE, |out| {
            out.message(packet::INTERNED_DATA, |out| {
                _ = out.message(field, |out| content(out.uint(interned::IID, iid)))
            });
        });
    }

    #[inline(always)]
    fn annotation(&mut self, key: &str, content: impl FnOnce(&mut Self)) {
        self.message(self.annotations, |out| {
            if out.annotations != annotation::ARRAY_VALUES {
                out.string(annotation::NAME, key);
            }
            content(out);
        });
    }
}

impl Fields for Wire {
    #[inline(always)]
    fn bytes(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    #[inline(always)]
    fn put(&mut self, key: &str, value: Plain) {
        self.annotation(key, |out| {
            match value {
                Plain::Null => out.string(annotation::STRING, "NULL"),
                Plain::Bool(value) => out.uint(annotation::BOOL, value),
                Plain::Int(value) => out.uint(annotation::INT, value as u64),
                Plain::Uint(value) => out.uint(annotation::UINT, value),
                Plain::Real(value) => out.fixed(annotation::DOUBLE, value.to_bits()),
                Plain::Pointer(address) => out.uint(annotation::POINTER, address),
                Plain::Text(text) => out.string(annotation::STRING, text),
            };
        });
    }

    #[inline(always)]
    fn nest(&mut self, key: &str, nest: Nest, content: impl FnOnce(&mut Self)) {
        self.annotation(key, |out| {
            let inner = if nest == Nest::Array { annotation::ARRAY_VALUES } else { annotation::DICT_ENTRIES };
            let outer = std::mem::replace(&mut out.annotations, inner);
            content(out);
            out.annotations = outer;
        });
    }
}
