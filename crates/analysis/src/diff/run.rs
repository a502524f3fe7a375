//! One recording's side of a comparison. Things are counted as the report counts them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::Hash;

use gpuscope_trace::{Call, CallFlags, Class, Frame, Layer, Range, Reader, Work, WorkKind};
use rustc_hash::FxHashMap;

use super::Kind;
use super::estimate::Estimate;
use super::series::{Room, Series};
use crate::distribution::{Capacity, sum_of_known};
use crate::rows::{Timed, selected};
use crate::slowed::Slowed;
use crate::spans::span;
use crate::{Names, Note, Selection, notes};

/// The most durations of one thing that its median's interval is made from. Frames have more, for their P99.
const SAMPLE: usize = 4096;
const SAMPLE_OF_FRAMES: usize = 1 << 16;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    pub name: String,
    /// Only of calls, where two APIs may have one name.
    pub api: Option<String>,
}

/// All events of one kind and name.
#[derive(Debug, Clone, Copy, Default)]
pub struct Thing {
    pub count: u64,
    pub timed_count: u64,
    /// Those that were instrumented, or held up by a launch that was. They count as having no time.
    pub instrumented_count: u64,
    pub bytes: Option<u64>,
    pub total: Option<Estimate>,
    /// What the total would be if every event took the median, which a few stalls do not move.
    pub typical_total: Option<Estimate>,
    pub p50: Option<Estimate>,
    pub p99: Option<Estimate>,
}

impl Thing {
    /// Whether so few lack a time that the total stands for all. Some are in flight whenever a program ends.
    /// The launches that someone chose to instrument may well be the long ones.
    pub fn is_timed(&self) -> bool {
        self.instrumented_count == 0 && (self.count - self.timed_count) * 100 <= self.count
    }
}

pub struct Run {
    pub things: BTreeMap<Key, Thing>,
    /// Of the process with the most, with its program's name.
    pub frames: Option<(Option<String>, Thing)>,
    pub elapsed_ns: Option<u64>,
    pub ranks: usize,
    pub complete: bool,
    pub notes: Vec<Note>,
}

#[derive(Default)]
pub struct Tally {
    count: u64,
    instrumented: u64,
    bytes: Option<u64>,
    series: Series,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, duration: Option<u64>, room: Room) {
        self.count += 1;
        duration.into_iter().for_each(|duration| self.series.add(duration, room));
    }

    #[inline]
    fn add_unless(&mut self, is_slowed: bool, duration: Option<u64>, room: Room) {
        self.instrumented += u64::from(is_slowed);
        self.add(duration.filter(|_| !is_slowed), room);
    }

    pub fn finish(self) -> Thing {
        let figures = self.series.figures();
        Thing {
            count: self.count,
            timed_count: figures.timed_count,
            instrumented_count: self.instrumented,
            bytes: self.bytes,
            total: figures.total,
            typical_total: figures.p50.map(|p50| p50.times(figures.timed_count)),
            p50: figures.p50,
            p99: figures.p99,
        }
    }
}

/// Tallies by name, found by id. One name may have several ids.
struct Tallies<Id> {
    by_id: FxHashMap<Id, usize>,
    by_key: BTreeMap<Key, usize>,
    all: Vec<Tally>,
}

impl<Id: Hash + Eq> Tallies<Id> {
    fn new() -> Self {
        Self { by_id: FxHashMap::default(), by_key: BTreeMap::new(), all: Vec::new() }
    }

    #[inline]
    fn of(&mut self, id: Id, key: impl FnOnce() -> Key) -> &mut Tally {
        let next = self.all.len();
        let index = *self.by_id.entry(id).or_insert_with(|| *self.by_key.entry(key()).or_insert(next));
        if index == next {
            self.all.push(Tally::default());
        }
        &mut self.all[index]
    }

    fn finish(mut self) -> impl Iterator<Item = (Key, Thing)> {
        self.by_key.into_iter().map(move |(key, index)| (key, std::mem::take(&mut self.all[index]).finish()))
    }
}

impl Run {
    pub fn read(reader: &Reader, selection: &Selection) -> Self {
        let (names, slowed) = (Names::new(reader.definitions()), Slowed::read(reader));
        let mut things = BTreeMap::from_iter(work(reader, selection, &names, &slowed).finish());
        things.extend(calls(reader, selection, &names, &slowed).finish());
        things.extend(ranges(reader, selection, &names, &slowed).finish());
        let frames = frames(reader, selection, &slowed);
        // A gate speaks for the whole file.
        reader.blocks().iter().for_each(|block| reader.verify(block));
        Self {
            things,
            frames,
            elapsed_ns: selection.end.and_then(|end| end.checked_sub(selection.origin)),
            ranks: reader.ranks().len(),
            complete: crate::notes::is_complete(reader),
            notes: notes(reader),
        }
    }

    pub fn instrumented_launches(&self) -> u64 {
        self.all_kernels().map_or(0, |kernels| kernels.instrumented_count)
    }

