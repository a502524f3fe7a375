//! The file being written, with the tables that any part of the recorder adds to: strings, metrics, blobs and notes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::mem::{Discriminant, discriminant};

use gpuscope_trace::{Blob, Metric, Note, Text, Writer};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::remark::Remark;

/// Past this many bytes the known strings are forgotten, and get new ids if they come again.
const INTERNED_BYTES: usize = 4 << 20;
/// Past this many, only the first note of each sort is kept.
const MAX_NOTES: usize = 1000;
const BLOB_PART_BYTES: usize = 1 << 20;

struct Tally {
    id: u32,
    count: u64,
    written: u64,
}

pub struct Journal {
    pub writer: Writer<File>,
    strings: FxHashMap<Box<str>, u32>,
    interned_bytes: usize,
    next_string: u32,
    next_metric: u32,
    next_blob: u64,
    remarks: BTreeMap<Remark, Tally>,
    sorts: FxHashSet<Discriminant<Remark>>,
}

impl Journal {
    pub fn new(file: File) -> io::Result<Self> {
        let writer = Writer::new(file)?;
        let (strings, remarks, sorts) = Default::default();
        Ok(Self { writer, strings, interned_bytes: 0, next_string: 0, next_metric: 0, next_blob: 0, remarks, sorts })
    }

    /// Gives it its id.
    pub fn define_metric(&mut self, metric: Metric) -> u32 {
        self.writer.define(&Metric { id: self.next_metric, ..metric });
        self.next_metric += 1;
        self.next_metric - 1
    }

    /// For a blob whose parts are written as they come.
    pub fn next_blob_id(&mut self) -> u64 {
        self.next_blob += 1;
        self.next_blob - 1
    }

    /// Returns its id.
    pub fn add_blob(&mut self, bytes: &[u8]) -> u64 {
        let (id, total_bytes) = (self.next_blob_id(), bytes.len() as u64);
        for offset in (0..bytes.len().max(1)).step_by(BLOB_PART_BYTES) {
            let data = bytes[offset..bytes.len().min(offset + BLOB_PART_BYTES)].into();
            self.writer.push(&Blob { id, total_bytes, offset: offset as u64, data });
        }
        id
    }

    pub fn intern(&mut self, text: &str) -> u32 {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        self.interned_bytes += text.len() + size_of::<(Box<str>, u32)>();
        if self.interned_bytes > INTERNED_BYTES {
            self.strings.clear();
            self.interned_bytes = 0;
        }
        let id = self.add_string(text.into());
        self.strings.insert(text.into(), id);
        id
    }

    /// With an id of its own, so that the text can be replaced.
    pub fn add_string(&mut self, text: String) -> u32 {
        self.writer.define(&Text { id: self.next_string, text });
        self.next_string += 1;
        self.next_string - 1
    }

    /// Equal remarks become one note, with the sum of their amounts.
    #[cold]
    pub fn remark(&mut self, remark: Remark, amount: u64) {
        if amount == 0 {
            return;
        }
        let id = self.remarks.len();
        if self.sorts.insert(discriminant(&remark)) || id < MAX_NOTES || self.remarks.contains_key(&remark) {
            let tally = self.remarks.entry(remark).or_insert(Tally { id: id as u32, count: 0, written: 0 });
            tally.count = tally.count.saturating_add(amount);
        } else {
            self.remark(Remark::NoteLimit { limit: MAX_NOTES }, 1);
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        for (remark, tally) in self.remarks.iter_mut().filter(|(_, tally)| tally.written != tally.count) {
            self.writer.define(&remark.note(tally.id, tally.count));
            tally.written = tally.count;
        }
        self.writer.flush()
    }

    pub fn has_problem(&self) -> bool {
        self.remarks.keys().any(|remark| matches!(remark, Remark::Untraced(_)))
    }

    pub fn notes(&self) -> Vec<Note> {
        self.remarks.iter().map(|(remark, tally)| remark.note(tally.id, tally.count)).collect()
    }

    /// Returns the size of the file.
    pub fn finish(mut self) -> io::Result<u64> {
        self.flush()?;
        self.writer.finish().map(|(_, bytes)| bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_past_the_limit_are_counted_and_crowd_out_no_other_sort() {
        let mut journal = Journal::new(tempfile::tempfile().unwrap()).unwrap();
        (0..MAX_NOTES + 7).chain([0]).for_each(|number| journal.remark(Remark::Untraced(number.to_string()), 1));
        journal.remark(Remark::Corrupt, 3);
        let notes = journal.notes();
        let of_kind = |kind: &str| Vec::from_iter(notes.iter().filter(|note| note.kind == kind));
        assert_eq!(of_kind("untraced").len(), MAX_NOTES);
        assert_eq!(of_kind("corrupt_records")[0].lost_events, Some(3));
        assert!(of_kind("note_limit")[0].message.contains("than 1000 different notes, so 7 "), "{notes:?}");
        assert_eq!(FxHashSet::from_iter(notes.iter().map(|note| note.id)).len(), MAX_NOTES + 2);
    }
}
