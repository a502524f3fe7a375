//! Writes JSON straight into a buffer. Going through `serde` takes several times as long for small events.

use crate::values::{Fields, Nest, Plain};

#[derive(Default)]
pub struct Json {
    pub bytes: Vec<u8>,
    in_array: bool,
}

impl Json {
    #[inline(always)]
    pub fn raw(&mut self, text: &str) -> &mut Self {
        self.bytes.extend_from_slice(text.as_bytes());
        self
    }

    #[inline]
    pub fn integer(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.raw(itoa::Buffer::new().format(value))
    }

    /// As an exact decimal.
    #[inline]
    pub fn microseconds(&mut self, ns: u64) -> &mut Self {
        let digit = |place: u64| b'0' + (ns % 1000 / place % 10) as u8;
        self.integer(ns / 1000).bytes.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
        self
    }

    #[inline(always)]
    pub fn string(&mut self, text: &str) -> &mut Self {
        // Without an early exit, so that many bytes are checked at once.
        if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
            _ = serde_json::to_writer(&mut self.bytes, text);
            return self;
        }
        self.raw("\"").raw(text).raw("\"")
    }

    /// An object of what `content` puts.
    #[inline(always)]
    pub fn object(&mut self, content: impl FnOnce(&mut Self)) -> &mut Self {
        self.bracket(Nest::Object, content)
    }

    /// Each entry ends in a comma, and the last is taken back.
    #[inline(always)]
    fn bracket(&mut self, nest: Nest, content: impl FnOnce(&mut Self)) -> &mut Self {
        let [open, close] = if nest == Nest::Array { ["[", "]"] } else { ["{", "}"] };
        let outer = std::mem::replace(&mut self.in_array, nest == Nest::Array);
        content(self.raw(open));
        self.in_array = outer;
        self.bytes.pop_if(|last| *last == b',');
        self.raw(close)
    }

    #[inline(always)]
    fn key(&mut self, key: &str) -> &mut Self {
        if self.in_array { self } else { self.string(key).raw(":") }
    }

    fn real(&mut self, value: f64) -> &mut Self {
        if !value.is_finite() {
            return self.string(&value.to_string());
        }
        _ = serde_json::to_writer(&mut self.bytes, &value);
        self
    }

    fn pointer(&mut self, address: u64) -> &mut Self {
        let digits: [u8; 16] = std::array::from_fn(|at| b"0123456789abcdef"[(address >> (60 - 4 * at)) as usize & 15]);
        self.raw("\"0x").bytes.extend_from_slice(&digits[(address | 1).leading_zeros() as usize / 4..]);
        self.raw("\"")
    }
}

impl Fields for Json {
    #[inline(always)]
    fn bytes(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    #[inline(always)]
    fn put(&mut self, key: &str, value: Plain) {
        let out = self.key(key);
        match value {
            Plain::Null => out.raw("null"),
            Plain::Bool(value) => out.raw(if value { "true" } else { "false" }),
            Plain::Int(value) => out.integer(value),
            // Perfetto's numbers are signed.
            Plain::Uint(value) if value > i64::MAX as u64 => out.raw("\"").integer(value).raw("\""),
            Plain::Uint(value) => out.integer(value),
            Plain::Real(value) => out.real(value),
            Plain::Pointer(address) => out.pointer(address),
            Plain::Text(text) => out.string(text),
        };
        out.raw(",");
    }

    #[inline(always)]
    fn nest(&mut self, key: &str, nest: Nest, content: impl FnOnce(&mut Self)) {
        self.key(key).bracket(nest, content).raw(",");
    }
}
