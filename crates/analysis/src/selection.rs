//! The part of a recording that the user asked about.

mod excerpt;
mod pick;

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

use gpuscope_trace::{Block, Call, Counter, Event, Extent, Frame, Process, Reader, Table, Work};
use rustc_hash::FxHashSet;

use self::pick::Pick;
pub(crate) use self::pick::Picked;
pub use self::pick::issued;
use crate::spans::Spans;

/// Times count from the start of the recording. `from` is included and `to` is not, so adjacent spans add up.
/// What is selected passes every part.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter {
    pub from_ns: Option<u64>,
    pub to_ns: Option<u64>,
    pub pid: Option<u32>,
    /// By id, among those with that pid. Ranks in containers may all have the same.
    pub process: Option<u32>,
    pub frames: Option<RangeInclusive<u64>>,
    pub range: Option<String>,
}

/// The filter names something that the recording lacks. It says what there is instead.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotFound(String);

fn list(items: &[impl Display]) -> String {
    const SHOWN: usize = 10;
    let shown = items.iter().take(SHOWN).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match items.len() {
        0 => "none".into(),
        1..=SHOWN => shown,
        count => format!("{shown} and {} more", count - SHOWN),
    }
}

pub struct Selection {
    /// The zero of the times that users see.
    pub origin: u64,
    /// The recording's end, or its last event if it was cut short.
    pub end: Option<u64>,
    span: Option<Range<u64>>,
    /// The ids of the calls made in the span, by which calls without times are judged.
    calls_in_span: Range<u64>,
    process: Option<Owner>,
    /// The frames, then the range.
    picks: Vec<Pick>,
    /// The times of those that the file was exported with. Its work and ranges have passed them already.
    exported: Vec<Spans>,
}

struct Owner {
    pid: u32,
    processes: FxHashSet<u32>,
    threads: FxHashSet<u32>,
    queues: FxHashSet<u32>,
    /// Its own, and those of whole devices.
    metrics: FxHashSet<u32>,
}

impl Selection {
    pub fn new(reader: &Reader, filter: &Filter) -> Result<Self, NotFound> {
        let recording = reader.definitions().recordings.get(&0);
        let extents = || reader.blocks().iter().map(|block| block.extent).filter(|extent| extent.has_times());
        let origin = recording.map(|recording| recording.start).or_else(|| extents().map(|e| e.first_ns).min());
        let origin = origin.unwrap_or(0);
        let end = recording.and_then(|recording| recording.end).or_else(|| extents().map(|e| e.last_ns).max());
        let absolute = |time: u64| origin.saturating_add(time);
        let excerpt = reader.definitions().excerpts.get(&0).cloned().unwrap_or_default();
        let from = filter.from_ns.map(absolute).max(excerpt.start);
        let to = filter.to_ns.map(absolute).into_iter().chain(excerpt.end).min();
        let span = from.or(to).map(|_| from.unwrap_or(0)..to.unwrap_or(u64::MAX));
        let process = filter.pid.or(excerpt.pid).map(|pid| Owner::find(reader, pid, filter.process)).transpose()?;
        if filter.from_ns.or(filter.to_ns).is_some() && is_untimed(reader) {
            return Err(NotFound("the trace has no times; choose with --frames, or in dump with --calls".into()));
        }
        let calls_in_span = span.as_ref().map_or(0..u64::MAX, |span| calls_in(reader, span, origin));
        let all =
            Self { origin, end, span, calls_in_span, process, picks: Vec::new(), exported: excerpt::choices(reader) };
        let frames = filter.frames.iter().map(|frames| Pick::frames(reader, &all, frames));
        let picks = frames.chain(filter.range.iter().map(|name| Pick::range(reader, &all, name)));
        Ok(Self { picks: picks.collect::<Result<_, _>>()?, ..all })
    }

    fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(|owner| owner.pid)
    }

    /// The times of the chosen frames, and those of the range.
    #[inline]
    fn chosen(&self) -> impl Iterator<Item = &Spans> {
        self.picks.iter().map(|pick| &pick.times).chain(&self.exported)
    }

    /// What is to be compared with its median.
    pub(crate) fn picked(&self) -> Option<&Picked> {
        self.picks.last().map(|pick| &pick.what)
    }

    pub fn relative(&self, time: u64) -> i64 {
        time.wrapping_sub(self.origin) as i64
    }

    /// Those of one table that may hold selected rows.
    pub fn blocks<'a, T: Event>(&self, reader: &'a Reader) -> impl Iterator<Item = &'a Block> {
        reader.blocks_of::<T>().filter(|block| self.may_include(block))
    }

    pub fn may_include(&self, block: &Block) -> bool {
        let Extent { first_call, last_call, .. } = block.extent;
        if !block.extent.has_times() && [Call::ID, Frame::ID].contains(&block.table) {
            return self.picks.iter().all(|pick| pick.calls.touches(first_call, last_call));
        }
        let overlaps = |span: &Range<u64>| block.extent.first_ns < span.end && block.extent.last_ns >= span.start;
        // A block's extent is of the device's times, which may come long after the frame that issued its rows.
        let is_of_device = [Work::ID, gpuscope_trace::Range::ID].contains(&block.table);
        let first = if is_of_device { 0 } else { block.extent.first_ns };
        self.span.as_ref().is_none_or(overlaps)
            && self.picks.iter().all(|pick| pick.times.touches(first, block.extent.last_ns))
    }

    /// One without a time, which was imported or made up, goes by its id.
    #[inline]
    pub fn includes_call(&self, call: &Call) -> bool {
        self.includes_thread(call.thread)
            && if call.start.is_some() { self.includes_start(call.start) } else { self.includes_id(Some(call.id)) }
    }

    pub fn includes_frame(&self, frame: &Frame) -> bool {
        self.includes_process_id(frame.process)
            && if frame.start.is_some() { self.includes_start(frame.start) } else { self.includes_id(frame.last_call) }
    }

    #[inline]
    fn includes_id(&self, call: Option<u64>) -> bool {
        let is_within = |id| self.calls_in_span.contains(&id) && self.picks.iter().all(|pick| pick.calls.contains(id));
        call.map_or(self.span.is_none() && self.picks.is_empty(), is_within)
    }

    /// An event belongs to the span in which it starts.
    #[inline]
    pub fn includes_start(&self, start: Option<u64>) -> bool {
        self.is_in_span(start) && self.chosen().all(|times| start.is_some_and(|start| times.contains(start)))
    }

    #[inline]
    fn is_in_span(&self, start: Option<u64>) -> bool {
        self.span.as_ref().is_none_or(|span| start.is_some_and(|start| span.contains(&start)))
    }

    pub fn includes_work(&self, work: &Work) -> bool {
        self.owns_work(work) && self.is_in_span(work.time())
    }

    /// Whether it passes all but `from` and `to`, which cut busy time instead.
    pub fn owns_work(&self, work: &Work) -> bool {
        self.includes_queue(work.queue) && self.picks.iter().all(|pick| pick.holds_work(work))
    }

    pub fn includes_range(&self, range: &gpuscope_trace::Range) -> bool {
        self.owns_range(range) && self.is_in_span(range.start) && self.picks.iter().all(|pick| pick.holds_range(range))
    }

    fn owns_range(&self, range: &gpuscope_trace::Range) -> bool {
        range.thread.is_none_or(|id| self.includes_thread(id)) && range.queue.is_none_or(|id| self.includes_queue(id))
    }

    /// The part of `times` that lies in the span, if any does.
    pub fn clip(&self, times: Range<u64>) -> Option<Range<u64>> {
        let Some(span) = &self.span else { return Some(times) };
        let clipped = times.start.max(span.start)..times.end.min(span.end);
        (!clipped.is_empty() || span.contains(&times.start)).then_some(clipped)
    }

    /// From the first selected instant to the last. It is empty, or even reversed, if there is none.
    pub fn hull(&self) -> Range<u64> {
        let whole = self.origin..self.end.map_or(self.origin, |end| end.saturating_add(1));
        let parts = self.span.iter().cloned().chain(self.chosen().map(Spans::hull));
        parts.fold(whole, |hull, part| hull.start.max(part.start)..hull.end.min(part.end))
    }

    /// How much of `times` is selected. Where several parts of the filter cut it, this is the least that one leaves.
    #[inline]
    pub fn covered(&self, times: &Range<u64>) -> u64 {
        let in_span = self.clip(times.clone()).map_or(0, |clipped| clipped.end.saturating_sub(clipped.start));
        self.chosen().map(|spans| spans.covered(times)).fold(in_span, u64::min)
    }

    #[inline]
    pub fn includes_thread(&self, thread: u32) -> bool {
        self.process.as_ref().is_none_or(|owner| owner.threads.contains(&thread))
    }

    #[inline]
    pub fn includes_queue(&self, queue: u32) -> bool {
        self.process.as_ref().is_none_or(|owner| owner.queues.contains(&queue))
    }

    pub fn includes_counter(&self, counter: &Counter) -> bool {
        self.includes_start(Some(counter.time))
            && self.process.as_ref().is_none_or(|owner| owner.metrics.contains(&counter.metric))
    }

    pub fn includes_process(&self, process: &Process) -> bool {
        self.process.as_ref().is_none_or(|owner| process.pid == Some(owner.pid))
    }

    pub fn includes_process_id(&self, id: u32) -> bool {
        self.process.as_ref().is_none_or(|owner| owner.processes.contains(&id))
    }
}

