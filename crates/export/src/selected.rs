//! The rows that an export holds besides the selected events.

use std::ops::Range as Span;

use gpuscope_analysis::rows::{Timed, all, selected};
use gpuscope_analysis::{Selection, issued, span};
use gpuscope_trace::{Allocation, Definitions, Frame, KernelLine, Reader, Window, Work};
use rustc_hash::FxHashSet;

/// The selected part of each, in order.
pub fn windows(definitions: &Definitions, selection: &Selection) -> Vec<Span<u64>> {
    let times = |window: &Window| window.start..window.end.or(selection.end).unwrap_or(0).max(window.start);
    let mut windows = Vec::from_iter(definitions.windows.values().filter_map(|window| selection.clip(times(window))));
    windows.sort_by_key(|times| times.start);
    windows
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
    let frames = selected::<Frame>(reader, selection).filter_map(|frame| span(frame.start, frame.duration));
    let frames = frames.reduce(|a: Span<u64>, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
    let has_edges = selection.excerpts().first().is_some_and(|excerpt| excerpt.start.is_some());
    let blocks = reader.blocks_of::<Work>().filter(move |_| has_edges);
    blocks.flat_map(|block| reader.rows::<Work>(block)).filter(move |work| {
        let reaches_in = span(work.start, work.duration).and_then(|times| selection.clip(times)).is_some();
        let is_of_a_frame = issued(work).is_some_and(|time| frames.contains(&time));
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
