//! The tables as Parquet: a folder for each, and for a job a folder in it for each rank, named as Hive names them.

mod file;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::{fs, io};

use gpuscope_analysis::Selection;
use gpuscope_trace::Reader;
use rayon::prelude::*;

use self::file::{File, Piece};
use crate::cell::Cell;
use crate::source::Source;
use crate::table::{Part, Table};

/// A thread holds one row group's blocks, so these bound its memory.
const GROUP_ROWS: u32 = 1 << 16;
const GROUP_BLOCKS: usize = 64;
/// Each run of this many groups has files of its own, so threads share nothing.
const GROUPS_IN_FILE: usize = 8;
/// For each thread.
const OPEN_FILES: usize = 16;
const NO_RANK: &str = "__HIVE_DEFAULT_PARTITION__";
/// Their rows are mostly of no rank, and Arrow, which pandas reads with, refuses a table that has only that folder.
const UNPARTITIONED: [&str; 2] = ["counters", "notes"];

/// Makes a file at a relative path, with the folders that lead to it.
pub type Create<'a> = &'a (dyn Fn(&str) -> io::Result<fs::File> + Sync);

/// Runs on the current rayon pool. `with_details` adds the arguments and attributes.
pub fn write(reader: &Reader, selection: &Selection, create: Create, with_details: bool) -> io::Result<()> {
    let source = Source::new(reader, selection);
    let processes = reader.definitions().processes.values().filter(|process| selection.includes_process(process));
    let first_rank = processes.filter_map(|process| process.rank).min().map(i64::from);
    let write_table = |table: &Table| {
        let is_partitioned = first_rank.is_some() && !UNPARTITIONED.contains(&table.name);
        let layout = Layout::new(table, create, is_partitioned, with_details);
        let parts = table.parts(&source);
        let runs = groups(&parts);
        let runs = runs
            .par_chunks(GROUPS_IN_FILE)
            .with_max_len(1)
            .enumerate()
            .map(|(run, groups)| layout.write_run(&source, run, groups));
        let files = runs.try_reduce(|| 0, |some, more| Ok(some + more))?;
        // A reader needs a file to learn the columns from.
        if files > 0 { Ok(()) } else { layout.create(first_rank, 0, 0)?.close() }
    };
    // Damage shows only on reading, so the notes come last.
    let (notes, others): (Vec<_>, Vec<_>) = crate::tables().iter().partition(|table| table.name == "notes");
    // One at a time, or the two large tables would fall to one thread.
    others.into_par_iter().with_max_len(1).try_for_each(write_table)?;
    reader.blocks().par_iter().for_each(|block| reader.verify(block));
    notes.into_iter().try_for_each(write_table)
}

fn groups<'a, 'b>(parts: &'a [Part<'b>]) -> Vec<&'a [Part<'b>]> {
    let (mut groups, mut first, mut rows) = (Vec::new(), 0, 0);
    for (index, part) in parts.iter().enumerate() {
        rows += part.map_or(0, |block| block.rows);
        if rows >= GROUP_ROWS || index + 1 - first == GROUP_BLOCKS || index + 1 == parts.len() {
            groups.push(&parts[first..=index]);
            (first, rows) = (index + 1, 0);
        }
    }
    groups
}

struct Layout<'a> {
    table: &'a Table,
    create: Create<'a>,
    /// The column that the folders' names hold, and those that the files hold.
    rank: Option<usize>,
    columns: Vec<usize>,
}

impl<'a> Layout<'a> {
    fn new(table: &'a Table, create: Create<'a>, is_partitioned: bool, with_details: bool) -> Self {
        let rank = table.columns.iter().position(|column| is_partitioned && column.name == "rank");
        let is_held = |&column: &usize| Some(column) != rank && (with_details || !table.columns[column].is_detail());
        Self { table, create, rank, columns: (0..table.columns.len()).filter(is_held).collect() }
    }

    /// Returns how many files it made.
    fn write_run(&self, source: &Source, run: usize, groups: &[&[Part]]) -> io::Result<usize> {
        let (mut open, mut created) = (BTreeMap::<Option<i64>, File>::new(), 0);
        for parts in groups {
            let loaded: Vec<_> = parts.iter().map(|&part| self.table.read(source, part)).collect();
            let mut by_rank = BTreeMap::<_, Vec<Piece>>::new();
            for rows in &loaded {
                let mut found = BTreeMap::<_, Vec<_>>::new();
                for row in 0..rows.len() {
                    let cell = self.rank.map(|column| rows.cell(row, column));
                    let rank = if let Some(Cell::Integer(rank)) = cell { Some(rank) } else { None };
                    found.entry(rank).or_default().push(row);
                }
                found.into_iter().for_each(|(rank, chosen)| by_rank.entry(rank).or_default().push((&**rows, chosen)));
            }
            for (rank, pieces) in by_rank {
                if open.len() == OPEN_FILES && !open.contains_key(&rank) {
                    open.pop_last().map(|(_, file)| file.close()).transpose()?;
                }
                let file = match open.entry(rank) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => {
                        created += 1;
                        entry.insert(self.create(rank, run, created - 1)?)
                    }
                };
                file.add_group(&pieces)?;
            }
        }
        open.into_values().try_for_each(File::close).map(|()| created)
    }

    fn create(&self, rank: Option<i64>, run: usize, number: usize) -> io::Result<File<'_>> {
        let folder = match (self.rank, rank) {
            (None, _) => String::new(),
            (_, None) => format!("rank={NO_RANK}/"),
            (_, Some(rank)) => format!("rank={rank}/"),
        };
        let file = (self.create)(&format!("{}/{folder}part-{run:05}-{number:05}.parquet", self.table.name))?;
        File::new(file, self.table, &self.columns)
    }
}
