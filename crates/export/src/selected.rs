//! Which rows an export holds.

use std::ops::Range as Span;

use gpuscope_analysis::Selection;
use gpuscope_trace::{Allocation, Call, Counter, Event, Frame, KernelLine, Mark, Range, Reader, Sample, Stall, Work};
use rustc_hash::FxHashSet;

/// A row that has a place in time.
pub trait Timed: Event {
    fn time(&self) -> Option<u64>;
    fn is_selected(&self, selection: &Selection) -> bool;
}

macro_rules! timed {
    ($($row:ident: |$this:ident, $selection:ident| $time:expr, $is_selected:expr;)+) => {
        $(impl Timed for $row {
            #[inline]
            fn time(&self) -> Option<u64> {
                let $this = self;
                $time
            }

            #[inline]
            fn is_selected(&self, $selection: &Selection) -> bool {
                let $this = self;
                $is_selected
            }
        })+
    };
}

timed! {
    Call: |call, s| call.start, s.includes_call(call);
    Work: |work, s| Work::time(work), s.includes_work(work);
    Allocation: |one, s| one.start, s.includes_process_id(one.process) && s.includes_start(one.start);
    Range: |range, s| range.start, s.includes_range(range);
    Mark: |mark, s| mark.time, mark.thread.is_none_or(|id| s.includes_thread(id)) && s.includes_start(mark.time);
    Frame: |frame, s| frame.start, s.includes_frame(frame);
    Counter: |counter, s| Some(counter.time), s.includes_counter(counter);
    Sample: |sample, s| Some(sample.time), s.includes_thread(sample.thread) && s.includes_start(Some(sample.time));
    Stall: |stall, s| Some(stall.start), s.includes_thread(stall.thread) && s.includes_start(Some(stall.start));
}

/// In the order of the file.
pub fn selected<T: Timed>(reader: &Reader, selection: &Selection) -> impl Iterator<Item = T> {
    let blocks = reader.blocks_of::<T>().filter(|block| selection.may_include(block));
    blocks.flat_map(|block| reader.rows::<T>(block)).filter(|row| row.is_selected(selection))
}

pub fn all<T: Event>(reader: &Reader) -> impl Iterator<Item = T> {
    reader.blocks_of::<T>().flat_map(|block| reader.rows(block))
}

/// Those of the selected launches.
pub fn kernel_lines(reader: &Reader, selection: &Selection) -> impl Iterator<Item = KernelLine> {
    let profiled: FxHashSet<_> = all::<KernelLine>(reader).map(|line| line.work).collect();
    let launches = (!profiled.is_empty()).then(|| selected::<Work>(reader, selection)).into_iter().flatten();
    let launches: FxHashSet<_> = launches.map(|work| work.id).filter(|id| profiled.contains(id)).collect();
    all::<KernelLine>(reader).filter(move |line| launches.contains(&line.work))
}

/// Work that starts outside the span of `--from` and `--to` and still counts in it: it keeps the device busy there, or
/// belongs to the last frame.
pub fn work_at_the_edges(reader: &Reader, selection: &Selection) -> impl Iterator<Item = Work> {
    let span = |start: Option<u64>, ns: Option<u64>| Some(start?..start?.saturating_add(ns?));
    let frames = selected::<Frame>(reader, selection).filter_map(|frame| span(frame.start, frame.duration));
    let frames = frames.reduce(|a: Span<u64>, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
    let has_edges = selection.excerpts().first().is_some_and(|excerpt| excerpt.start.is_some());
    let blocks = reader.blocks_of::<Work>().filter(move |_| has_edges);
    blocks.flat_map(|block| reader.rows::<Work>(block)).filter(move |work| {
        let reaches_in = span(work.start, work.duration).and_then(|times| selection.clip(times)).is_some();
        let is_of_a_frame = work.issued.or(work.queued).or(work.start).is_some_and(|time| frames.contains(&time));
        selection.owns_work(work) && !selection.includes_work(work) && (reaches_in || is_of_a_frame)
    })
}

/// Memory that was allocated outside the selection, and is held in it.
pub fn allocations_at_the_edges(reader: &Reader, selection: &Selection) -> impl Iterator<Item = Allocation> {
    let hull = selection.hull();
    all::<Allocation>(reader).filter(move |one| {
        let is_held =
            |start: u64| start < hull.end && one.duration.is_none_or(|ns| start.saturating_add(ns) >= hull.start);
        selection.includes_process_id(one.process) && !one.is_selected(selection) && one.start.is_some_and(is_held)
    })
}
