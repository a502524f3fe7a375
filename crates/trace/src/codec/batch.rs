//! A table's latest rows, on their way into its columns.
//!
//! Encoding a row at once would load and store the state of every column. Here a field costs one store, or none if it is
//! null, and a column that is constant or counts up is then encoded in one step.

use super::cell::Field;
use super::column::{ColumnWriter, Encoding};
use crate::Table;

/// So that a batch stays in the first-level cache.
pub const ROWS: usize = 64;
const MAX_COLUMNS: usize = 24;

pub struct Batch {
    integers: [[u64; ROWS]; MAX_COLUMNS],
    /// For each row, a bit for each column in which it is not null.
    present: [u32; ROWS],
    rows: usize,
}

impl Batch {
    pub fn new() -> Self {
        Self { integers: [[0; ROWS]; MAX_COLUMNS], present: [0; ROWS], rows: 0 }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.rows == ROWS
    }

    /// It must not be full. False for a row that holds bytes, which must be written by itself.
    #[inline(always)]
    pub fn push<T: Table>(&mut self, row: &T) -> bool {
        const { assert!(T::COLUMNS.len() <= MAX_COLUMNS) };
        let (at, fields, mut present) = (self.rows % ROWS, row.fields::<MAX_COLUMNS>(), 0);
        // Written out, because the optimiser would keep a loop, and with it every field in memory.
        macro_rules! each_column {
            ($($column:literal)+) => {$(
                match fields[$column] {
                    Field::Null => {}
                    Field::Integer(integer) => (self.integers[$column][at], present) = (integer, present | 1 << $column),
                    Field::Bytes => return false,
                }
            )+};
        }
        each_column!(23 22 21 20 19 18 17 16 15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0);
        (self.present[at], self.rows) = (present, at + 1);
        true
    }

    /// Appends the rows to a block that has `first_row` rows, and returns how many they were.
    pub fn drain_into<'a>(
        &mut self,
        columns: impl Iterator<Item = (Encoding, &'a mut ColumnWriter)>,
        first_row: u32,
    ) -> u32 {
        let present = &self.present[..std::mem::take(&mut self.rows)];
        if present.is_empty() {
            return 0;
        }
        let (in_all, in_any) = present.iter().fold((u32::MAX, 0), |(all, any), row| (all & row, any | row));
        let rows = first_row..first_row + present.len() as u32;
        for (index, ((encoding, column), integers)) in columns.zip(&mut self.integers).enumerate() {
            let (bit, mut count) = (1 << index, present.len());
            if in_any & bit == 0 {
                column.put_nulls(rows.clone());
                continue;
            }
            if in_all & bit == 0 {
                count = 0;
                for (at, row) in rows.clone().enumerate() {
                    match present[at] & bit {
                        0 => column.put_nulls(row..row + 1),
                        _ => (integers[count], count) = (integers[at], count + 1),
                    }
                }
            }
            column.put_slice(encoding, &integers[..count]);
        }
        present.len() as u32
    }
}
