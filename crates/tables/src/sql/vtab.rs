//! A table as SQLite calls it.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_int};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use rusqlite::types::ValueRef;
use rusqlite::vtab::{
    Context, Filters, IndexInfo, Module, VTab, VTabConnection, VTabCursor, sqlite3_vtab, sqlite3_vtab_cursor,
};
use rusqlite::{Connection, Error, Result};

use super::lookup::{Condition, Lookup};
use super::plan;
use crate::cell::{Cell, Kind};
use crate::source::Source;
use crate::table::{Rows, Table};

pub fn register(connection: &Connection, table: &'static Table, source: &'static Source<'static>) -> Result<()> {
    const MODULE: Module<Virtual> = Module::eponymous_only_module();
    connection.create_module(table.name, &MODULE, Some(AssertUnwindSafe((table, source))))
}

#[repr(C)]
struct Virtual {
    base: sqlite3_vtab,
    lookup: Lookup,
    row_count: usize,
}

// SAFETY: only `base` is not `Send`, for its pointers, which are SQLite's and move between threads with the connection.
unsafe impl Send for Virtual {}

// SAFETY: the struct is `repr(C)` and begins with `sqlite3_vtab`.
unsafe impl VTab for Virtual {
    type Aux = AssertUnwindSafe<(&'static Table, &'static Source<'static>)>;
    type Cursor<'a> = Cursor<'a>;

    fn connect(
        _: &mut VTabConnection,
        aux: Option<&Self::Aux>,
        _: &str,
        _: &str,
        _: &str,
        _: &[&str],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let (table, source) = aux.ok_or(Error::InvalidQuery)?.0;
        let columns = table.columns.iter().map(|column| format!("\"{}\" {}", column.name, type_name(column.kind)));
        let declaration = CString::new(format!("CREATE TABLE x({})", Vec::from_iter(columns).join(", ")))?;
        let lookup = Lookup::new(table, source);
        Ok((declaration.into(), Self { base: sqlite3_vtab::default(), row_count: lookup.row_count(), lookup }))
    }

    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        plan::choose(&self.lookup.table.columns, self.row_count.max(1) as f64, info).map(|()| true)
    }

    fn open(&self) -> Result<Cursor<'_>> {
        Ok(Cursor {
            base: sqlite3_vtab_cursor::default(),
            lookup: &self.lookup,
            conditions: Vec::new(),
            parts: Vec::new().into_iter(),
            current: None,
        })
    }
}

fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Integer | Kind::Flag => "INTEGER",
        Kind::Real => "REAL",
        Kind::Text => "TEXT",
        Kind::Bytes => "BLOB",
    }
}

#[repr(C)]
struct Cursor<'a> {
    base: sqlite3_vtab_cursor,
    lookup: &'a Lookup,
    conditions: Vec<Condition>,
    /// Those still to come.
    parts: std::vec::IntoIter<usize>,
    current: Option<Place>,
}

struct Place {
    part: usize,
    rows: Arc<dyn Rows>,
    row: usize,
    later_rows: std::vec::IntoIter<usize>,
}

impl Cursor<'_> {
    fn next_part(&mut self) {
        // Dropped first, so that a scan holds one block at a time.
        self.current = None;
        self.current = self.parts.find_map(|part| {
            let (rows, found) = self.lookup.rows(part, &self.conditions);
            let mut later_rows = found.into_iter();
            Some(Place { part, rows, row: later_rows.next()?, later_rows })
        });
    }

    fn place(&self) -> Result<&Place> {
        self.current.as_ref().ok_or(Error::QueryReturnedNoRows)
    }
}

// SAFETY: the struct is `repr(C)` and begins with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(&mut self, _: c_int, plan: Option<&CStr>, arguments: &Filters) -> Result<()> {
        self.conditions = plan::conditions(&self.lookup.table.columns, plan, arguments);
        self.parts = self.lookup.parts(&self.conditions).into_iter();
        self.next_part();
        Ok(())
    }

    fn next(&mut self) -> Result<()> {
        match self.current.as_mut().and_then(|place| Some((place.later_rows.next()?, place))) {
            Some((row, place)) => place.row = row,
            None => self.next_part(),
        }
        Ok(())
    }

    fn eof(&self) -> bool {
        self.current.is_none()
    }

    fn column(&self, context: &mut Context, column: c_int) -> Result<()> {
        let place = self.place()?;
        context.set_result(match &place.rows.cell(place.row, column as usize) {
            Cell::Null => ValueRef::Null,
            Cell::Integer(value) => ValueRef::Integer(*value),
            Cell::Real(value) => ValueRef::Real(*value),
            Cell::Text(text) => ValueRef::Text(text.as_bytes()),
            Cell::Bytes(bytes) => ValueRef::Blob(bytes),
        })
    }

    /// SQLite tells rows apart by it when it searches once for each side of an OR.
    fn rowid(&self) -> Result<i64> {
        self.place().map(|place| (place.part as i64) << 32 | place.row as i64)
    }
}
