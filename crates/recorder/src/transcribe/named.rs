//! Ranges and marks from NVTX, and OpenMP's regions.

use std::hash::BuildHasher;
use std::mem::ManuallyDrop;

use gpuscope_ring::Record;
use gpuscope_ring::named::{self, Action, Construct, Extras, Named, OPENMP_DOMAIN, Payload};
use gpuscope_trace::{Attributes, Mark, Range, Thread, Value, ValueWriter};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::frames::{Moment, Schedule, calls};
use super::{Stream, Transcriber};
use crate::journal::Journal;
use crate::remark::Remark;

/// These bound the recorder's memory. A range beyond them is written at once, without its end.
const MAX_PUSHED: usize = 4096;
const MAX_STARTED: usize = 250_000;
const MAX_NAMES: usize = 1 << 16;
const CACHED_TEXTS: usize = 1024;

/// A range that has not ended.
pub struct Open {
    name: u32,
    domain: Option<u32>,
    began: Moment,
    attributes: Option<Box<Attributes>>,
}

/// On its thread's stack, with the domain's number and the level by which a pop finds it.
pub type Pushed = ((u16, u16), Open);

/// What one process has named.
#[derive(Default)]
pub struct Names {
    domains: FxHashMap<u16, u32>,
    categories: FxHashMap<(u16, u32), String>,
    /// By id, each with the thread that started it.
    started: FxHashMap<u64, (u32, Open)>,
    /// By tid: the living threads that have rows, and the names of those that have none yet.
    threads: FxHashMap<u64, Thread>,
    thread_names: FxHashMap<u64, String>,
}

/// What all processes share.
#[derive(Default)]
pub struct Namer {
    /// The ids of recent texts, by the words that they came in. It spares most a decoding and an allocation.
    texts: Vec<(Vec<u64>, Option<u32>)>,
    openmp: Option<u32>,
    scratch: ValueWriter,
    pub ranges: u64,
    pub marks: u64,
}

impl Namer {
    #[inline(always)]
    fn intern(&mut self, words: &[u64], journal: &mut Journal) -> u32 {
        let slot = words.iter().fold(0, |hash, word| FxBuildHasher.hash_one(hash ^ word)) as usize % CACHED_TEXTS;
        match self.texts.get(slot) {
            Some((known, Some(id))) if known.len() == words.len() && known.iter().zip(words).all(|(a, b)| a == b) => {
                *id
            }
            _ => self.remember(slot, words, journal),
        }
    }

    #[cold]
    fn remember(&mut self, slot: usize, words: &[u64], journal: &mut Journal) -> u32 {
        self.texts.resize_with(CACHED_TEXTS, Default::default);
        let (known, id) = &mut self.texts[slot];
        words.clone_into(known);
        *id.insert(journal.intern(&named::text(words)))
    }

    #[inline(never)]
    fn attributes(&mut self, extras: Extras, category: Option<&String>, journal: &mut Journal) -> Attributes {
        self.scratch.clear();
        let mut put = |name, value| self.scratch.key(journal.intern(name)).value(&value);
        match extras.payload {
            Some(Payload::Unsigned(value)) => put("payload", Value::Uint(value)),
            Some(Payload::Signed(value)) => put("payload", Value::Int(value)),
            Some(Payload::Real(value)) => put("payload", Value::Float64(value)),
            None => {}
        }
        for (name, number) in [("color", extras.color), ("category", extras.category)] {
            if number != 0 {
                put(name, Value::Uint(number.into()));
            }
        }
        if let Some(name) = category {
            self.scratch.key(journal.intern("category_name")).text(name.as_bytes());
        }
        Attributes::from(&self.scratch)
    }

