//! How each type of field is stored in a column.

use super::column::{ColumnReader, ColumnWriter, Encoding};
use super::varint;
use crate::error::{Decoded, Malformed};

/// A value that is never null.
pub trait Scalar: Sized + 'static {
    /// Writes `at_most` this many values.
    fn write<'a>(values: impl Iterator<Item = &'a Self>, at_most: usize, column: &mut ColumnWriter, as_: Encoding);
    fn read(column: &mut ColumnReader) -> Decoded<Self>;
}

/// A field of a row: a [`Scalar`], which the block must have, or an `Option` of one.
pub trait Cell: Sized + 'static {
    /// Writes this field of `rows`, of which the first is the block's `first_row`.
    fn put<R>(rows: &[R], field: impl Fn(&R) -> &Self, column: &mut ColumnWriter, as_: Encoding, first_row: u32);
    fn take(column: &mut ColumnReader) -> Decoded<Self>;
}

impl<T: Scalar> Cell for T {
    #[inline(always)]
    fn put<R>(rows: &[R], field: impl Fn(&R) -> &Self, column: &mut ColumnWriter, as_: Encoding, _: u32) {
        T::write(rows.iter().map(field), rows.len(), column, as_);
    }

    #[inline(always)]
    fn take(column: &mut ColumnReader) -> Decoded<Self> {
        if column.advance()? { T::read(column) } else { Err(Malformed) }
    }
}

impl<T: Scalar> Cell for Option<T> {
    #[inline(always)]
    fn put<R>(rows: &[R], field: impl Fn(&R) -> &Self, column: &mut ColumnWriter, as_: Encoding, first_row: u32) {
        let mut present = 0;
        T::write(rows.iter().filter_map(|row| field(row).as_ref()).inspect(|_| present += 1), rows.len(), column, as_);
        if present == 0 {
            column.put_nulls(first_row..first_row + rows.len() as u32);
        } else if present < rows.len() {
            let nulls = rows.iter().zip(first_row..).filter(|(row, _)| field(row).is_none());
            nulls.for_each(|(_, row)| column.put_nulls(row..row + 1));
        }
    }

    #[inline(always)]
    fn take(column: &mut ColumnReader) -> Decoded<Self> {
        if column.advance()? { T::read(column).map(Some) } else { Ok(None) }
    }
}

/// Implements [`Scalar`] for a type that converts to and from one 64-bit integer.
macro_rules! integer_scalar {
    ($type:ty, $to_integer:expr, $from_integer:expr) => {
        impl $crate::codec::cell::Scalar for $type {
            #[inline(always)]
            fn write<'a>(
                values: impl Iterator<Item = &'a Self>,
                at_most: usize,
                column: &mut $crate::codec::column::ColumnWriter,
                as_: $crate::codec::column::Encoding,
            ) {
                let to_integer: fn($type) -> u64 = $to_integer;
                column.put_integers(as_, values.map(|value| to_integer(*value)), at_most);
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
    fn write<'a>(values: impl Iterator<Item = &'a Self>, _: usize, column: &mut ColumnWriter, _: Encoding) {
        values.for_each(|bytes| column.put_bytes(bytes));
    }

    fn read(column: &mut ColumnReader) -> Decoded<Self> {
        column.bytes().map(<[u8]>::to_vec)
    }
}

impl Scalar for String {
    fn write<'a>(values: impl Iterator<Item = &'a Self>, _: usize, column: &mut ColumnWriter, _: Encoding) {
        values.for_each(|text| column.put_bytes(text.as_bytes()));
    }

    fn read(column: &mut ColumnReader) -> Decoded<Self> {
        Ok(String::from_utf8_lossy(column.bytes()?).into_owned())
    }
}

impl Scalar for Vec<String> {
    fn write<'a>(values: impl Iterator<Item = &'a Self>, _: usize, column: &mut ColumnWriter, _: Encoding) {
        for texts in values {
            let mut list = Vec::new();
            texts.iter().for_each(|text| varint::put_bytes(&mut list, text.as_bytes()));
            column.put_bytes(&list);
        }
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
}
