use std::borrow::Cow;
use std::sync::Arc;

use crate::codec::cell::Scalar;
use crate::codec::column::{ColumnReader, ColumnWriter, Encoding};
use crate::codec::value::{decode_list, visit_list};
use crate::error::Decoded;
use crate::job::ValueShift;
use crate::{ValueWriter, WordKind};

/// An argument, result or attribute.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float32(f32),
    Float64(f64),
    /// An address or an opaque handle.
    Pointer(u64),
    /// An enumeration's id and a value in it.
    Enum(u32, i64),
    Bitmask(u32, u64),
    /// The id of a row in `blobs`.
    Blob(u64),
    /// As the program gave it, which need not be UTF-8.
    Text(Vec<u8>),
    WideText(Vec<u32>),
    Bytes(Vec<u8>),
    Array(Vec<Value>),
    /// Members, each named by a row in `strings`.
    Struct(Vec<(u32, Value)>),
    /// One value in two forms: for people, then for machines.
    Described(Box<[Value; 2]>),
    /// The beginning of a value that was too long to keep.
    Truncated(Box<Value>),
    /// An argument that the source did not record, or a kind that only a later release knows.
    Unknown,
}

impl Value {
    /// Reads a flat word. Signed words are sign-extended to 64 bits.
    pub fn from_word(word: u64, kind: WordKind, enumeration: Option<u32>) -> Self {
        match (kind, enumeration) {
            (WordKind::BOOL, _) if word <= 1 => Self::Bool(word == 1),
            (WordKind::ENUM, Some(set)) => Self::Enum(set, word as i64),
            (WordKind::BITMASK, Some(set)) => Self::Bitmask(set, word),
            (WordKind::INT | WordKind::ENUM, _) => Self::Int(word as i64),
            (WordKind::UINT | WordKind::BITMASK | WordKind::BOOL, _) => Self::Uint(word),
            (WordKind::FLOAT32, _) => Self::Float32(f32::from_bits(word as u32)),
            (WordKind::FLOAT64, _) => Self::Float64(f64::from_bits(word)),
            (WordKind::POINTER, _) if word == 0 => Self::Null,
            (WordKind::POINTER, _) => Self::Pointer(word),
            _ => Self::Unknown,
        }
    }
}

/// Values named by rows in `strings`. They stay encoded, because most readers never look.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "Vec<u8>", into = "Vec<u8>")]
pub struct Attributes {
    bytes: Arc<[u8]>,
    /// Still to be applied to them.
    pub(crate) shift: Option<ValueShift>,
}

impl Attributes {
    /// The names and values, or `None` if they break the format's rules.
    pub fn decode(&self) -> Option<Vec<(u32, Value)>> {
        let mut list = decode_list(&self.bytes, &[]).ok()?;
        self.shift.into_iter().for_each(|shift| shift.list(&mut list));
        Some(list)
    }

    /// The unsigned numbers and pointers with their names, as far as they can be read. It does not allocate for those.
    #[inline]
    pub fn each_number(&self, mut visit: impl FnMut(u32, u64)) {
        _ = visit_list(&self.bytes, |name, value| {
            if let Value::Pointer(number) | Value::Uint(number) = value {
                visit(name.wrapping_add(self.shift.map_or(0, |shift| shift.strings)), number);
            }
        });
    }

    /// As they are stored. With [`Self::from_encoded`], this lets a row wait outside memory.
    pub fn encoded(&self) -> Cow<'_, [u8]> {
        if self.shift.is_none() {
            return Cow::Borrowed(&self.bytes);
        }
        let mut shifted = ValueWriter::default();
        self.decode().into_iter().flatten().for_each(|(name, value)| shifted.key(name).value(&value));
        shifted.as_bytes().to_vec().into()
    }

    pub fn from_encoded(bytes: &[u8]) -> Self {
        Self { bytes: bytes.into(), shift: None }
    }
}

impl ValueWriter {
    /// `None` if the list is empty.
    pub fn attributes(&self) -> Option<Attributes> {
        (!self.as_bytes().is_empty()).then(|| self.into())
    }
}

impl From<&ValueWriter> for Attributes {
    fn from(list: &ValueWriter) -> Self {
        Self { bytes: list.as_bytes().into(), shift: None }
    }
}

impl TryFrom<Vec<u8>> for Attributes {
    type Error = &'static str;

    fn try_from(bytes: Vec<u8>) -> Result<Self, Self::Error> {
        let attributes = Self::from_encoded(&bytes);
        attributes.decode().map(|_| attributes).ok_or("the attributes break the format's rules")
    }
}

impl From<Attributes> for Vec<u8> {
    fn from(attributes: Attributes) -> Self {
        attributes.encoded().into()
    }
}

impl Scalar for Attributes {
    fn write(&self, column: &mut ColumnWriter, _: Encoding) {
        column.put_bytes(&self.encoded());
    }

    fn read(column: &mut ColumnReader) -> Decoded<Self> {
        column.shared_bytes().map(|bytes| Self { bytes, shift: None })
    }

    fn heap_bytes(&self) -> usize {
        self.bytes.len()
    }
}