    /// Only if recording was on for some of it. It has no attributes yet.
    #[inline(always)]
    fn row(
        &mut self,
        thread: u32,
        (name, domain, began): (u32, Option<u32>, Moment),
        end: Option<Moment>,
        schedule: &Schedule,
    ) -> Option<ManuallyDrop<Range>> {
        schedule.window().filter(|on| began.time < on.end && end.is_none_or(|end| end.time >= on.start))?;
        self.ranges += 1;
        let (first_call, last_call) = end.map(|end| calls(began, end)).unwrap_or_default();
        let (start, duration) = (Some(began.time), end.map(|end| end.time.saturating_sub(began.time)));
        let (thread, queue, attributes) = (Some(thread), None, None);
        Some(ManuallyDrop::new(Range {
            thread,
            queue,
            name,
            domain,
            start,
            duration,
            first_call,
            last_call,
            attributes,
        }))
    }

    fn write(&mut self, thread: u32, open: Open, end: Option<Moment>, schedule: &Schedule, journal: &mut Journal) {
        if let Some(range) = self.row(thread, (open.name, open.domain, open.began), end, schedule) {
            journal
                .writer
                .push(&Range { attributes: open.attributes.map(|own| *own), ..ManuallyDrop::into_inner(range) });
        }
    }
}

impl Names {
    /// A thread is about to get its row.
    pub fn name_thread(&mut self, thread: &mut Thread) {
        thread.name = thread.tid.and_then(|tid| self.thread_names.remove(&tid)).or(thread.name.take());
    }

    pub fn add_thread(&mut self, thread: Thread) {
        self.threads.extend(thread.tid.map(|tid| (tid, thread)));
    }

    pub fn close(self, namer: &mut Namer, schedule: &Schedule, journal: &mut Journal) {
        self.started.into_values().for_each(|(thread, open)| namer.write(thread, open, None, schedule, journal));
    }
}

impl Transcriber {
    /// The quick way, for a push without attributes and a pop of such a range. `None` leaves it to the general way.
    #[inline(always)]
    pub(super) fn plain_named(&mut self, stream: &mut Stream, record: Record) -> Option<()> {
        let (named, thread) = (Named::from_head(record.head)?, stream.thread?);
        let now = Moment { time: self.clock.ns(record.ticks), next_call: self.calls_entered };
        let (key, has_room) = ((named.domain, named.level), stream.pushed.len() < MAX_PUSHED);
        let open = match named.action {
            Action::Push if has_room && !Extras::are_in(record.head) => {
                let domain = match named.domain {
                    0 => None,
                    _ => self.processes.get(stream.member)?.names.domains.get(&named.domain).copied(),
                };
                Open { name: self.namer.intern(record.words, &mut self.journal), domain, began: now, attributes: None }
            }
            Action::Region if has_room => self.open_region(stream, record.words, now)?,
            Action::Pop => {
                let &(pushed, Open { name, domain, began, attributes: None }) = stream.pushed.last()? else {
                    return None;
                };
                (pushed == key).then_some(())?;
                // Neither owns anything, and dropping them would make the compiler keep them in memory.
                std::mem::forget(stream.pushed.pop());
                if let Some(range) = self.namer.row(thread, (name, domain, began), Some(now), &self.schedule) {
                    self.journal.writer.push_inlined(&*range);
                }
                return Some(());
            }
            _ => return None,
        };
        stream.pushed.push((key, open));
        Some(())
    }

    /// `None` if it makes no sense.
    #[inline(never)]
    pub(super) fn take_named(&mut self, stream: &mut Stream, record: Record) -> Option<()> {
        let named = Named::from_head(record.head)?;
        let now = Moment { time: self.clock.ns(record.ticks), next_call: self.calls_entered };
        let (key, thread) = ((named.domain, named.level), self.thread(stream));
        let open = match named.action {
            Action::Push => self.open(stream, named, record, now)?,
            Action::Region => self.open_region(stream, record.words, now)?,
            Action::Pop => {
                // Its push may have been the parent process's.
                if let Some(at) = stream.pushed.iter().rposition(|(pushed, _)| *pushed == key) {
                    self.namer.write(thread, stream.pushed.remove(at).1, Some(now), &self.schedule, &mut self.journal);
                }
                return Some(());
            }
            _ => return self.other_named(stream, named, record, now),
        };
        match stream.pushed.len() < MAX_PUSHED {
            true => stream.pushed.push((key, open)),
            false => self.give_up(thread, open),
        }
        Some(())
    }

