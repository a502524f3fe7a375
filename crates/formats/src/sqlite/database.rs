//! Reads a database that may lack any table or column, and never writes to it or beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use rustc_hash::FxHashMap;

use crate::progress::Progress;
use crate::rows::{ROW_BYTES, Rows};
use crate::{ImportError, Result, limits, number};

/// Longer strings are the output of programs, not names.
const NAME_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Cell<'a>(ValueRef<'a>);

impl<'a> Cell<'a> {
    /// Also from text. Not from a real, which may have been rounded, unless it is small enough to be exact.
    pub fn integer<T: TryFrom<i128>>(self) -> Option<T> {
        const EXACT: f64 = (1u64 << 53) as f64;
        let value = match self.0 {
            ValueRef::Integer(value) => value.into(),
            ValueRef::Real(value) if value.fract() == 0.0 && value.abs() < EXACT => value as i128,
            ValueRef::Text(text) => number::integer(text)?,
            _ => return None,
        };
        value.try_into().ok()
    }

    pub fn real(self) -> Option<f64> {
        self.0.as_f64().ok()
    }

    /// `None` if it is empty.
    pub fn text(self) -> Option<&'a [u8]> {
        self.0.as_bytes().ok().filter(|text| !text.is_empty())
    }

    pub fn string(self) -> Option<String> {
        self.text().map(|text| String::from_utf8_lossy(text).into())
    }
}

/// A table of texts that others refer to by id.
pub struct Strings(FxHashMap<i64, Box<[u8]>>);

impl Strings {
    pub fn get(&self, id: Cell) -> Option<&[u8]> {
        self.0.get(&id.integer()?).map(|text| &**text).filter(|text| !text.is_empty())
    }
}

pub struct Database {
    connection: Connection,
    /// Each table's columns, and how many rows it has. Views are left out, since one may never end.
    tables: BTreeMap<String, (Vec<String>, u64)>,
    scanned: BTreeSet<String>,
    /// In rows.
    done: u64,
    total: u64,
    progress: Progress,
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let path: String = path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(format!("file:{path}?immutable=1"), flags)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, limits::ITEM_BYTES as i32)?;
        connection.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")?;
        let list = |sql: &str, parameters: &[&String]| -> rusqlite::Result<Vec<String>> {
            connection.prepare(sql)?.query_map(rusqlite::params_from_iter(parameters), |row| row.get(0))?.collect()
        };
        let mut tables = BTreeMap::new();
        for name in list("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0", &[])? {
            let count = format!("SELECT count(*) FROM \"{}\"", name.replace('"', "\"\""));
            let count: i64 = connection.query_row(&count, [], |row| row.get(0))?;
            let columns = list("SELECT name FROM pragma_table_info(?)", &[&name])?;
            tables.insert(name, (columns, count as u64));
        }
        let total = tables.values().map(|(_, count)| count).sum();
        Ok(Self { connection, tables, scanned: BTreeSet::new(), done: 0, total, progress: Progress::start() })
    }

    pub fn tables(&self) -> Vec<&str> {
        self.tables.keys().map(String::as_str).collect()
    }

    pub fn has(&self, table: &str, column: &str) -> bool {
        self.tables.get(table).is_some_and(|(columns, _)| columns.iter().any(|name| name == column))
    }

    /// Visits each row. A column that is absent is null, and a table that is absent is empty.
    pub fn scan<const N: usize>(
        &mut self,
        table: &str,
        columns: [&str; N],
        visit: impl FnMut([Cell; N]) -> Result<()>,
    ) -> Result<()> {
        self.scan_with(table, "", columns, visit)
    }

    /// `clause` follows the table, which it knows as `t`. A column with a dot is of what it joins.
    pub fn scan_with<const N: usize>(
        &mut self,
        table: &str,
        clause: &str,
        columns: [&str; N],
        mut visit: impl FnMut([Cell; N]) -> Result<()>,
    ) -> Result<()> {
        if !self.tables.contains_key(table) {
            return Ok(());
        }
        self.scanned.insert(table.into());
        let columns = columns.map(|column| match column {
            _ if self.has(table, column) => format!("t.\"{column}\""),
            _ if column.contains('.') && !clause.is_empty() => column.into(),
            _ => "NULL".into(),
        });
        let mut statement =
            self.connection.prepare(&format!("SELECT {} FROM {table} t {clause}", columns.join(", ")))?;
        let (mut found, most) = (statement.query([])?, self.done + self.total);
        while let Some(row) = found.next()? {
            // Only a join on ids that repeat on both sides gives so many, and it may give their square.
            if self.done == most {
                return Err(ImportError::RepeatedIds(table.into()));
            }
            visit(std::array::from_fn(|index| Cell(row.get_ref(index).unwrap_or(ValueRef::Null))))?;
            self.done += 1;
            if self.done.is_multiple_of(1024) {
                self.progress.show(self.done, self.total);
            }
        }
        Ok(())
    }

    pub fn strings(&mut self, table: &str, column: &str, rows: &mut Rows) -> Result<Strings> {
        let mut strings = FxHashMap::default();
        if self.has(table, column) {
            self.scan_with(
                table,
                &format!("WHERE octet_length({column}) <= {NAME_BYTES}"),
                ["id", column],
                |[id, text]| {
                    strings.extend(id.integer::<i64>().zip(text.text().map(Box::from)));
                    rows.known.bytes += ROW_BYTES + text.text().map_or(0, <[u8]>::len);
                    rows.check()
                },
            )?;
        }
        Ok(Strings(strings))
    }

    /// Counts the rows of the tables that have times and were not read.
    pub fn leave_out_the_rest(&self, rows: &mut Rows) {
        for (name, (_, count)) in &self.tables {
            if !self.scanned.contains(name) && (self.has(name, "start") || self.has(name, "timestamp")) {
                rows.leave_out(&format!("{name:.60}"), *count);
            }
        }
    }
}
