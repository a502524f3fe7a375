//! Finds the rows that may meet some conditions.
//!
//! One search streams, and skips the blocks that their headers rule out. A join searches again for each of its rows, so
//! a block that is wanted twice stays decoded, and gets an index on each column that is searched.

use std::cell::{Cell as Shared, OnceCell, RefCell};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::cell::{Cell, signed};
use crate::source::Source;
use crate::table::{Part, Role, Rows, Table};

/// The most rows of one table that stay decoded.
const KEPT_ROWS: usize = 1 << 20;
/// A block of few rows may hold large ones.
const LEAST_WEIGHT: usize = 4096;

/// Of keys, with both ends included. An integer is its own key, and text has a hash for one.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub low: i64,
    pub high: i64,
}

impl Bounds {
    pub const EMPTY: Self = Self { low: i64::MAX, high: i64::MIN };

    pub fn only(key: i64) -> Self {
        Self { low: key, high: key }
    }

    pub fn within(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    fn holds(self, key: i64) -> bool {
        (self.low..=self.high).contains(&key)
    }
}

pub struct Condition {
    pub column: usize,
    pub bounds: Bounds,
}

pub fn text_key(text: &[u8]) -> i64 {
    FxBuildHasher.hash_one(text) as i64
}

fn key(rows: &dyn Rows, row: usize, column: usize) -> Option<i64> {
    match rows.cell(row, column) {
        Cell::Integer(value) => Some(value),
        Cell::Text(text) => Some(text_key(text.as_bytes())),
        _ => None,
    }
}

/// The keys of one column in one part.
#[derive(Clone, Copy)]
struct Zone {
    bounds: Bounds,
    /// Any two lie a multiple of this apart. A job's files take turns at the ids of work, so only this tells them apart.
    step: u64,
}

impl Zone {
    fn between(low: i64, high: i64) -> Self {
        Self { bounds: Bounds { low, high }, step: 1 }
    }

    fn of(keys: impl Iterator<Item = i64>) -> Self {
        keys.fold(Self { bounds: Bounds::EMPTY, step: 0 }, |Self { bounds, mut step }, key| {
            let mut rest = if bounds.is_empty() { 0 } else { key.abs_diff(bounds.low) };
            while rest > 0 {
                (step, rest) = (rest, step % rest);
            }
            Self { bounds: Bounds { low: bounds.low.min(key), high: bounds.high.max(key) }, step }
        })
    }

    fn may_hold(self, wanted: Bounds) -> bool {
        let both = self.bounds.within(wanted);
        both.low < both.high || (!both.is_empty() && both.low.abs_diff(self.bounds.low).is_multiple_of(self.step))
    }
}

struct Zones {
    by_part: Vec<Zone>,
    /// The parts by their lowest key, each with the highest key so far.
    in_order: Vec<(usize, i64)>,
}

impl Zones {
    fn new(by_part: Vec<Zone>) -> Self {
        let mut parts: Vec<_> = (0..by_part.len()).collect();
        parts.sort_by_key(|&part| by_part[part].bounds.low);
        let mut highest = i64::MIN;
        let with_highest = |part: usize| {
            highest = highest.max(by_part[part].bounds.high);
            (part, highest)
        };
        Self { in_order: parts.into_iter().map(with_highest).collect(), by_part }
    }

    fn near(&self, bounds: Bounds) -> &[(usize, i64)] {
        let begun =
            &self.in_order[..self.in_order.partition_point(|&(part, _)| self.by_part[part].bounds.low <= bounds.high)];
        &begun[begun.partition_point(|&(_, highest)| highest < bounds.low)..]
    }
}

struct Kept {
    rows: Arc<dyn Rows>,
    /// By column: each key with its row, in order.
    indexes: FxHashMap<usize, Vec<(i64, usize)>>,
    last_use: u64,
}

impl Kept {
    fn narrowest(&mut self, conditions: &[Condition]) -> Option<&[(i64, usize)]> {
        let rows = &*self.rows;
        let mut find = |&Condition { column, bounds }: &Condition| -> (usize, Range<usize>) {
            let index = self.indexes.entry(column).or_insert_with(|| {
                let mut index: Vec<_> =
                    (0..rows.len()).filter_map(|row| Some((key(rows, row, column)?, row))).collect();
                index.sort_unstable();
                index
            });
            let end = index.partition_point(|&(key, _)| key <= bounds.high);
            (column, index[..end].partition_point(|&(key, _)| key < bounds.low)..end)
        };
        let (column, found) = conditions.iter().map(&mut find).min_by_key(|(_, found)| found.len())?;
        Some(&self.indexes[&column][found])
    }
}

pub struct Lookup {
    pub table: &'static Table,
    source: &'static Source<'static>,
    parts: Vec<Part<'static>>,
    /// By column.
    zones: Vec<(Shared<bool>, OnceCell<Zones>)>,
    was_read: RefCell<Vec<bool>>,
    kept: RefCell<FxHashMap<usize, Kept>>,
    uses: Shared<u64>,
}

impl Lookup {
    pub fn new(table: &'static Table, source: &'static Source<'static>) -> Self {
        let (parts, zones) = (table.parts(source), table.columns.iter().map(|_| Default::default()).collect());
        let was_read = RefCell::new(vec![false; parts.len()]);
        Self { table, source, parts, zones, was_read, kept: RefCell::default(), uses: Shared::new(0) }
    }

