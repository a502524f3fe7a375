//! The tagged encoding of [`Value`]s.

use super::varint::{self, unzigzag, zigzag};
use crate::Value;
use crate::error::{Decoded, Malformed};

const MAX_DEPTH: u32 = 32;
pub const MAX_ELEMENTS: usize = 1 << 22;

mod tag {
    pub const NULL: u8 = 0;
    pub const BOOL: u8 = 1;
    pub const INT: u8 = 2;
    pub const UINT: u8 = 3;
    pub const FLOAT32: u8 = 4;
    pub const FLOAT64: u8 = 5;
    pub const POINTER: u8 = 6;
    pub const ENUM: u8 = 7;
    pub const BITMASK: u8 = 8;
    pub const BLOB: u8 = 9;
    /// Only directly in a call's list. The bytes are the low ones of the word at that position.
    pub const BYTES_IN_WORD: u8 = 10;
    // From here on a tag is followed by a byte length, so that a reader can skip one it does not know.
    pub const TEXT: u8 = 16;
    pub const WIDE_TEXT: u8 = 17;
    pub const BYTES: u8 = 18;
    pub const ARRAY: u8 = 19;
    pub const STRUCT: u8 = 20;
    pub const DESCRIBED: u8 = 21;
    pub const TRUNCATED: u8 = 22;
    pub const ABSENT: u8 = 23;
}

/// Says that the word at `position` holds an input's 1 to 8 bytes, not their address. There they are coded as
/// differences, and the entry in the list of values is the same in every call.
#[derive(Debug, Clone, Copy)]
pub struct BytesInWord {
    pub position: u8,
    pub length: u8,
}

impl BytesInWord {
    #[inline(always)]
    pub(crate) fn entry(self) -> [u8; 3] {
        debug_assert!(self.position < 64 && (1..=8).contains(&self.length));
        [self.position << 1, tag::BYTES_IN_WORD, self.length]
    }
}

/// Builds a list of keyed values, a call's or a row's attributes, without allocating for the common kinds.
#[derive(Debug, Default)]
pub struct ValueWriter(Vec<u8>);

impl ValueWriter {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Starts an entry of a list or a member of a struct. One value must follow.
    #[inline]
    pub fn key(&mut self, key: u32) -> &mut Self {
        varint::put(&mut self.0, key.into());
        self
    }

    /// Starts the entry for a call's parameter, or for its result at the position after the last.
    #[inline]
    pub fn argument(&mut self, position: u32, after_call: bool) -> &mut Self {
        self.key(position << 1 | u32::from(after_call))
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.0.push(tag::BYTES);
        varint::put_bytes(&mut self.0, bytes);
    }

    pub fn text(&mut self, text: &[u8]) {
        self.0.push(tag::TEXT);
        varint::put_bytes(&mut self.0, text);
    }

    pub fn array(&mut self, elements: impl FnOnce(&mut Self)) {
        self.nested(tag::ARRAY, elements);
    }

    /// An array of little-endian floats. A frame has thousands of matrices, so each element takes one store.
    pub fn floats(&mut self, floats: &[[u8; 4]]) {
        self.array(|out| {
            for bits in floats.iter().map(|&float| u64::from(u32::from_le_bytes(float))) {
                let groups = (0..5).fold(0, |groups, group| groups | (bits >> (7 * group) & 0x7f) << (8 * group));
                let continued = (bits | 1).ilog2() as usize / 7;
                let varint = groups | 0x8080_8080 & ((1 << (8 * continued)) - 1);
                let end = out.0.len() + continued + 2;
                out.0.extend_from_slice(&(varint << 8 | u64::from(tag::FLOAT32)).to_le_bytes());
                out.0.truncate(end);
            }
        });
    }

    /// `members` writes a key and a value for each.
    pub fn structure(&mut self, members: impl FnOnce(&mut Self)) {
        self.nested(tag::STRUCT, members);
    }

    /// `forms` writes two values: for people, then for machines.
    pub fn described(&mut self, forms: impl FnOnce(&mut Self)) {
        self.nested(tag::DESCRIBED, forms);
    }

    /// Takes back what was written since the list had this many bytes.
    pub fn truncate(&mut self, bytes: usize) {
        self.0.truncate(bytes);
    }

