//! What a table is: columns, and parts that are read one at a time.

use std::ops::Deref;
use std::sync::OnceLock;

use gpuscope_trace::{ArgumentBlock, Arguments, Block, Event};

use crate::cell::{Cell, Kind};
use crate::source::{Of, Owner, Source};

#[derive(Debug, Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    pub kind: Kind,
    pub(crate) role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// Few rows share a value.
    Key,
    /// A key that lies among the call ids in its block's header.
    Call,
    /// It lies among the times in its block's header.
    Time,
    /// It is large or slow to make, so Parquet holds it only on request.
    Detail,
}

impl Column {
    pub fn is_detail(&self) -> bool {
        self.role == Role::Detail
    }
}

/// A block of events, or with `None` all of a table of definitions.
pub type Part<'a> = Option<&'a Block>;

pub struct Table {
    pub name: &'static str,
    pub columns: Vec<Column>,
    reading: Box<dyn Reading>,
}

/// The selected rows of a part.
pub trait Rows: Send + Sync {
    fn len(&self) -> usize;

    fn cell(&self, row: usize, column: usize) -> Cell<'_>;
}

impl Table {
    pub(crate) fn parts<'a>(&self, source: &Source<'a>) -> Vec<Part<'a>> {
        self.reading.parts(source)
    }

    pub(crate) fn read<'a>(&'a self, source: &'a Source<'a>, part: Part<'a>) -> Box<dyn Rows + 'a> {
        self.reading.read(source, part)
    }
}

/// One row of the model, with all that its columns are made from.
pub struct Row<'a, T> {
    pub it: &'a T,
    pub owner: &'a Owner<'a>,
    pub source: &'a Source<'a>,
    /// Its place in the block.
    position: u32,
    part: Part<'a>,
    arguments: &'a OnceLock<ArgumentBlock>,
}

impl<'a, T> Deref for Row<'a, T> {
    type Target = &'a T;

    fn deref(&self) -> &&'a T {
        &self.it
    }
}

impl<T> Row<'_, T> {
    #[inline]
    pub fn time(&self, time: impl Into<Option<u64>>) -> Option<i64> {
        time.into().map(|time| self.source.relative(time))
    }

    #[inline]
    pub fn end(&self, start: impl Into<Option<u64>>, duration: impl Into<Option<u64>>) -> Option<i64> {
        self.time(start.into()?.saturating_add(duration.into()?))
    }
}

impl Row<'_, gpuscope_trace::Call> {
    /// A block's arguments are decoded when the first is asked for.
    pub fn arguments(&self) -> Option<Arguments> {
        let block = self.part?;
        self.arguments.get_or_init(|| self.source.reader.calls_with_arguments(block).1).get(self.position as usize)
    }
}

pub type Getter<T> = for<'a> fn(&Row<'a, T>) -> Cell<'a>;

/// How the rows of one type of the model become a table.
pub struct Definition<T> {
    pub columns: Vec<(Column, Getter<T>)>,
    pub owner: fn(&T, &Source) -> Option<Of>,
    pub is_selected: fn(&T, &Source) -> bool,
}

impl<T: Send + Sync + 'static> Definition<T> {
    pub fn of_events(self) -> Table
    where
        T: Event,
    {
        let rows = |source: &Source, part: Part| part.map(|block| source.reader.rows(block)).unwrap_or_default();
        self.table(T::NAME, Some(T::ID), rows)
    }

    pub fn of_definitions(self, rows: fn(&Source, Part) -> Vec<T>) -> Table
    where
        T: gpuscope_trace::Table,
    {
        self.table(T::NAME, None, rows)
    }

    fn table(self, name: &'static str, blocks: Option<u16>, rows: fn(&Source, Part) -> Vec<T>) -> Table {
        let columns = self.columns.iter().map(|(column, _)| *column).collect();
        Table { name, columns, reading: Box::new(Typed { definition: self, blocks, rows }) }
    }
}

trait Reading: Send + Sync {
    fn parts<'a>(&self, source: &Source<'a>) -> Vec<Part<'a>>;

    fn read<'a>(&'a self, source: &'a Source<'a>, part: Part<'a>) -> Box<dyn Rows + 'a>;
}

struct Typed<T> {
    definition: Definition<T>,
    /// The type of its blocks, if it is a table of events.
    blocks: Option<u16>,
    rows: fn(&Source, Part) -> Vec<T>,
}

impl<T: Send + Sync> Reading for Typed<T> {
    fn parts<'a>(&self, source: &Source<'a>) -> Vec<Part<'a>> {
        let Some(table) = self.blocks else { return vec![None] };
        // Rows that have no times, and the clocks, are not selected by time.
        let is_timeless = |block: &Block| !block.extent.has_times() || table == CLOCKS;
        let blocks = source.reader.blocks().iter().filter(|block| block.table == table);
        blocks.filter(|block| is_timeless(block) || source.selection.may_include(block)).map(Some).collect()
    }

    fn read<'a>(&'a self, source: &'a Source<'a>, part: Part<'a>) -> Box<dyn Rows + 'a> {
        let Definition { columns, owner, is_selected } = &self.definition;
        let all = (self.rows)(source, part);
        let selected = (0..).zip(&all).filter(|(_, row)| is_selected(row, source));
        let selected = selected.map(|(position, row)| (position, source.owner(owner(row, source)))).collect();
        Box::new(Loaded { all, selected, columns, source, part, arguments: OnceLock::new() })
    }
}

const CLOCKS: u16 = <gpuscope_trace::ClockSnapshot as gpuscope_trace::Table>::ID;

struct Loaded<'a, T> {
    all: Vec<T>,
    selected: Vec<(u32, &'a Owner<'a>)>,
    columns: &'a [(Column, Getter<T>)],
    source: &'a Source<'a>,
    part: Part<'a>,
    arguments: OnceLock<ArgumentBlock>,
}

impl<T: Send + Sync> Rows for Loaded<'_, T> {
    fn len(&self) -> usize {
        self.selected.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let ((position, owner), source, part) = (self.selected[row], self.source, self.part);
        let row = Row { it: &self.all[position as usize], owner, source, position, part, arguments: &self.arguments };
        (self.columns[column].1)(&row)
    }
}
