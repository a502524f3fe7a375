//! Ties a row type to its table id and columns.

use super::cell::Field;
use super::column::{ColumnReader, ColumnWriter, Encoding};
use super::payload::Columns;
use crate::block::Extent;
use crate::error::Decoded;
use crate::job::Shifted;

/// A row type. The [`table!`] macro implements it.
pub trait Table: serde::Serialize + serde::de::DeserializeOwned {
    const ID: u16;
    const NAME: &'static str;
    #[doc(hidden)]
    const COLUMNS: &'static [(u16, Encoding)];
    /// The names of the columns with their ids, as `docs/format.md` lists them.
    const COLUMN_NAMES: &'static [(u16, &'static str)];

    #[doc(hidden)]
    fn put(&self, columns: &mut [ColumnWriter], row: u32);
    /// Nulls fill the rest.
    #[doc(hidden)]
    fn fields<const N: usize>(&self) -> [Field; N];
    #[doc(hidden)]
    fn take(columns: &mut [ColumnReader]) -> Decoded<Self>;
    #[doc(hidden)]
    fn heap_bytes(&self) -> usize;
}

/// A row of a table that grows with the run, and that readers stream.
pub trait Event: Table + Shifted {
    /// Widens a block's extent to hold this row.
    fn cover(&self, extent: &mut Extent);
}

pub fn decode_rows<T: Table>(payload: &[u8], count: u32) -> Decoded<Vec<T>> {
    let mut rows = Vec::with_capacity(count as usize);
    visit_rows(payload, count, |row| rows.push(row)).map(|()| rows)
}

#[inline]
pub fn visit_rows<T: Table>(payload: &[u8], count: u32, mut visit: impl FnMut(T)) -> Decoded<()> {
    let columns = Columns::unpack(payload, T::COLUMNS)?;
    let mut readers = columns.readers()?;
    for _ in 0..count {
        visit(T::take(&mut readers)?);
    }
    Ok(())
}

/// Declares a row type: `COLUMN_ID ENCODING name: Type`. Ids are never reused, and later columns are `Option`s.
macro_rules! table {
    (
        $(#[$doc:meta])*
        $row:ident = $id:literal, $name:literal {
            $($(#[$field_doc:meta])* $column:literal $encoding:ident $field:ident: $type:ty,)+
        }
    ) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        pub struct $row {
            $($(#[$field_doc])* pub $field: $type,)+
        }

        impl $crate::Table for $row {
            const ID: u16 = $id;
            const NAME: &'static str = $name;
            const COLUMNS: &'static [(u16, $crate::codec::column::Encoding)] =
                &[$(($column, $crate::codec::column::Encoding::$encoding)),+];
            const COLUMN_NAMES: &'static [(u16, &'static str)] = &[$(($column, stringify!($field))),+];

            #[inline(always)]
            fn put(&self, columns: &mut [$crate::codec::column::ColumnWriter], row: u32) {
                let [$($field,)+ ..] = columns else { unreachable!("a writer has every column of its table") };
                $($crate::codec::cell::Cell::put(
                    &self.$field, $field, $crate::codec::column::Encoding::$encoding, row,
                );)+
            }

            #[inline(always)]
            fn fields<const N: usize>(&self) -> [$crate::codec::cell::Field; N] {
                let mut fields = [$crate::codec::cell::Field::Null; N];
                let [$($field,)+ ..] = &mut fields[..] else { unreachable!("a batch has room for every column") };
                $(*$field = $crate::codec::cell::Cell::field(&self.$field);)+
                fields
            }

            #[inline(always)]
            fn take(columns: &mut [$crate::codec::column::ColumnReader]) -> $crate::error::Decoded<Self> {
                let [$($field),+] = columns else { return Err($crate::error::Malformed) };
                Ok(Self { $($field: $crate::codec::cell::Cell::take($field)?),+ })
            }

            #[inline]
            fn heap_bytes(&self) -> usize {
                0 $(+ $crate::codec::cell::Cell::heap_bytes(&self.$field))+
            }
        }
    };
}
pub(crate) use table;
