//! How each type of field is stored in a column.

use super::column::{ColumnReader, ColumnWriter, Encoding};
use super::varint;
use crate::error::{Decoded, Malformed};

/// A value that is never null.
pub trait Scalar: Sized + 'static {
    fn write(&self, column: &mut ColumnWriter, encoding: Encoding);
    fn read(column: &mut ColumnReader) -> Decoded<Self>;

    fn field(&self) -> Field {
        Field::Bytes
    }

    fn heap_bytes(&self) -> usize {
        0
    }
}

/// A cell, as far as a [`super::batch::Batch`] can hold it.
#[derive(Clone, Copy)]
pub enum Field {
    Null,
    Integer(u64),
    Bytes,
}

/// A field of a row: a [`Scalar`], which the block must have, or an `Option` of one.
pub trait Cell: Sized + 'static {
    fn put(&self, column: &mut ColumnWriter, encoding: Encoding, row: u32);
    fn field(&self) -> Field;
    fn take(column: &mut ColumnReader) -> Decoded<Self>;
    fn heap_bytes(&self) -> usize;
}

impl<T: Scalar> Cell for T {
    #[inline(always)]
    fn put(&self, column: &mut ColumnWriter, encoding: Encoding, _row: u32) {
        self.write(column, encoding);
    }

    #[inline(always)]
    fn field(&self) -> Field {
        Scalar::field(self)
    }

    #[inline(always)]
    fn take(column: &mut ColumnReader) -> Decoded<Self> {
        if column.advance()? { T::read(column) } else { Err(Malformed) }
    }

    fn heap_bytes(&self) -> usize {
        Scalar::heap_bytes(self)
    }
}

impl<T: Scalar> Cell for Option<T> {
    #[inline(always)]
    fn put(&self, column: &mut ColumnWriter, encoding: Encoding, row: u32) {
        match self {
            Some(value) => value.write(column, encoding),
            None => column.put_nulls(row..row + 1),
        }
    }

    #[inline(always)]
    fn field(&self) -> Field {
        self.as_ref().map_or(Field::Null, Scalar::field)
    }

    #[inline(always)]
    fn take(column: &mut ColumnReader) -> Decoded<Self> {
        if column.advance()? { T::read(column).map(Some) } else { Ok(None) }
    }

    fn heap_bytes(&self) -> usize {
        self.as_ref().map_or(0, Scalar::heap_bytes)
    }
}

/// Implements [`Scalar`] for a type that converts to and from one 64-bit integer.
macro_rules! integer_scalar {
    ($type:ty, $to_integer:expr, $from_integer:expr) => {
        impl $crate::codec::cell::Scalar for $type {
            #[inline(always)]
            fn write(&self, column: &mut $crate::codec::column::ColumnWriter, as_: $crate::codec::column::Encoding) {
                let to_integer: fn($type) -> u64 = $to_integer;
                column.put_integers(as_, [to_integer(*self)].into_iter(), 1);
            }

            #[inline(always)]
            fn field(&self) -> $crate::codec::cell::Field {
                let to_integer: fn($type) -> u64 = $to_integer;
                $crate::codec::cell::Field::Integer(to_integer(*self))
            }

            #[inline(always)]
            fn read(column: &mut $crate::codec::column::ColumnReader) -> $crate::error::Decoded<Self> {
                let from_integer: fn(u64) -> Option<$type> = $from_integer;
                from_integer(column.integer()?).ok_or($crate::error::Malformed)
            }
        }
    };
}
pub(crate) use integer_scalar;

integer_scalar!(u64, |value| value, Some);
integer_scalar!(u32, u64::from, |integer| integer.try_into().ok());
integer_scalar!(i64, |value| value as u64, |integer| Some(integer as i64));
integer_scalar!(f64, f64::to_bits, |integer| Some(f64::from_bits(integer)));

impl Scalar for Vec<u8> {
    fn write(&self, column: &mut ColumnWriter, _: Encoding) {
        column.put_bytes(self);
    }

    fn read(column: &mut ColumnReader) -> Decoded<Self> {
        column.bytes().map(<[u8]>::to_vec)
    }

    fn heap_bytes(&self) -> usize {
        self.len()
    }
}

impl Scalar for String {
    fn write(&self, column: &mut ColumnWriter, _: Encoding) {
        column.put_bytes(self.as_bytes());
    }

    fn read(column: &mut ColumnReader) -> Decoded<Self> {
        Ok(String::from_utf8_lossy(column.bytes()?).into_owned())
    }

    fn heap_bytes(&self) -> usize {
        self.len()
    }
}

impl Scalar for Vec<String> {
    fn write(&self, column: &mut ColumnWriter, _: Encoding) {
        let mut list = Vec::new();
        for text in self {
            varint::put_bytes(&mut list, text.as_bytes());
        }
        column.put_bytes(&list);
    }

    fn read(column: &mut ColumnReader) -> Decoded<Self> {
        let mut list = column.bytes()?;
        let mut texts = Vec::new();
        while !list.is_empty() {
            if texts.len() == super::value::MAX_ELEMENTS {
                return Err(Malformed);
            }
            texts.push(String::from_utf8_lossy(varint::take_bytes(&mut list)?).into_owned());
        }
        Ok(texts)
    }

    fn heap_bytes(&self) -> usize {
        self.iter().map(|text| size_of::<String>() + text.len()).sum()
    }
}
