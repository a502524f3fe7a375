//! The part of a recording that the user asked about.

use std::ops::Range;

use gpuscope_trace::{Block, Counter, Process, Reader};
use rustc_hash::FxHashSet;

/// Times count from the start of the recording. `from` is included and `to` is not, so adjacent spans add up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Filter {
    pub from_ns: Option<u64>,
    pub to_ns: Option<u64>,
    pub pid: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
#[error("the recording has no process with pid {wanted}; it has {}", list(.found))]
pub struct NoSuchProcess {
    wanted: u32,
    found: Vec<u32>,
}

fn list(pids: &[u32]) -> String {
    const SHOWN: usize = 10;
    let shown = pids.iter().take(SHOWN).map(u32::to_string).collect::<Vec<_>>().join(", ");
    match pids.len() {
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
    process: Option<Owner>,
}

struct Owner {
    pid: u32,
    threads: FxHashSet<u32>,
    queues: FxHashSet<u32>,
    /// Its own, and those of whole devices.
    metrics: FxHashSet<u32>,
}

impl Selection {
    pub fn new(reader: &Reader, filter: Filter) -> Result<Self, NoSuchProcess> {
        let recording = reader.definitions().recordings.get(&0);
        let extents = || reader.blocks().iter().map(|block| block.extent).filter(|extent| extent.has_times());
        let origin = recording.map(|recording| recording.start).or_else(|| extents().map(|e| e.first_ns).min());
        let origin = origin.unwrap_or(0);
        let end = recording.and_then(|recording| recording.end).or_else(|| extents().map(|e| e.last_ns).max());
        let absolute = |time: u64| origin.saturating_add(time);
        let span = (filter.from_ns.is_some() || filter.to_ns.is_some())
            .then(|| filter.from_ns.map_or(0, absolute)..filter.to_ns.map_or(u64::MAX, absolute));
        Ok(Self { origin, end, span, process: filter.pid.map(|pid| Owner::find(reader, pid)).transpose()? })
    }

    pub fn relative(&self, time: u64) -> i64 {
        time.wrapping_sub(self.origin) as i64
    }

    pub fn may_include(&self, block: &Block) -> bool {
        let overlaps = |span: &Range<u64>| block.extent.first_ns < span.end && block.extent.last_ns >= span.start;
        self.span.as_ref().is_none_or(overlaps)
    }

    /// An event belongs to the span in which it starts.
    #[inline]
    pub fn includes_start(&self, start: Option<u64>) -> bool {
        self.span.as_ref().is_none_or(|span| start.is_some_and(|start| span.contains(&start)))
    }

    /// The part of `times` that lies in the span, if any does.
    pub fn clip(&self, times: Range<u64>) -> Option<Range<u64>> {
        let Some(span) = &self.span else { return Some(times) };
        let clipped = times.start.max(span.start)..times.end.min(span.end);
        (!clipped.is_empty() || span.contains(&times.start)).then_some(clipped)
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
}

impl Owner {
    fn find(reader: &Reader, pid: u32) -> Result<Self, NoSuchProcess> {
        let definitions = reader.definitions();
        let mut found: Vec<_> = definitions.processes.values().filter_map(|process| process.pid).collect();
        if !found.contains(&pid) {
            found.sort_unstable();
            found.dedup();
            return Err(NoSuchProcess { wanted: pid, found });
        }
        let owns = |process: u32| definitions.processes.get(&process).is_some_and(|process| process.pid == Some(pid));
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
            threads: threads.map(|thread| thread.id).collect(),
            queues: queues.map(|q| q.id).collect(),
        })
    }
}
