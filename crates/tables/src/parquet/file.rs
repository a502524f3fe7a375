//! One Parquet file, written a row group at a time.

use std::borrow::Cow;
use std::{fs, io};

use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use rustc_hash::FxHashMap;

use crate::cell::{Cell, Kind};
use crate::table::{Column, Rows, Table};

/// Values go to the encoder in batches that stay in the processor's cache.
const BATCH: usize = 1024;

/// Some of a part's rows.
pub type Piece<'a> = (&'a dyn Rows, Vec<usize>);

pub struct File<'a> {
    writer: SerializedFileWriter<fs::File>,
    table: &'a Table,
    columns: &'a [usize],
}

impl<'a> File<'a> {
    pub fn new(file: fs::File, table: &'a Table, columns: &'a [usize]) -> io::Result<Self> {
        let held: Vec<_> = columns.iter().map(|&column| table.columns[column]).collect();
        let writer = schema(&held).and_then(|it| SerializedFileWriter::new(file, it.into(), properties(&held).into()));
        Ok(Self { writer: writer.map_err(cause)?, table, columns })
    }

    pub fn add_group(&mut self, pieces: &[Piece]) -> io::Result<()> {
        let mut group = self.writer.next_row_group().map_err(cause)?;
        for &column in self.columns {
            let Some(mut out) = group.next_column().map_err(cause)? else { break };
            write_column(&mut out, self.table.columns[column].kind, column, pieces).map_err(cause)?;
            out.close().map_err(cause)?;
        }
        group.close().map(drop).map_err(cause)
    }

    pub fn close(self) -> io::Result<()> {
        self.writer.close().map(drop).map_err(cause)
    }
}

/// A full disk should read as one.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |error| *error),
        error => io::Error::other(error),
    }
}

fn schema(columns: &[Column]) -> Result<Type> {
    let field = |column: &Column| {
        let (physical, logical) = match column.kind {
            // Times too: Spark refuses timestamps of nanoseconds.
            Kind::Integer => (Physical::INT64, None),
            Kind::Flag => (Physical::BOOLEAN, None),
            Kind::Real => (Physical::DOUBLE, None),
            Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Kind::Bytes => (Physical::BYTE_ARRAY, None),
        };
        let field = Type::primitive_type_builder(column.name, physical).with_logical_type(logical);
        field.with_repetition(Repetition::OPTIONAL).build().map(Into::into)
    };
    Type::group_type_builder("schema").with_fields(columns.iter().map(field).collect::<Result<_>>()?).build()
}

fn properties(columns: &[Column]) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::None);
    // The bounds of times and ids let a reader skip row groups. Those of names cost much, and rule out little.
    for column in columns.iter().filter(|column| column.kind == Kind::Integer) {
        properties = properties
            .set_column_dictionary_enabled(column.name.into(), false)
            .set_column_encoding(column.name.into(), Encoding::DELTA_BINARY_PACKED)
            .set_column_statistics_enabled(column.name.into(), EnabledStatistics::Chunk);
    }
    properties.build()
}

fn write_column(out: &mut SerializedColumnWriter, kind: Kind, column: usize, pieces: &[Piece]) -> Result<()> {
    match kind {
        Kind::Integer => write::<Int64Type>(out, column, pieces, |cell, slot| {
            if let Cell::Integer(value) = cell {
                *slot = value;
            }
        }),
        Kind::Flag => write::<BoolType>(out, column, pieces, |cell, slot| *slot = matches!(cell, Cell::Integer(1))),
        Kind::Real => write::<DoubleType>(out, column, pieces, |cell, slot| {
            if let Cell::Real(value) = cell {
                *slot = value;
            }
        }),
        Kind::Text | Kind::Bytes => {
            // Names repeat, and are borrowed for as long as the pieces, so each is copied once and known by its place.
            let mut copies = FxHashMap::<(*const u8, usize), ByteArray>::default();
            write::<ByteArrayType>(out, column, pieces, |cell, slot| match cell {
                Cell::Text(Cow::Borrowed(text)) => {
                    let copy = copies.entry((text.as_ptr(), text.len())).or_insert_with(|| text.into());
                    slot.clone_from(copy);
                }
                Cell::Text(Cow::Owned(text)) => *slot = text.into_bytes().into(),
                Cell::Bytes(bytes) => *slot = bytes.into(),
                _ => {}
            })
        }
    }
}

/// `store` is given each cell that is not null, and it is of the column's kind.
fn write<T: DataType>(
    out: &mut SerializedColumnWriter,
    column: usize,
    pieces: &[Piece],
    mut store: impl FnMut(Cell, &mut T::T),
) -> Result<()> {
    let (mut values, mut is_present) = (vec![T::T::default(); BATCH], [0; BATCH]);
    for (rows, batch) in pieces.iter().flat_map(|(rows, chosen)| chosen.chunks(BATCH).map(move |batch| (rows, batch))) {
        let mut count = 0;
        for (&row, is_present) in batch.iter().zip(&mut is_present) {
            *is_present = match rows.cell(row, column) {
                Cell::Null => 0,
                cell => {
                    store(cell, &mut values[count]);
                    count += 1;
                    1
                }
            };
        }
        out.typed::<T>().write_batch(&values[..count], Some(&is_present[..batch.len()]), None)?;
    }
    Ok(())
}