/// Whether it has calls, and nothing in it has a time.
pub fn is_untimed(reader: &Reader) -> bool {
    reader.blocks_of::<Call>().next().is_some() && reader.blocks().iter().all(|block| !block.extent.has_times())
}

/// Only a recording for replay has calls without times among the others.
fn calls_in(reader: &Reader, span: &Range<u64>, origin: u64) -> Range<u64> {
    let is_needed = reader.definitions().processes.values().any(Process::is_replayable);
    let overlaps = |block: &&Block| is_needed && block.extent.first_ns < span.end && block.extent.last_ns >= span.start;
    let calls = reader.blocks_of::<Call>().filter(overlaps).flat_map(|block| reader.rows::<Call>(block));
    let ids = calls.filter(|call| call.start.is_some_and(|start| span.contains(&start))).map(|call| (call.id, call.id));
    let ids = ids.reduce(|(first, last), (id, _)| (first.min(id), last.max(id)));
    ids.map_or(0..0, |(first, last)| if span.start <= origin { 0 } else { first }..last.saturating_add(1))
}

impl Owner {
    fn find(reader: &Reader, pid: u32, only: Option<u32>) -> Result<Self, NotFound> {
        let definitions = reader.definitions();
        let mut found: Vec<_> = definitions.processes.values().filter_map(|process| process.pid).collect();
        if !found.contains(&pid) {
            found.sort_unstable();
            found.dedup();
            return Err(NotFound(format!("the recording has no process with pid {pid}; it has {}", list(&found))));
        }
        let has_pid = |id: u32| definitions.processes.get(&id).is_some_and(|process| process.pid == Some(pid));
        let owns = |id: u32| has_pid(id) && only.is_none_or(|only| only == id);
        let threads = definitions.threads.values().filter(|thread| owns(thread.process));
        let queues = definitions.queues.values().filter(|queue| queue.process.is_some_and(owns));
        let metrics = definitions
            .metrics
            .values()
            .filter(|metric| metric.process.is_none_or(owns))
            .map(|metric| metric.id)
            .collect();
        Ok(Self {
            pid,
            metrics,
            processes: definitions.processes.keys().copied().filter(|&id| owns(id)).collect(),
            threads: threads.map(|thread| thread.id).collect(),
            queues: queues.map(|q| q.id).collect(),
        })
    }
}
