//! The quick way for rows that come by the million. They wait for their like, and are encoded a column at a time.

use std::io::Write;

use super::{EVENTS, Rows, Writer};
use crate::{Call, Event, Range, Work};

/// So that they stay in the first-level cache.
const ROWS: usize = 64;

#[derive(Default)]
pub struct Held {
    ranges: Vec<Range>,
    work: Vec<Work>,
    calls: Vec<Call>,
    /// For each of the calls, a count and that many words.
    words: Vec<u64>,
}

impl<W: Write> Writer<W> {
    #[inline(always)]
    pub fn push_range(&mut self, range: Range) {
        self.held.ranges.push(range);
        if self.held.ranges.len() == ROWS {
            self.release(|held| &mut held.ranges);
        }
    }

    #[inline(always)]
    pub fn push_work(&mut self, work: Work) {
        self.held.work.push(work);
        if self.held.work.len() == ROWS {
            self.release(|held| &mut held.work);
        }
    }

    /// For calls that have no values, and that make no streaks because they have sites.
    #[inline(always)]
    pub fn push_sited_call(&mut self, call: Call, words: &[u64]) {
        self.held.calls.push(call);
        self.held.words.push(words.len() as u64);
        self.held.words.extend(words.iter().copied());
        if self.held.calls.len() == ROWS {
            self.release_calls();
        }
    }

    pub(super) fn release_all(&mut self) {
        self.release(|held| &mut held.ranges);
        self.release(|held| &mut held.work);
        self.release_calls();
    }

    #[inline(never)]
    fn release<T: Event>(&mut self, table: impl Fn(&mut Held) -> &mut Vec<T>) {
        let held = table(&mut self.held);
        if held.is_empty() {
            return;
        }
        let rows = self.events.entry(T::ID).or_insert_with(|| Rows::new::<T>(EVENTS));
        rows.take_all(held);
        if rows.is_full() {
            self.write_definitions();
            self.events.entry(T::ID).and_modify(|rows| _ = self.output.write_rows(rows));
        }
    }

    #[inline(never)]
    fn release_calls(&mut self) {
        self.encode_batch();
        let [.., word_column, value_column] = &mut self.calls.columns[..] else { unreachable!("added in `new`") };
        let mut rest = &self.held.words[..];
        for call in &self.held.calls {
            let words;
            (words, rest) = rest[1..].split_at(rest[0] as usize);
            self.words.put(word_column, call.function, words.iter().copied());
        }
        value_column.values.append(ROWS).bytes(&[0; ROWS][..self.held.calls.len()]);
        self.held.words.clear();
        self.calls.take_all(&mut self.held.calls);
        self.close_batch();
    }
}

impl Rows {
    #[inline]
    fn take_all<T: Event>(&mut self, rows: &mut Vec<T>) {
        let mut extent = self.extent;
        rows.iter().for_each(|row| row.cover(&mut extent));
        T::put_all(rows, &mut self.columns, self.count);
        (self.extent, self.count) = (extent, self.count + rows.len() as u32);
        rows.clear();
    }
}
