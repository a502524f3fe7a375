//! Finds the spans that `--frames` and `--range` name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use gpuscope_trace::{Frame, Range, Reader, Work};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{NotFound, Selection, list};
use crate::rows;
use crate::spans::{Spans, span};

/// Some frames, or the instances of a range.
pub struct Pick {
    pub times: Spans,
    /// The ids of the calls made in them.
    pub calls: Spans,
    /// By queue, where the device timed the range itself.
    on_device: FxHashMap<u32, Spans>,
    pub what: Picked,
}

pub enum Picked {
    /// Of this process.
    Frames(u32),
    /// In order of their start: those on threads, or if there are none, those on queues.
    Instances(Vec<Range>),
}

fn calls(first: Option<u64>, last: Option<u64>) -> Option<std::ops::Range<u64>> {
    Some(first?..last?.saturating_add(1))
}

impl Pick {
    pub fn frames(reader: &Reader, selection: &Selection, wanted: &RangeInclusive<u64>) -> Result<Self, NotFound> {
        let mut all = BTreeMap::<u32, Vec<Frame>>::new();
        rows::all::<Frame>(reader).for_each(|frame| all.entry(frame.process).or_default().push(frame));
        let process = |id: &u32| reader.definitions().processes.get(id);
        let ours = all.iter().filter(|(id, _)| selection.includes_process_id(**id));
        let Some((&id, frames)) = ours.min_by_key(|(_, frames)| Reverse(frames.len())) else {
            let pids: Vec<_> = all.keys().filter_map(|id| process(id)?.pid).collect();
            return Err(NotFound(match selection.pid().filter(|_| !pids.is_empty()) {
                Some(pid) => format!("pid {pid} has no frames; give --pid one that has: {}", list(&pids)),
                None => {
                    "the recording has no frames, since nothing in it presented; choose with --from and --to".into()
                }
            }));
        };
        let who = process(&id).and_then(|process| process.pid).filter(|_| all.len() > 1);
        let who = who.map_or("the recording".into(), |pid| format!("pid {pid}"));
        let chosen = || frames.iter().filter(|frame| wanted.contains(&frame.index));
        if chosen().next().is_none() {
            let mut indices: Vec<_> = frames.iter().map(|frame| frame.index).collect();
            indices.sort_unstable();
            let runs = indices.chunk_by(|a, b| b - a <= 1).map(|run| numbers(&(run[0]..=run[run.len() - 1])));
            let hint = if all.len() > 1 { "; --pid chooses another process" } else { "" };
            let (wanted, found) = (numbers(wanted), list(&Vec::from_iter(runs)));
            return Err(NotFound(format!("{who} has no frame {wanted}; it has {found}{hint}")));
        }
        if chosen()
            .all(|frame| span(frame.start, frame.duration).or(calls(frame.first_call, frame.last_call)).is_none())
        {
            return Err(NotFound(format!("{who} has no times for frame {}", numbers(wanted))));
        }
        Ok(Self {
            times: chosen().filter_map(|frame| span(frame.start, frame.duration)).collect(),
            calls: chosen().filter_map(|frame| calls(frame.first_call, frame.last_call)).collect(),
            on_device: FxHashMap::default(),
            what: Picked::Frames(id),
        })
    }

    pub fn range(reader: &Reader, selection: &Selection, wanted: &str) -> Result<Self, NotFound> {
        let strings = &reader.definitions().strings;
        let ids: FxHashSet<_> = strings.values().filter(|text| text.text == wanted).map(|text| text.id).collect();
        let (mut found, mut others) = (Vec::new(), FxHashSet::default());
        for range in rows::all::<Range>(reader) {
            if range.start.is_some() && selection.owns_range(&range) {
                if ids.contains(&range.name) { found.push(range) } else { _ = others.insert(range.name) }
            }
        }
        if found.is_empty() {
            let names: BTreeSet<_> =
                others.iter().filter_map(|id| Some(format!("'{}'", strings.get(id)?.text))).collect();
            let who = selection.pid().map_or("the recording".into(), |pid| format!("pid {pid}"));
            let names = list(&Vec::from_iter(names));
            return Err(NotFound(format!("{who} has no range named '{wanted}'; it has {names}")));
        }
        found.sort_by_key(|range| range.start);
        // One that never ended lasts to the end.
        let times = |range: &Range| span(range.start, range.duration.or(Some(u64::MAX)));
        let (on_queues, on_threads): (Vec<_>, Vec<_>) = found.into_iter().partition(|range| range.queue.is_some());
        let mut on_device = FxHashMap::<u32, Spans>::default();
        for (queue, times) in on_queues.iter().filter_map(|range| range.queue.zip(times(range))) {
            on_device.entry(queue).or_default().push(times);
        }
        let instances = if on_threads.is_empty() { on_queues } else { on_threads };
        Ok(Self {
            times: instances.iter().filter_map(times).collect(),
            calls: instances.iter().filter_map(|range| calls(range.first_call, range.last_call)).collect(),
            on_device,
            what: Picked::Instances(instances),
        })
    }

    /// A device runs behind its program, so work goes by when it was issued, unless the device timed the range.
    pub fn holds_work(&self, work: &Work) -> bool {
        match self.on_device.get(&work.queue).zip(span(work.start, work.duration)) {
            Some((instances, times)) => instances.encloses(&times),
            None => issued(work).is_some_and(|time| self.times.contains(time)),
        }
    }

    pub fn holds_range(&self, range: &Range) -> bool {
        let on_device = range.queue.and_then(|queue| self.on_device.get(&queue));
        match (on_device, range.queue.and(range.first_call)) {
            (None, Some(call)) => self.calls.contains(call),
            _ => range.start.is_some_and(|start| on_device.unwrap_or(&self.times).contains(start)),
        }
    }
}

/// The kernel's jobs have no call, and are issued when they are queued.
pub fn issued(work: &Work) -> Option<u64> {
    work.issued.or(work.queued).or(work.start)
}

/// As a SPAN is typed.
fn numbers(frames: &RangeInclusive<u64>) -> String {
    match (frames.start(), *frames.end()) {
        (first, u64::MAX) => format!("{first}-"),
        (&first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    }
}