    /// At the end of a thread.
    pub(super) fn close_named(&mut self, stream: &mut Stream) {
        let Some(thread) = stream.thread else { return };
        for (_, open) in stream.pushed.drain(..) {
            self.namer.write(thread, open, None, &self.schedule, &mut self.journal);
        }
        if let Some((member, tid)) = self.processes.get(stream.member).zip(stream.announced.tid) {
            member.names.threads.remove(&tid);
        }
    }

    fn open(&mut self, stream: &Stream, named: Named, record: Record, began: Moment) -> Option<Open> {
        let mut text = record.words;
        let extras = Extras::take(record.head, &mut text);
        let name = self.namer.intern(text, &mut self.journal);
        let names = &self.processes.get(stream.member)?.names;
        let attributes = extras.map(|extras| {
            let category = names.categories.get(&(named.domain, extras.category));
            self.namer.attributes(extras, category, &mut self.journal).into()
        });
        Some(Open { name, domain: names.domains.get(&named.domain).copied(), began, attributes })
    }

    #[inline(always)]
    fn open_region(&mut self, stream: &Stream, words: &[u64], began: Moment) -> Option<Open> {
        let &[construct, code] = words else { return None };
        Construct::SPELLINGS.get(construct as usize)?;
        let name = self.labelled(stream.member, code, Some(construct as u8))?.label;
        let domain = Some(*self.namer.openmp.get_or_insert_with(|| self.journal.intern("openmp")));
        Some(Open { name, domain, began, attributes: None })
    }

    fn other_named(&mut self, stream: &mut Stream, named: Named, record: Record, now: Moment) -> Option<()> {
        let thread = self.thread(stream);
        if named.action == Action::Mark {
            let Open { name, domain, attributes, .. } = self.open(stream, named, record, now)?;
            if self.schedule.is_on(now.time) {
                let (thread, time, call) = (Some(thread), Some(now.time), stream.open.last().map(|open| open.id));
                self.journal.writer.push(&Mark {
                    thread,
                    name,
                    domain,
                    time,
                    call,
                    attributes: attributes.map(|own| *own),
                });
                self.namer.marks += 1;
            }
            return Some(());
        }
        let names = &mut self.processes.get(stream.member)?.names;
        match (named.action, record.words) {
            (Action::Start, &[id, ref words @ ..]) => {
                let open = self.open(stream, named, Record { words, ..record }, now)?;
                let started = &mut self.processes.get(stream.member)?.names.started;
                match started.len() < MAX_STARTED {
                    true => _ = started.insert(id, (thread, open)),
                    false => self.give_up(thread, open),
                }
            }
            (Action::End, [id]) => {
                if let Some((starter, open)) = names.started.remove(id) {
                    self.namer.write(starter, open, Some(now), &self.schedule, &mut self.journal);
                }
            }
            (Action::NameDomain, text) if named.domain != OPENMP_DOMAIN => {
                names.domains.insert(named.domain, self.journal.intern(&named::text(text)));
            }
            (Action::NameCategory, &[category, ref text @ ..]) => {
                if names.categories.len() < MAX_NAMES {
                    names.categories.insert((named.domain, category as u32), named::text(text));
                }
            }
            (Action::NameThread, [tid, text @ ..]) => match names.threads.get_mut(tid) {
                Some(row) => {
                    row.name = Some(named::text(text));
                    self.journal.writer.define(row);
                }
                None if names.thread_names.len() < MAX_NAMES => _ = names.thread_names.insert(*tid, named::text(text)),
                None => {}
            },
            _ => return None,
        }
        Some(())
    }

    #[cold]
    fn give_up(&mut self, thread: u32, open: Open) {
        self.journal.remark(Remark::OpenRanges { pushed: MAX_PUSHED, started: MAX_STARTED }, 1);
        self.namer.write(thread, open, None, &self.schedule, &mut self.journal);
    }
}