    /// Marks the one value that `start` writes as the beginning of something longer.
    pub fn truncated(&mut self, start: impl FnOnce(&mut Self)) {
        self.nested(tag::TRUNCATED, start);
    }

    #[inline]
    pub fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.0.push(tag::NULL),
            Value::Unknown => self.nested(tag::ABSENT, |_| {}),
            Value::Bool(value) => self.integers(tag::BOOL, &[u64::from(*value)]),
            Value::Int(value) => self.integers(tag::INT, &[zigzag(*value as u64)]),
            Value::Uint(value) => self.integers(tag::UINT, &[*value]),
            Value::Float32(value) => self.integers(tag::FLOAT32, &[value.to_bits().into()]),
            Value::Float64(value) => self.integers(tag::FLOAT64, &[value.to_bits()]),
            Value::Pointer(address) => self.integers(tag::POINTER, &[*address]),
            Value::Enum(set, value) => self.integers(tag::ENUM, &[(*set).into(), zigzag(*value as u64)]),
            Value::Bitmask(set, bits) => self.integers(tag::BITMASK, &[(*set).into(), *bits]),
            Value::Blob(id) => self.integers(tag::BLOB, &[*id]),
            Value::Text(text) => self.text(text),
            Value::Bytes(bytes) => self.bytes(bytes),
            Value::WideText(units) => {
                self.nested(tag::WIDE_TEXT, |out| units.iter().for_each(|&unit| varint::put(&mut out.0, unit.into())));
            }
            Value::Array(elements) => self.array(|out| elements.iter().for_each(|element| out.value(element))),
            Value::Struct(members) => {
                self.nested(tag::STRUCT, |out| members.iter().for_each(|(name, value)| out.key(*name).value(value)));
            }
            Value::Described(pair) => self.nested(tag::DESCRIBED, |out| pair.iter().for_each(|half| out.value(half))),
            Value::Truncated(start) => self.truncated(|out| out.value(start)),
        }
    }

    #[inline]
    fn integers(&mut self, tag: u8, integers: &[u64]) {
        self.0.push(tag);
        integers.iter().for_each(|&integer| varint::put(&mut self.0, integer));
    }

    fn nested(&mut self, tag: u8, content: impl FnOnce(&mut Self)) {
        // Most contents are short enough for a one-byte length, which needs no moving afterwards.
        self.0.extend([tag, 0]);
        let start = self.0.len();
        content(self);
        let length = self.0.len() - start;
        if length < 0x80 {
            self.0[start - 1] = length as u8;
        } else {
            let mut prefix = Vec::new();
            varint::put(&mut prefix, length as u64);
            self.0.splice(start - 1..start, prefix);
        }
    }
}

/// `words` are those of the call that the list belongs to, if it does.
pub fn decode_list(input: &[u8], words: &[u64]) -> Decoded<Vec<(u32, Value)>> {
    let mut parser = Parser { elements_left: MAX_ELEMENTS };
    repeat(input, |input| {
        let key: u32 = varint::take_as(input)?;
        let &[tag::BYTES_IN_WORD, length, ref rest @ ..] = *input else { return Ok((key, parser.value(input, 0)?)) };
        *input = rest;
        parser.count_element()?;
        let word = words.get(key as usize >> 1).ok_or(Malformed)?.to_le_bytes();
        Ok((key, Value::Bytes(word.get(..length.into()).ok_or(Malformed)?.into())))
    })
}

/// For a list that belongs to no call.
#[inline]
pub fn visit_list(mut input: &[u8], mut visit: impl FnMut(u32, Value)) -> Decoded<()> {
    let mut parser = Parser { elements_left: MAX_ELEMENTS };
    while !input.is_empty() {
        visit(varint::take_as(&mut input)?, parser.value(&mut input, 0)?);
    }
    Ok(())
}

struct Parser {
    elements_left: usize,
}

impl Parser {
    fn list(&mut self, input: &[u8], depth: u32) -> Decoded<Vec<(u32, Value)>> {
        repeat(input, |input| Ok((varint::take_as(input)?, self.value(input, depth)?)))
    }