    pub fn row_count(&self) -> usize {
        let count = |part: &Part<'static>| part.map_or_else(|| self.read(None).len(), |block| block.rows as usize);
        self.parts.iter().map(count).sum()
    }

    /// The parts that may have such rows, in order.
    pub fn parts(&self, conditions: &[Condition]) -> Vec<usize> {
        if conditions.iter().any(|condition| condition.bounds.is_empty()) {
            return Vec::new();
        }
        let known: Vec<_> = conditions.iter().filter_map(|one| Some((self.zones(one.column)?, one.bounds))).collect();
        let Some(near) = known.iter().map(|(zones, bounds)| zones.near(*bounds)).min_by_key(|near| near.len()) else {
            return (0..self.parts.len()).collect();
        };
        let overlaps = |&part: &usize| known.iter().all(|(zones, bounds)| zones.by_part[part].may_hold(*bounds));
        let mut parts: Vec<_> = near.iter().map(|&(part, _)| part).filter(overlaps).collect();
        parts.sort_unstable();
        parts
    }

    /// From the headers if they say. Else it takes a pass over the table, which a second search is worth.
    fn zones(&self, column: usize) -> Option<&Zones> {
        let (table, source, role) = (self.table, self.source, self.table.columns[column].role);
        let zone = |part: &Part<'static>| match (part.map(|block| block.extent), role) {
            (Some(all), Role::Time) => Zone::between(source.relative(all.first_ns), source.relative(all.last_ns)),
            (Some(all), Role::Call) => Zone::between(signed(all.first_call), signed(all.last_call)),
            _ => {
                let rows = table.read(source, *part);
                Zone::of((0..rows.len()).filter_map(|row| key(&*rows, row, column)))
            }
        };
        let (was_searched, zones) = &self.zones[column];
        let is_worth_it = matches!(role, Role::Time | Role::Call) || was_searched.replace(true);
        is_worth_it.then(|| zones.get_or_init(|| Zones::new(self.parts.par_iter().map(zone).collect())))
    }

    /// A part's rows, and those of them that may meet the conditions, in order.
    pub fn rows(&self, part: usize, conditions: &[Condition]) -> (Arc<dyn Rows>, Vec<usize>) {
        let mut all_kept = self.kept.borrow_mut();
        let now = self.uses.replace(self.uses.get() + 1);
        let (rows, indexed) = match all_kept.get_mut(&part) {
            Some(kept) => {
                kept.last_use = now;
                let indexed = kept.narrowest(conditions).map(|found| found.iter().map(|&(_, row)| row).collect());
                (kept.rows.clone(), indexed)
            }
            None => {
                let rows = self.read(self.parts[part]);
                if std::mem::replace(&mut self.was_read.borrow_mut()[part], true) {
                    make_room(&mut all_kept);
                    all_kept.insert(part, Kept { rows: rows.clone(), indexes: FxHashMap::default(), last_use: now });
                }
                (rows, None)
            }
        };
        let mut found: Vec<_> = indexed.unwrap_or_else(|| (0..rows.len()).collect());
        for condition in conditions {
            found.retain(|&row| key(&*rows, row, condition.column).is_some_and(|key| condition.bounds.holds(key)));
        }
        found.sort_unstable();
        (rows, found)
    }

    fn read(&self, part: Part<'static>) -> Arc<dyn Rows> {
        self.table.read(self.source, part).into()
    }
}

fn make_room(kept: &mut FxHashMap<usize, Kept>) {
    while kept.values().map(|one| one.rows.len().max(LEAST_WEIGHT)).sum::<usize>() >= KEPT_ROWS
        && let Some((&oldest, _)) = kept.iter().min_by_key(|(_, one)| one.last_use)
    {
        kept.remove(&oldest);
    }
}
