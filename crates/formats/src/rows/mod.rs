//! Turns what profilers of CUDA and HIP have in common into the rows of a recording, in bounded memory.

mod known;
mod links;
mod memory;
mod sorter;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_trace::{Attributes, ClockSnapshot, Event, Extent, Note, Recording, Value, ValueWriter, Work};

pub use self::known::{Id, Known, ROW_BYTES, hash};
use self::links::Links;
pub use self::links::{Correlation, ForeignCall};
use self::memory::Memory;
pub use self::memory::MemoryEvent;
pub use self::sorter::Sorter;
use crate::damage::Damage;
use crate::{ImportError, Output, Result, limits};

/// Times past this, which is in 2001, count from 1970: no machine has been up that long.
pub const UNIX_TIMES: u64 = 1_000_000_000_000_000_000;
/// Further kinds of what was left out are counted together.
const MAX_REASONS: usize = 20;

pub struct Rows<'w, 'f> {
    pub known: Known,
    /// The Unix time, in nanoseconds, from which the file's times count.
    pub epoch: Option<i64>,
    /// The process that owns the queues which no call led to.
    pub main_process: Option<u32>,
    pub command: Option<Vec<String>>,
    writer: &'w mut Output<'f>,
    links: Links,
    memory: Memory,
    extent: Extent,
    has_calls: bool,
    left_out: BTreeMap<String, u64>,
    damage: Damage,
    notes: Vec<Note>,
}

impl<'w, 'f> Rows<'w, 'f> {
    pub fn new(writer: &'w mut Output<'f>) -> Self {
        Self {
            known: Known::default(),
            epoch: None,
            main_process: None,
            command: None,
            writer,
            links: Links::default(),
            memory: Memory::default(),
            extent: Extent::EMPTY,
            has_calls: false,
            left_out: BTreeMap::new(),
            damage: Damage::default(),
            notes: Vec::new(),
        }
    }

    /// A row that needs no linking.
    pub fn push(&mut self, row: &impl Event) {
        row.cover(&mut self.extent);
        self.writer.push(row);
    }

    pub fn call(&mut self, call: ForeignCall) {
        self.cover(call.start, call.duration);
        self.has_calls = true;
        self.links.call(call);
    }

    /// Its id, call and timing are filled in here, and a kernel that is a collective is marked.
    pub fn work(&mut self, work: &Work, correlation: Correlation) {
        work.cover(&mut self.extent);
        self.links.work(work, correlation);
    }

    pub fn memory(&mut self, event: MemoryEvent) {
        self.cover(event.time, None);
        self.memory.add(event);
    }

    /// The start and duration. An event without them is counted as damage.
    pub fn span(&mut self, start: Option<u64>, end: Option<u64>) -> Option<(u64, u64)> {
        let span = start.zip(end.filter(|&end| end <= i64::MAX as u64));
        let span = span.and_then(|(start, end)| Some((start, end.checked_sub(start)?)));
        if span.is_none() {
            self.damage(|| "lacks its start or its end, or ends before it starts".into());
        }
        span
    }

    /// The attributes for two sizes in three dimensions.
    pub fn sizes(&mut self, names: [&str; 2], sizes: [Option<u64>; 6]) -> Option<Attributes> {
        let mut list = ValueWriter::default();
        for (name, size) in names.into_iter().zip(sizes.chunks(3)).filter(|(_, size)| !size.contains(&None)) {
            let list = list.key(self.known.intern(name.as_bytes()));
            list.array(|list| size.iter().flatten().for_each(|&length| list.value(&Value::Uint(length))));
        }
        list.attributes()
    }

    /// Makes the recording last through this span.
    pub fn cover(&mut self, start: u64, duration: Option<u64>) {
        self.extent.first_ns = self.extent.first_ns.min(start);
        self.extent.last_ns = self.extent.last_ns.max(start.saturating_add(duration.unwrap_or(0)));
    }

    /// The earliest time so far.
    pub fn start(&self) -> Option<u64> {
        self.extent.has_times().then_some(self.extent.first_ns)
    }

    /// Counts events that are sound, but have no place in a recording.
    pub fn leave_out(&mut self, what: &str, count: u64) {
        let what = if self.left_out.len() < MAX_REASONS || self.left_out.contains_key(what) { what } else { "others" };
        match self.left_out.get_mut(what) {
            _ if count == 0 => {}
            Some(total) => *total = total.saturating_add(count),
            None => _ = self.left_out.insert(what.into(), count),
        }
    }

    /// Counts an event that cannot be used, which makes the recording incomplete.
    pub fn damage(&mut self, why: impl FnOnce() -> String) {
        self.damage.add(why);
    }

    pub fn note(&mut self, kind: &str, message: String) {
        self.notes.push(Note { kind: kind.into(), message, ..Note::default() });
    }

    /// To be asked after each event.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.known.bytes > limits::NAME_BYTES { Err(ImportError::TooManyNames) } else { Ok(()) }
    }

    /// `tool` made the trace, and `source` completes "Imported from".
    pub fn finish(mut self, tool: &str, source: &str) -> Result<()> {
        let links = std::mem::take(&mut self.links);
        let unlinked = links.write(&mut self.known, self.writer).map_err(ImportError::Temporary)?;
        std::mem::take(&mut self.memory).write(self.writer).map_err(ImportError::Temporary)?;
        self.write_notes(source, unlinked);

        let (start, end) = (self.start().unwrap_or(0), self.start().map(|_| self.extent.last_ns));
        let command = self.command.or_else(|| self.known.processes.rows[self.main_process? as usize].command.clone());
        self.writer.define(&Recording { id: 0, start, end, producer: crate::producer(tool), command });
        if let Some(unix_time) = self.epoch.and_then(|epoch| epoch.checked_add_unsigned(start)) {
            self.writer.push(&ClockSnapshot { host: 0, time: start, unix_time });
        }
        self.known.queues.rows.iter_mut().for_each(|queue| queue.process = queue.process.or(self.main_process));
        self.known.write(self.writer, start);
        Ok(())
    }

    fn write_notes(&mut self, source: &str, unlinked: u64) {
        self.note("imported", format!("Imported from {source}."));
        self.notes.rotate_right(1);
        self.notes.extend(self.damage.note());
        let mut left_out = Vec::from_iter(std::mem::take(&mut self.left_out));
        left_out.sort_by_key(|(_, count)| Reverse(*count));
        let left_out: Vec<_> = left_out.iter().map(|(what, count)| format!("{what} {count}")).collect();
        if !left_out.is_empty() {
            self.note("not_imported", format!("These events are not imported: {}.", left_out.join(", ")));
        }
        if unlinked > 0 && self.has_calls {
            let message = format!("The file lacks the call for {unlinked} of its kernels, copies and fills.");
            self.note("work_without_call", message);
        }
        self.notes.drain(..).zip(0..).for_each(|(note, id)| self.writer.define(&Note { id, ..note }));
    }
}