    fn count_element(&mut self) -> Decoded<()> {
        self.elements_left = self.elements_left.checked_sub(1).ok_or(Malformed)?;
        Ok(())
    }

    fn value(&mut self, input: &mut &[u8], depth: u32) -> Decoded<Value> {
        self.count_element()?;
        Ok(match *input.split_off_first().ok_or(Malformed)? {
            tag::NULL => Value::Null,
            tag::BOOL => Value::Bool(varint::take(input)? != 0),
            tag::INT => Value::Int(unzigzag(varint::take(input)?) as i64),
            tag::UINT => Value::Uint(varint::take(input)?),
            tag::FLOAT32 => Value::Float32(f32::from_bits(varint::take_as(input)?)),
            tag::FLOAT64 => Value::Float64(f64::from_bits(varint::take(input)?)),
            tag::POINTER => Value::Pointer(varint::take(input)?),
            tag::ENUM => Value::Enum(varint::take_as(input)?, unzigzag(varint::take(input)?) as i64),
            tag::BITMASK => Value::Bitmask(varint::take_as(input)?, varint::take(input)?),
            tag::BLOB => Value::Blob(varint::take(input)?),
            tag @ tag::TEXT.. if depth < MAX_DEPTH => self.sized(tag, varint::take_bytes(input)?, depth + 1)?,
            _ => return Err(Malformed),
        })
    }

    fn sized(&mut self, tag: u8, mut content: &[u8], depth: u32) -> Decoded<Value> {
        Ok(match tag {
            tag::TEXT => Value::Text(content.to_vec()),
            tag::BYTES => Value::Bytes(content.to_vec()),
            tag::WIDE_TEXT => Value::WideText(repeat(content, varint::take_as)?),
            tag::ARRAY => Value::Array(repeat(content, |input| self.value(input, depth))?),
            tag::STRUCT => Value::Struct(self.list(content, depth)?),
            tag::DESCRIBED => {
                Value::Described(Box::new([self.value(&mut content, depth)?, self.value(&mut content, depth)?]))
            }
            tag::TRUNCATED => Value::Truncated(Box::new(self.value(&mut content, depth)?)),
            _ => Value::Unknown,
        })
    }
}

fn repeat<T>(mut input: &[u8], mut item: impl FnMut(&mut &[u8]) -> Decoded<T>) -> Decoded<Vec<T>> {
    let mut items = Vec::new();
    while !input.is_empty() {
        items.push(item(&mut input)?);
    }
    Ok(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_kind_of_value_is_skipped() {
        let list = [1, 99, 2, 0xaa, 0xbb, 2, tag::UINT, 7];
        assert_eq!(decode_list(&list, &[]), Ok(vec![(1, Value::Unknown), (2, Value::Uint(7))]));
    }

    #[test]
    fn short_bytes_are_read_from_their_word() {
        let entry = BytesInWord { position: 1, length: 3 }.entry();
        assert_eq!(decode_list(&entry, &[9, 0x0403_0201]), Ok(vec![(2, Value::Bytes(vec![1, 2, 3]))]));
        assert_eq!(decode_list(&entry, &[9]), Err(Malformed));
    }

    #[test]
    fn nesting_past_the_limit_is_refused() {
        let nested = |depth| {
            let mut out = ValueWriter::default();
            out.key(0).value(&(0..depth).fold(Value::Null, |inner, _| Value::Array(vec![inner])));
            decode_list(out.as_bytes(), &[])
        };
        assert!(nested(MAX_DEPTH).is_ok());
        assert_eq!(nested(MAX_DEPTH + 1), Err(Malformed));
    }

    #[test]
    fn floats_are_written_as_they_would_be_one_by_one() {
        let all = Vec::from_iter((0..32).flat_map(|bit| [1u32 << bit, (1 << bit) - 1, u32::MAX << bit]));
        let (mut quick, mut plain) = (ValueWriter::default(), ValueWriter::default());
        quick.floats(&Vec::from_iter(all.iter().map(|bits| bits.to_le_bytes())));
        plain.value(&Value::Array(all.iter().map(|&bits| Value::Float32(f32::from_bits(bits))).collect()));
        assert_eq!(quick.0, plain.0);
    }
}
