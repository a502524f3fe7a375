//! Pairs calls with their work. A call must know of its work before that is reached, so a block of calls looks ahead
//! into the blocks of work whose headers name its ids. An arrow exists only if both ends are exported, in that order.

use gpuscope_analysis::Selection;
use gpuscope_trace::{Block, Reader, Table, Work};

use super::decoded::Rows;

/// An arrow's number is its work's block and row.
const ROW_BITS: u32 = 20;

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

pub struct Arrows<'a> {
    reader: &'a Reader,
    selection: &'a Selection,
    blocks: &'a [&'a Block],
    /// The blocks of work that are not finished.
    ahead: Vec<usize>,
    links: Vec<Links>,
    leaving: Vec<u64>,
}

impl<'a> Arrows<'a> {
    pub fn new(reader: &'a Reader, selection: &'a Selection, blocks: &'a [&'a Block]) -> Self {
        let ahead = (0..blocks.len()).filter(|&at| blocks[at].table == Work::ID).collect();
        let links = blocks.iter().map(|_| Links::default()).collect();
        Self { reader, selection, blocks, ahead, links, leaving: Vec::new() }
    }

    pub fn open(&mut self, at: usize, rows: &Rows) {
        match rows {
            Rows::Work(work) if self.links[at].progress.is_empty() => self.links[at] = self.index(at, work),
            Rows::Calls(..) => self.look_ahead(at),
            _ => {}
        }
    }

    pub fn close(&mut self, at: usize) {
        self.links[at] = Links::default();
        if let Ok(place) = self.ahead.binary_search(&at) {
            self.ahead.remove(place);
        }
    }

    fn look_ahead(&mut self, at: usize) {
        let (first, last) = (self.blocks[at].extent.first_call, self.blocks[at].extent.last_call);
        let mut by_call = Vec::new();
        for &other in &self.ahead {
            let block = self.blocks[other];
            if block.extent.first_call.max(first) > block.extent.last_call.min(last) {
                continue;
            }
            if self.links[other].progress.is_empty() {
                self.links[other] = self.index(other, &self.reader.rows(block));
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

    /// The arrows that start at this call.
    pub fn leave(&mut self, at: usize, call: u64) -> &[u64] {
        self.leaving.clear();
        let Links { by_call, cursor, .. } = &self.links[at];
        let (before, after) = by_call.split_at(*cursor);
        let is_right = before.last().is_none_or(|link| link.0 < call) && after.first().is_none_or(|l| l.0 >= call);
        let mut next = if is_right { *cursor } else { by_call.partition_point(|link| link.0 < call) };
        while let Some(&(_, arrow)) = self.links[at].by_call.get(next).filter(|link| link.0 == call) {
            let (block, row) = ((arrow >> ROW_BITS) as usize - 1, arrow as usize & ((1 << ROW_BITS) - 1));
            if let Some(progress @ Progress::Waiting) = self.links[block].progress.get_mut(row) {
                *progress = Progress::Called;
                self.leaving.push(arrow);
            }
            next += 1;
        }
        self.links[at].cursor = next;
        &self.leaving
    }

    /// The arrow that ends at this row of work.
    pub fn arrive(&mut self, at: usize, row: usize) -> Option<u64> {
        let progress = std::mem::replace(self.links[at].progress.get_mut(row)?, Progress::Passed);
        (progress == Progress::Called).then_some((at as u64 + 1) << ROW_BITS | row as u64)
    }
}
