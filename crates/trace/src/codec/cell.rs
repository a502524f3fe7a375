//! How each type of field is stored in a column.

use super::column::{ColumnReader, ColumnWriter, Encoding};
use super::varint;
use crate::error::{Decoded, Malformed};

/// A value that is never null.
pub trait Scalar: Sized + 'static {
    fn write(&self, column: &mut ColumnWriter, encoding: Encoding);
    fn read(column: &mut ColumnReader) -> Decoded<Self>;

    /// There are at most `_count` values.
    fn write_all<'a>(values: impl Iterator<Item = &'a Self>, _count: usize, column: &mut ColumnWriter, as_: Encoding) {
        values.for_each(|value| value.write(column, as_));
    }
}

/// A field of a row: a [`Scalar`], which the block must have, or an `Option` of one.
pub trait Cell: Sized + 'static {
    fn put(&self, column: &mut ColumnWriter, encoding: Encoding, row: u32);
    fn put_all<'a>(cells: impl Cells<'a, Self>, column: &mut ColumnWriter, encoding: Encoding, first_row: u32);
    fn take(column: &mut ColumnReader) -> Decoded<Self>;
}

/// One field of several rows.
pub trait Cells<'a, T: 'a>: ExactSizeIterator<Item = &'a T> + Clone {}

impl<'a, T: 'a, I: ExactSizeIterator<Item = &'a T> + Clone> Cells<'a, T> for I {}

impl<T: Scalar> Cell for T {
    #[inline(always)]
    fn put(&self, column: &mut ColumnWriter, encoding: Encoding, _row: u32) {
        self.write(column, encoding);
    }

    #[inline(always)]
    fn put_all<'a>(cells: impl Cells<'a, Self>, column: &mut ColumnWriter, encoding: Encoding, _first_row: u32) {
        T::write_all(cells.clone(), cells.len(), column, encoding);
    }

    #[inline(always)]
    fn take(column: &mut ColumnReader) -> Decoded<Self> {
        if column.advance()? { T::read(column) } else { Err(Malformed) }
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
    fn put_all<'a>(cells: impl Cells<'a, Self>, column: &mut ColumnWriter, encoding: Encoding, first_row: u32) {
        let (count, mut nulls) = (cells.len(), 0);
        if cells.clone().all(Option::is_none) {
            return cells.take(1).for_each(|_| column.put_nulls(first_row..first_row + count as u32));
        }
        T::write_all(
            cells.clone().filter_map(|cell| {
                nulls += u32::from(cell.is_none());
                cell.as_ref()
            }),
            count,
            column,
            encoding,
        );
        if nulls > 0 {
            cells
                .zip(first_row..)
                .filter(|(cell, _)| cell.is_none())
                .for_each(|(_, row)| column.put_nulls(row..row + 1));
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
            fn write(&self, column: &mut $crate::codec::column::ColumnWriter, as_: $crate::codec::column::Encoding) {
                let to_integer: fn($type) -> u64 = $to_integer;
                column.put_integers(as_, [to_integer(*self)].into_iter(), 1);
            }

            #[inline(always)]
            fn write_all<'a>(
                values: impl Iterator<Item = &'a Self>,
                count: usize,
                column: &mut $crate::codec::column::ColumnWriter,
                as_: $crate::codec::column::Encoding,
            ) {
                let to_integer: fn($type) -> u64 = $to_integer;
                column.put_integers(as_, values.map(|&value| to_integer(value)), count);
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
}

impl Scalar for String {
    fn write(&self, column: &mut ColumnWriter, _: Encoding) {
        column.put_bytes(self.as_bytes());
    }

    fn read(column: &mut ColumnReader) -> Decoded<Self> {
        Ok(String::from_utf8_lossy(column.bytes()?).into_owned())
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
}