    pub fn all_kernels(&self) -> Option<Thing> {
        let kernels = || self.things.iter().filter(|(key, _)| key.kind == Kind::Kernel).map(|(_, thing)| thing);
        kernels().next().map(|_| Thing {
            count: kernels().map(|kernel| kernel.count).sum(),
            timed_count: kernels().map(|kernel| kernel.timed_count).sum(),
            instrumented_count: kernels().map(|kernel| kernel.instrumented_count).sum(),
            total: Estimate::sum(kernels().filter_map(|kernel| kernel.total)),
            typical_total: Estimate::sum(kernels().filter_map(|kernel| kernel.typical_total)),
            ..Thing::default()
        })
    }
}

/// In the file's order, which is near enough that of time.
fn rows<T: Timed>(reader: &Reader, selection: &Selection) -> (impl Iterator<Item = T>, Room) {
    (selected(reader, selection), Room { exact: Capacity::for_table::<T>(reader, selection), sample: SAMPLE })
}

fn work(
    reader: &Reader,
    selection: &Selection,
    names: &Names,
    slowed: &Slowed,
) -> Tallies<(Kind, WorkKind, Option<u32>)> {
    let (mut tallies, (all, room)) = (Tallies::new(), rows::<Work>(reader, selection));
    for work in all {
        let (kind, id) = match (work.layer, work.kind, work.direction) {
            (Layer::GROUP, ..) | (Layer::COMMAND, WorkKind::DRAW, _) => (Kind::GpuWork, work.name),
            (Layer::COMMAND, kind, _) if kind.is_kernel() => (Kind::Kernel, work.name),
            (Layer::COMMAND, WorkKind::COPY, Some(direction)) => (Kind::Transfer, Some(direction.0)),
            (Layer::COMMAND, ..) => (Kind::OtherWork, None),
            _ => continue,
        };
        let name = || -> Cow<str> {
            match (kind, work.name.and_then(|id| names.string(id))) {
                (Kind::Kernel, name) => name.unwrap_or("(unnamed kernel)").into(),
                (Kind::GpuWork, Some(name)) => format!("{} {name}", work.kind.name()).into(),
                _ => work.direction.filter(|_| kind == Kind::Transfer).map_or(work.kind.name(), |it| it.name()).into(),
            }
        };
        let tally = tallies.of((kind, work.kind, id), || Key { kind, name: name().into(), api: None });
        tally.add_unless(slowed.holds_up_work(&work), work.duration, room);
        tally.bytes = sum_of_known(tally.bytes, work.bytes);
    }
    tallies
}

fn calls(reader: &Reader, selection: &Selection, names: &Names, slowed: &Slowed) -> Tallies<u32> {
    let (mut tallies, (all, room)) = (Tallies::new(), rows::<Call>(reader, selection));
    for Call { thread, function, start, duration, .. } in all.filter(|call| !call.flags.contains(CallFlags::MADE_UP)) {
        let (name, api) = (|| names.function_name(function).into(), || names.api(function).map(String::from));
        let may_wait = || names.function(function).is_some_and(|function| function.class != Class::OTHER);
        let is_slowed = slowed.holds_up_thread(thread, span(start, duration)) && may_wait();
        tallies
            .of(function, || Key { kind: Kind::Call, name: name(), api: api() })
            .add_unless(is_slowed, duration, room);
    }
    tallies
}

fn ranges(reader: &Reader, selection: &Selection, names: &Names, slowed: &Slowed) -> Tallies<(Kind, u32)> {
    let (mut tallies, (all, room)) = (Tallies::new(), rows::<Range>(reader, selection));
    for range in all {
        let kind = if range.queue.is_some() { Kind::GpuRange } else { Kind::CpuRange };
        let key = || Key { kind, name: names.string(range.name).unwrap_or("(unnamed range)").into(), api: None };
        tallies.of((kind, range.name), key).add_unless(slowed.holds_up_range(&range), range.duration, room);
    }
    tallies
}

fn frames(reader: &Reader, selection: &Selection, slowed: &Slowed) -> Option<(Option<String>, Thing)> {
    let (all, room) = rows::<Frame>(reader, selection);
    let room = Room { sample: SAMPLE_OF_FRAMES, ..room };
    // Frame 0 holds the start-up, and counts only if there is no other.
    let mut processes = BTreeMap::<u32, [Tally; 2]>::new();
    for frame in all {
        let tally = &mut processes.entry(frame.process).or_default()[usize::from(frame.index > 0)];
        tally.add_unless(slowed.holds_up(frame.process, span(frame.start, frame.duration)), frame.duration, room);
    }
    let most = processes.into_iter().rev().max_by_key(|(_, [first, later])| first.count + later.count);
    let (process, [first, later]) = most?;
    let name = reader.definitions().processes.get(&process).and_then(Names::program);
    Some((name, if later.count > 0 { later } else { first }.finish()))
}
