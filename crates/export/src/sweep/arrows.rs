//! Pairs calls with their work. A call must know of its work before that is reached, so a block of calls looks ahead
//! into the blocks of work whose headers name its ids. An arrow exists only if both ends are exported, in that order.

use gpuscope_analysis::Selection;
use gpuscope_analysis::rows::Rows;
use gpuscope_trace::{Extent, Table, Work};
use rustc_hash::FxHashMap;

use super::Source;

/// An arrow's number is its work's block and row.
const ROW_BITS: u32 = 20;
/// So many rows that were looked into are kept for their turn, about 20 MB. Others are decoded twice.
const EARLY_ROWS: u32 = 100_000;

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    Called,
    Passed,
}

#[derive(Default)]
struct Links {
    /// Call ids with their arrows, in order.
    by_call: Vec<(u64, u64)>,
    /// Of a block of work, by row.
    progress: Vec<Progress>,
    /// Of a block of calls: where the last search ended, which is mostly where the next does.
    cursor: usize,
}

pub struct Pairing<'a> {
    selection: &'a Selection,
    blocks: &'a [Source<'a>],
    /// The blocks of work that are not finished.
    ahead: Vec<usize>,
    links: Vec<Links>,
    /// Those that were looked into and are not yet open, and how many rows they have.
    early: FxHashMap<usize, Rows>,
    early_rows: u32,
}

impl<'a> Pairing<'a> {
    pub fn new(selection: &'a Selection, blocks: &'a [Source<'a>]) -> Self {
        let ahead = (0..blocks.len()).filter(|&at| blocks[at].block.table == Work::ID).collect();
        let links = blocks.iter().map(|_| Links::default()).collect();
        Self { selection, blocks, ahead, links, early: FxHashMap::default(), early_rows: 0 }
    }

    pub fn open(&mut self, at: usize) -> Rows {
        let early = self.early.remove(&at).inspect(|_| self.early_rows -= self.blocks[at].block.rows);
        let rows = early.unwrap_or_else(|| self.blocks[at].read());
        match &rows {
            Rows::Work(work) if self.links[at].progress.is_empty() => self.links[at] = self.index(at, work),
            Rows::Calls(..) => self.look_ahead(at),
            _ => {}
        }
        rows
    }

    pub fn close(&mut self, at: usize) {
        self.links[at] = Links::default();
        if let Ok(place) = self.ahead.binary_search(&at) {
            self.ahead.remove(place);
        }
    }

    fn look_ahead(&mut self, at: usize) {
        let Extent { first_call: first, last_call: last, .. } = self.blocks[at].block.extent;
        let mut by_call = Vec::new();
        for &other in &self.ahead {
            let Source { reader, block } = self.blocks[other];
            if block.extent.first_call.max(first) > block.extent.last_call.min(last) {
                continue;
            }
            if self.links[other].progress.is_empty() {
                let work = reader.rows(block);
                self.links[other] = self.index(other, &work);
                if !work.is_empty() && self.early_rows + block.rows <= EARLY_ROWS {
                    self.early_rows += block.rows;
                    self.early.insert(other, Rows::Work(work));
                }
            }
            let theirs = &self.links[other].by_call;
            let theirs = &theirs[theirs.partition_point(|link| link.0 < first)..];
            by_call.extend(theirs.iter().take_while(|link| link.0 <= last));
        }
        by_call.sort();
        self.links[at].by_call = by_call;
    }

    fn index(&self, at: usize, rows: &[Work]) -> Links {
        let numbered = rows.iter().zip((at as u64 + 1) << ROW_BITS..);
        let numbered = numbered.filter(|(work, _)| self.selection.includes_work(work));
        let mut by_call: Vec<_> = numbered.filter_map(|(work, arrow)| Some((work.call?, arrow))).collect();
        by_call.sort();
        Links { by_call, progress: vec![Progress::Waiting; rows.len()], cursor: 0 }
    }

    /// Adds the arrows that start at this call.
    #[inline]
    pub fn leave(&mut self, at: usize, call: u64, arrows: &mut Vec<u64>) {
        let Links { by_call, cursor, .. } = &self.links[at];
        let (before, after) = by_call.split_at(*cursor);
        let is_right = before.last().is_none_or(|link| link.0 < call) && after.first().is_none_or(|l| l.0 >= call);
        let mut next = if is_right { *cursor } else { by_call.partition_point(|link| link.0 < call) };
        while let Some(&(_, arrow)) = self.links[at].by_call.get(next).filter(|link| link.0 == call) {
            let (block, row) = ((arrow >> ROW_BITS) as usize - 1, arrow as usize & ((1 << ROW_BITS) - 1));
            if let Some(progress @ Progress::Waiting) = self.links[block].progress.get_mut(row) {
                *progress = Progress::Called;
                arrows.push(arrow);
            }
            next += 1;
        }
        self.links[at].cursor = next;
    }

    /// The arrow that ends at this row of work.
    #[inline]
    pub fn arrive(&mut self, at: usize, row: usize) -> Option<u64> {
        let progress = std::mem::replace(self.links[at].progress.get_mut(row)?, Progress::Passed);
        (progress == Progress::Called).then_some((at as u64 + 1) << ROW_BITS | row as u64)
    }
}
