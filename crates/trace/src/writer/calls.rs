//! The rows of `calls`, which have two more columns for their arguments.

use std::io::Write;

use super::{BLOCK_BYTES, Events, Writer};
use crate::codec::arguments::{self, FlatArguments, WordHistory};
use crate::codec::batch::ROWS;
use crate::codec::column::ColumnWriter;
use crate::codec::payload::Layout;
use crate::{ArgumentBlock, Blob, Call, Table, ValueWriter};

pub struct Calls {
    events: Events,
    history: WordHistory,
    /// The first `waiting` are those of the latest calls in the batch, each with its function.
    flat: [(u32, FlatArguments); ROWS],
    waiting: usize,
}

impl Calls {
    pub fn new() -> Box<Self> {
        let mut events = Events::new::<Call>();
        events.rows.layout.extend(arguments::COLUMNS.map(|column| Layout::new(column, "arguments")));
        events.rows.columns.resize_with(events.rows.layout.len(), ColumnWriter::default);
        Box::new(Self { events, history: WordHistory::default(), flat: [Default::default(); ROWS], waiting: 0 })
    }

    #[inline(never)]
    fn encode_flat(&mut self) {
        let [.., words, values] = &mut self.events.rows.columns[..] else { unreachable!("added in `new`") };
        let flat = &self.flat[..std::mem::take(&mut self.waiting)];
        self.history.put(
            words,
            flat.iter().map(|(function, flat)| (*function, flat.words())),
            flat.len(),
            FlatArguments::WORDS,
        );
        FlatArguments::put_values(values, flat.iter().map(|(_, flat)| flat));
    }

    fn encode(&mut self) {
        self.encode_flat();
        self.events.encode_batch();
    }
}

impl<W: Write> Writer<W> {
    /// Adds a call with its arguments, as [`crate::Arguments`] describes them. It takes at most 64 words.
    pub fn push_call(&mut self, call: &Call, words: &[u64], values: &ValueWriter) {
        self.add_call(call, words, values.as_bytes());
    }

    /// Adds a call with the arguments of the `row`th call of a block that was read.
    pub fn copy_call(&mut self, call: &Call, arguments: &ArgumentBlock, row: usize) {
        let (words, values) = arguments.encoded(row);
        if arguments.shift.is_none() || values.is_empty() {
            return self.add_call(call, words, values);
        }
        let mut shifted = ValueWriter::default();
        arguments.values(row).into_iter().flatten().for_each(|(key, value)| shifted.key(key).value(&value));
        self.push_call(call, words, &shifted);
    }

    /// The quick way to add a call of at most [`FlatArguments::WORDS`] words, to which `amend` may add.
    #[inline(always)]
    pub fn push_flat_call(&mut self, call: &Call, words: &[u64], amend: impl FnOnce(&mut FlatArguments)) {
        let calls = &mut *self.calls;
        let (function, arguments) = &mut calls.flat[calls.waiting % ROWS];
        calls.waiting += 1;
        *function = call.function;
        arguments.set(words);
        amend(arguments);
        calls.events.hold(call);
        if calls.events.batch.is_full() {
            self.close_calls();
        }
    }

    fn add_call(&mut self, call: &Call, words: &[u64], values: &[u8]) {
        let calls = &mut *self.calls;
        if calls.waiting > 0 {
            calls.encode_flat();
        }
        calls.events.hold(call);
        let [.., word_column, value_column] = &mut calls.events.rows.columns[..] else {
            unreachable!("added in `new`")
        };
        calls.history.put(word_column, [(call.function, words)].into_iter(), 1, words.len());
        value_column.put_bytes(values);
        if value_column.values.len() >= BLOCK_BYTES || calls.events.batch.is_full() {
            self.close_calls();
        }
    }

    /// Adds a few hundred calls that have no times and only words. Each is like `first` but for its function, and has the
    /// next id and order of return. `words` holds a count and that many words for each of `functions`.
    pub fn push_untimed_streak(&mut self, first: &Call, functions: &[u32], mut words: &[u64]) {
        const { assert!(Call::COLUMNS.len() == 9, "every column of `calls` must be written here") };
        let (count, Some(first_return)) = (functions.len(), first.return_order) else { return };
        if count == 0 {
            return;
        }
        self.calls.encode();
        let Calls { events: Events { rows: block, .. }, history, .. } = &mut *self.calls;
        let [id, return_order, thread, function, start, duration, flags, status, site, word_column, value_column] =
            &mut block.columns[..]
        else {
            unreachable!("a writer has every column of its table")
        };
        id.put_progression(first.id, 1, count as u64);
        return_order.put_progression(first_return, 1, count as u64);
        thread.put_progression(first.thread.into(), 0, count as u64);
        flags.put_progression(first.flags.0.into(), 0, count as u64);
        function.put_integers(const { Call::COLUMNS[3].1 }, functions.iter().map(|&id| id.into()), count);
        let rows = block.count..block.count + count as u32;
        [start, duration, status, site].into_iter().for_each(|column| column.put_nulls(rows.clone()));
        let mean_words = words.len().div_ceil(count);
        let with_words = |&function| {
            let own;
            (own, words) = words[1..].split_at(words[0] as usize);
            (function, own)
        };
        history.put(word_column, functions.iter().map(with_words), count, mean_words);
        value_column.values.append(count).repeat(0, count);
        block.count = rows.end;
        [first.id, first.id + (count as u64 - 1)].into_iter().for_each(|id| block.extent.cover_call(Some(id)));
        self.close_calls();
    }

    #[inline(never)]
    fn close_calls(&mut self) {
        self.calls.encode();
        if self.calls.events.rows.is_full() {
            self.write_definitions();
            self.write_calls();
        }
    }

    #[inline(never)]
    pub(super) fn write_calls(&mut self) {
        // So that wherever the file is cut, its calls have their data.
        self.write_events(const { super::place(Blob::ID) });
        self.calls.encode();
        self.output.write_rows(&mut self.calls.events.rows);
        self.calls.history.reset();
    }
}
