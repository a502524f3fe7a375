//! Copies a value from the trace's encoding to ours.

use gpuscope_trace::{Value, ValueWriter};

use super::blobs::BlobStore;
use super::input::{Input, Parsed, Stop};
use super::signatures::{Signatures, signed};
use super::wire::{WHOLE_ENUMERATIONS, tag};
use super::word::Scalar;
use crate::{Output, limits};

/// A longer blob gets a row of its own.
const INLINE_BYTES: u64 = 256;
/// The limits of a recording.
const MAX_DEPTH: u32 = 32;
pub const MAX_ELEMENTS: u32 = (1 << 22) - 128;
const MAX_CALL_BYTES: usize = 2 * limits::ITEM_BYTES;

pub struct Parser<'w, 'f> {
    pub input: Input,
    pub writer: &'w mut Output<'f>,
    pub signatures: Signatures,
    pub version: u64,
    pub blobs: BlobStore,
    /// Of the call that is being read.
    pub elements: u32,
    pub scratch: Vec<u8>,
}

impl Parser<'_, '_> {
    /// `None`, with nothing read, if the tag is of another kind.
    #[inline]
    pub fn scalar(&mut self, tag: u8) -> Parsed<Option<Scalar>> {
        let Self { input, signatures, writer, .. } = self;
        Ok(Some(match tag {
            tag::NULL => Scalar::Null,
            tag::FALSE | tag::TRUE => Scalar::Bool(tag == tag::TRUE),
            tag::NEGATIVE => Scalar::Negative((input.uint()? as i64).wrapping_neg()),
            tag::UINT => Scalar::Uint(input.uint()?),
            tag::FLOAT32 => Scalar::Float32(f32::from_le_bytes(input.array()?)),
            tag::FLOAT64 => Scalar::Float64(f64::from_le_bytes(input.array()?)),
            tag::POINTER => Scalar::Pointer(input.uint()?),
            tag::BITMASK => Scalar::Bitmask(signatures.bitmask(input, writer)?, input.uint()?),
            tag::ENUM if self.version >= WHOLE_ENUMERATIONS => {
                Scalar::Enum(signatures.enumeration(input, None, writer)?, signed(input)?)
            }
            tag::ENUM => {
                let set = signatures.enumeration(input, Some(1), writer)?;
                Scalar::Enum(set, signatures.first_values[set as usize])
            }
            _ => return Ok(None),
        }))
    }

    /// After an error, `out` ends in part of a value.
    pub fn compound(&mut self, tag: u8, out: &mut ValueWriter, depth: u32) -> Parsed<()> {
        if depth >= MAX_DEPTH {
            return Err(Stop::damage(format!("a value is nested past the limit of {MAX_DEPTH} levels")));
        }
        let mut read = Ok(());
        match tag {
            tag::STRING => out.text(&self.input.string()?),
            tag::WIDE_STRING => {
                let length = self.input.uint()?;
                let unit = |_| self.count(out).and_then(|()| Ok(self.input.uint()? as u32));
                let units = (0..length).map(unit).collect::<Parsed<_>>()?;
                out.value(&Value::WideText(units));
            }
            tag::BLOB => match self.input.uint()? {
                length @ ..=INLINE_BYTES => {
                    self.scratch.clear();
                    self.input.bytes(length as usize, &mut self.scratch)?;
                    out.bytes(&self.scratch);
                }
                length => out.value(&Value::Blob(self.blobs.read(&mut self.input, length, self.writer)?)),
            },
            tag::ARRAY => {
                let length = self.input.uint()?;
                if self.floats(length, out).is_none() {
                    out.array(|out| read = (0..length).try_for_each(|_| self.element(out, depth)));
                }
            }
            tag::STRUCT => {
                let mut names = self.signatures.structure(&mut self.input, self.writer)?;
                out.structure(|out| read = names.try_for_each(|name| self.element(out.key(name), depth)));
            }
            tag::DESCRIBED => out.described(|out| read = (0..2).try_for_each(|_| self.element(out, depth))),
            _ => return Err(Stop::damage(format!("a value is of the unknown kind {tag}"))),
        }
        read
    }

    /// The quick way for vectors and matrices. `None`, with nothing read, for any other array.
    fn floats(&mut self, length: u64, out: &mut ValueWriter) -> Option<()> {
        let mut room = [[0; 4]; 16];
        let floats = room.get_mut(..usize::try_from(length).ok()?)?;
        let tagged = self.input.rest().as_chunks().0.get(..floats.len())?;
        for (float, &[tag, ref bytes @ ..]) in floats.iter_mut().zip::<&[[u8; 5]]>(tagged) {
            *float = (tag == tag::FLOAT32).then_some(*bytes)?;
        }
        self.elements = Some(self.elements + length as u32).filter(|&elements| elements <= MAX_ELEMENTS)?;
        self.input.skip(size_of_val(tagged));
        out.floats(floats);
        Some(())
    }

    fn element(&mut self, out: &mut ValueWriter, depth: u32) -> Parsed<()> {
        self.count(out)?;
        let tag = self.input.byte()?;
        match self.scalar(tag)? {
            Some(scalar) => out.value(&scalar.value()),
            None => self.compound(tag, out, depth + 1)?,
        }
        Ok(())
    }

    /// To be asked before each value.
    #[inline]
    pub fn count(&mut self, out: &ValueWriter) -> Parsed<()> {
        self.elements += 1;
        if self.elements > MAX_ELEMENTS || out.as_bytes().len() > MAX_CALL_BYTES {
            let mib = MAX_CALL_BYTES >> 20;
            return Err(Stop::damage(format!(
                "a call is past the limit of 4 million values or {mib} MiB, blobs aside"
            )));
        }
        Ok(())
    }
}
