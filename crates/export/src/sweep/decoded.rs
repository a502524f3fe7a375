//! One block's rows, and the order in which the selected ones are visited.

use gpuscope_analysis::Selection;
use gpuscope_trace::{
    Allocation, ArgumentBlock, Block, Call, Counter, Frame, Mark, Range, Reader, Sample, Stall, Table, Work,
};

use crate::selected::Timed;

/// The time, then the rank among what starts at that time.
pub type Key = (u64, u64);

const LONGEST: u64 = (1 << 60) - 1;
/// After everything on the host, so that a call comes before its work.
const ON_DEVICE: u64 = 1 << 62;
const INSTANT: u64 = 1 << 63;

pub enum Rows {
    Calls(Vec<Call>, ArgumentBlock),
    Work(Vec<Work>),
    Allocations(Vec<Allocation>),
    Ranges(Vec<Range>),
    Marks(Vec<Mark>),
    Frames(Vec<Frame>),
    Counters(Vec<Counter>),
    Samples(Vec<Sample>),
    Stalls(Vec<Stall>),
}

pub struct Decoded {
    pub rows: Rows,
    order: Vec<(Key, u32)>,
    visited: usize,
}

impl Decoded {
    /// No row is put before `opening`, whatever the block's header claims.
    pub fn new(reader: &Reader, selection: &Selection, block: &Block, opening: u64) -> Self {
        let sorter = Sorter { selection, opening };
        // A range holds a call of the same length, and a group its only command.
        let outer_first =
            |ns: Option<u64>, is_inner: bool| (LONGEST - ns.unwrap_or(LONGEST).min(LONGEST)) << 1 | u64::from(is_inner);
        let (order, rows) = match block.table {
            Call::ID => {
                let (calls, arguments) = reader.calls_with_arguments(block);
                (sorter.order(&calls, |call| outer_first(call.duration, true)), Rows::Calls(calls, arguments))
            }
            Work::ID => sorter.sorted(reader.rows(block), Rows::Work, |work| {
                ON_DEVICE | outer_first(work.duration, work.parent.is_some())
            }),
            Allocation::ID => {
                let rows = reader.rows::<Allocation>(block);
                let rank = |one: &Allocation| selection.includes_process_id(one.process).then_some(INSTANT);
                (sorter.order_some(&rows, rank), Rows::Allocations(rows))
            }
            Range::ID => sorter.sorted(reader.rows(block), Rows::Ranges, |one| outer_first(one.duration, false)),
            Frame::ID => sorter.sorted(reader.rows(block), Rows::Frames, |_| 0),
            Mark::ID => sorter.sorted(reader.rows(block), Rows::Marks, |_| INSTANT),
            Counter::ID => sorter.sorted(reader.rows(block), Rows::Counters, |_| INSTANT),
            Sample::ID => sorter.sorted(reader.rows(block), Rows::Samples, |_| INSTANT),
            _ => sorter.sorted(reader.rows(block), Rows::Stalls, |one| outer_first(Some(one.duration), true)),
        };
        Self { rows, order, visited: 0 }
    }

    pub fn next_key(&self) -> Option<Key> {
        self.order.get(self.visited).map(|(key, _)| *key)
    }

    /// The row that has the next key.
    pub fn take(&mut self) -> usize {
        self.visited += 1;
        self.order[self.visited - 1].1 as usize
    }
}

struct Sorter<'a> {
    selection: &'a Selection,
    opening: u64,
}

impl Sorter<'_> {
    fn sorted<T: Timed>(
        &self,
        rows: Vec<T>,
        wrap: fn(Vec<T>) -> Rows,
        rank: impl Fn(&T) -> u64,
    ) -> (Vec<(Key, u32)>, Rows) {
        (self.order(&rows, rank), wrap(rows))
    }

    fn order<T: Timed>(&self, rows: &[T], rank: impl Fn(&T) -> u64) -> Vec<(Key, u32)> {
        self.order_some(rows, |row| row.is_selected(self.selection).then(|| rank(row)))
    }

    fn order_some<T: Timed>(&self, rows: &[T], rank: impl Fn(&T) -> Option<u64>) -> Vec<(Key, u32)> {
        let key = |row: &T| Some((row.time().unwrap_or(0).max(self.opening), rank(row)?));
        let mut order: Vec<_> = rows.iter().zip(0..).filter_map(|(row, index)| Some((key(row)?, index))).collect();
        // This sort is the one that gains from runs already in order.
        order.sort();
        order
    }
}
