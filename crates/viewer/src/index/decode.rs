//! Cuts a block's rows down to slices, and sorts them onto tracks.

use gpuscope_analysis::Selection;
use gpuscope_trace::{
    Allocation, Block, Call, CallFlags, Counter, Event, Frame, Layer, Mark, Range, Reader, Sample, Stall, Table, Work,
};
use rustc_hash::FxHashMap;

use super::name::{Caveat, Name, What};
use super::slice::Slice;

/// What a track shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    /// Of a process.
    Frames(u32),
    Samples(u32),
    Thread(u32),
    QueueRanges(u32),
    Queue(u32, Layer),
    /// What a process has allocated.
    Memory(u32),
    Counter(u32),
    /// Ranges and marks of no thread or queue.
    Loose,
}

pub const TABLES: [u16; 9] =
    [Call::ID, Work::ID, Range::ID, Mark::ID, Frame::ID, Stall::ID, Sample::ID, Counter::ID, Allocation::ID];

#[derive(Default)]
pub struct Decoded {
    /// Until they are placed, a sample's `amount` is its stack, and a counter's is the bits of its value.
    pub tracks: Vec<(Place, Vec<Slice>)>,
    pub untimed: u64,
}

pub fn block(reader: &Reader, selection: &Selection, at: usize) -> Decoded {
    let (definitions, block) = (reader.definitions(), (reader, at, &reader.blocks()[at]));
    let slice = |start: u64, duration, what, id: u64| Slice {
        start,
        duration,
        name: Name::new(what, id, Caveat::None),
        ..Slice::default()
    };
    let unfinished = |start: u64, what, id: u32, thread: Option<u32>| {
        let process = thread.and_then(|id| definitions.processes.get(&definitions.threads.get(&id)?.process));
        let end = process.and_then(|process| process.end).or(selection.end).unwrap_or(start);
        let name = Name::new(what, id.into(), Caveat::Unfinished);
        Slice { start, duration: end.saturating_sub(start), name, ..Slice::default() }
    };
    match block.2.table {
        Call::ID => sort(block, |call: &Call| {
            let name = |caveat| Name::new(What::Call, call.function.into(), caveat);
            let name = name(match call.duration {
                _ if call.flags.contains(CallFlags::FAILED) => Caveat::Failed,
                None => Caveat::NoDuration,
                Some(_) => Caveat::None,
            });
            let placed = |start| match call.flags.contains(CallFlags::UNFINISHED) {
                true => unfinished(start, What::Call, call.function, Some(call.thread)),
                false => Slice { start, duration: call.duration.unwrap_or(0), name, ..Slice::default() },
            };
            (!call.flags.contains(CallFlags::MADE_UP)).then(|| (Place::Thread(call.thread), call.start.map(placed)))
        }),
        Work::ID => sort(block, |work: &Work| {
            let (duration, name) = (work.duration.unwrap_or(0), Name::of_work(work));
            let placed = |start| Slice { start, duration, name, source: 0, amount: work.bytes };
            Some((Place::Queue(work.queue, work.layer), work.start.map(placed)))
        }),
        Range::ID => sort(block, |range: &Range| {
            let place = range.queue.map(Place::QueueRanges).or(range.thread.map(Place::Thread));
            let placed = |start| match range.duration {
                Some(duration) => slice(start, duration, What::Range, range.name.into()),
                None => unfinished(start, What::Range, range.name, range.thread),
            };
            Some((place.unwrap_or(Place::Loose), range.start.map(placed)))
        }),
        Mark::ID => sort(block, |mark: &Mark| {
            let placed = |time| slice(time, 0, What::Mark, mark.name.into());
            Some((mark.thread.map_or(Place::Loose, Place::Thread), mark.time.map(placed)))
        }),
        Frame::ID => sort(block, |frame: &Frame| {
            let placed = |(start, duration)| slice(start, duration, What::Frame, frame.index);
            Some((Place::Frames(frame.process), frame.start.zip(frame.duration).map(placed)))
        }),
        Stall::ID => sort(block, |stall: &Stall| {
            Some((Place::Thread(stall.thread), Some(slice(stall.start, stall.duration, What::Stall, 0))))
        }),
        Sample::ID => sort(block, |sample: &Sample| {
            let metric = sample.metric.and_then(|id| definitions.metrics.get(&id));
            let period = sample.weight.filter(|_| metric.is_some_and(|metric| metric.name == Sample::CPU_TIME));
            let (duration, amount) = (period.unwrap_or(0), sample.stack.map(u64::from));
            Some((
                Place::Samples(sample.thread),
                Some(Slice { start: sample.time, duration, amount, ..Slice::default() }),
            ))
        }),
        Counter::ID => sort(block, |counter: &Counter| {
            let amount = Some(counter.value()?.to_bits());
            Some((Place::Counter(counter.metric), Some(Slice { start: counter.time, amount, ..Slice::default() })))
        }),
        _ => sort(block, |one: &Allocation| {
            let (start, duration, amount) = (one.start?, one.duration.unwrap_or(u64::MAX), Some(one.bytes?));
            Some((Place::Memory(one.process), Some(Slice { start, duration, amount, ..Slice::default() })))
        }),
    }
}

/// `place` leaves out what is not for a timeline, and gives no slice for what has no time.
fn sort<T: Event>(
    (reader, at, block): (&Reader, usize, &Block),
    place: impl Fn(&T) -> Option<(Place, Option<Slice>)>,
) -> Decoded {
    let (mut decoded, mut tracks, mut latest, mut rows) = (Decoded::default(), FxHashMap::default(), 0, 0);
    let is_intact = reader.visit(block, |event| {
        rows += 1;
        let Some((place, slice)) = place(event) else { return };
        let Some(slice) = slice else { return decoded.untimed += 1 };
        if decoded.tracks.get(latest).is_none_or(|(known, _)| *known != place) {
            latest = *tracks.entry(place).or_insert_with(|| {
                decoded.tracks.push((place, Vec::new()));
                decoded.tracks.len() - 1
            });
        }
        decoded.tracks[latest].1.push(Slice { source: Slice::source(at, rows - 1), ..slice });
    });
    decoded.tracks.iter_mut().for_each(|(_, slices)| slices.sort_by_key(Slice::order));
    if is_intact { decoded } else { Decoded::default() }
}
