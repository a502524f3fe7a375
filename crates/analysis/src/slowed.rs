//! When instrumented kernels held each process up. Whatever else lasted into those times has no clean duration either.

use std::ops::Range;

use gpuscope_trace::{KernelLine, Reader, Work};
use rustc_hash::FxHashMap;

use crate::rows;
use crate::selection::issued;
use crate::spans::{Spans, span};

/// By process, whatever the filter.
#[derive(Default)]
pub struct Slowed {
    /// From each launch's call to its end.
    on_host: FxHashMap<u32, Spans>,
    on_device: FxHashMap<u32, Spans>,
    /// From queues and from threads to their processes.
    queues: FxHashMap<u32, u32>,
    threads: FxHashMap<u32, u32>,
}

impl Slowed {
    pub fn read(reader: &Reader) -> Self {
        let definitions = reader.definitions();
        // An ordinary recording is spared the pass.
        if definitions.sources.is_empty() && reader.blocks_of::<KernelLine>().next().is_none() {
            return Self::default();
        }
        let queues = FxHashMap::from_iter(definitions.queues.values().filter_map(|it| Some((it.id, it.process?))));
        let threads = definitions.threads.values().map(|thread| (thread.id, thread.process)).collect();
        let mut all = FxHashMap::<u32, [Vec<Range<u64>>; 2]>::default();
        for work in rows::all::<Work>(reader).filter(Work::is_instrumented) {
            let (Some(&process), Some(issued)) = (queues.get(&work.queue), issued(&work)) else { continue };
            let ([on_host, on_device], times) = (all.entry(process).or_default(), span(work.start, work.duration));
            on_host.push(issued..times.as_ref().map_or(0, |times| times.end).max(issued.saturating_add(1)));
            on_device.extend(times);
        }
        let mut slowed = Self { queues, threads, ..Self::default() };
        for (process, [on_host, on_device]) in all {
            slowed.on_host.insert(process, Spans::from_iter(on_host));
            slowed.on_device.insert(process, Spans::from_iter(on_device));
        }
        slowed
    }

    /// Whether the process may have waited for such a launch in these times.
    pub fn holds_up(&self, process: u32, times: Option<Range<u64>>) -> bool {
        meets(&self.on_host, Some(&process), times)
    }

    #[inline]
    pub fn holds_up_thread(&self, thread: u32, times: Option<Range<u64>>) -> bool {
        !self.on_host.is_empty() && meets(&self.on_host, self.threads.get(&thread), times)
    }

    /// Whether one of its process ran in these times.
    #[inline]
    fn holds_up_queue(&self, queue: u32, times: Option<Range<u64>>) -> bool {
        !self.on_device.is_empty() && meets(&self.on_device, self.queues.get(&queue), times)
    }

    pub fn holds_up_range(&self, range: &gpuscope_trace::Range) -> bool {
        let times = span(range.start, range.duration);
        match range.queue {
            Some(queue) => self.holds_up_queue(queue, times),
            None => range.thread.is_some_and(|thread| self.holds_up_thread(thread, times)),
        }
    }

    /// The system's jobs and a runtime's work come from sources that know nothing of instrumentation.
    #[inline]
    pub fn holds_up_work(&self, work: &Work) -> bool {
        let may_hold_launches = work.layer != gpuscope_trace::Layer::COMMAND;
        work.is_instrumented()
            || (may_hold_launches && self.holds_up_queue(work.queue, span(work.start, work.duration)))
    }
}

fn meets(all: &FxHashMap<u32, Spans>, process: Option<&u32>, times: Option<Range<u64>>) -> bool {
    let spans = process.and_then(|process| all.get(process));
    spans.zip(times).is_some_and(|(spans, times)| spans.touches(times.start, times.end.saturating_sub(1)))
}
