//! The quick way for the calls of a trace without times.

use std::io::Write;

use super::Writer;
use crate::{Call, Table};

impl<W: Write> Writer<W> {
    /// Adds a few hundred calls that have only words. Each is like `first` but for its function, and has the next id
    /// and order of return. `words` holds a count and that many words for each of `functions`.
    pub fn push_untimed_streak(&mut self, first: &Call, functions: &[u32], mut words: &[u64]) {
        const { assert!(Call::COLUMNS.len() == 9, "every column of `calls` must be written here") };
        let (count, Some(first_return)) = (functions.len(), first.return_order) else { return };
        if count == 0 {
            return;
        }
        self.encode_batch();
        let [id, return_order, thread, function, start, duration, flags, status, site, word_column, value_column] =
            &mut self.calls.columns[..]
        else {
            unreachable!("a writer has every column of its table")
        };
        id.put_progression(first.id, 1, count as u64);
        return_order.put_progression(first_return, 1, count as u64);
        thread.put_progression(first.thread.into(), 0, count as u64);
        flags.put_progression(first.flags.0.into(), 0, count as u64);
        function.put_integers(const { Call::COLUMNS[3].1 }, functions.iter().map(|&id| id.into()), count);
        let rows = self.calls.count..self.calls.count + count as u32;
        [start, duration, status, site].into_iter().for_each(|column| column.put_nulls(rows.clone()));
        for &function in functions {
            let own;
            (own, words) = words[1..].split_at(words[0] as usize);
            self.words.put(word_column, function, own.iter().copied());
        }
        let mut no_values = value_column.values.append(count);
        (0..count).for_each(|_| no_values.byte(0));
        drop(no_values);
        self.calls.count = rows.end;
        [first.id, first.id + (count as u64 - 1)].into_iter().for_each(|id| self.calls.extent.cover_call(Some(id)));
        self.close_batch();
    }
}
