//! The report's table of the kernel's jobs: whose they were, and on which ring.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpuscope_trace::{Timing, Work};
use serde::Serialize;

use crate::Names;
use crate::distribution::{Capacity, Distribution, Times};

#[derive(Debug, PartialEq, Serialize)]
pub struct JobTotals {
    pub device: Option<String>,
    pub ring: Option<String>,
    pub pid: Option<u32>,
    pub process: Option<String>,
    pub count: u64,
    /// Those whose start no event marks.
    pub estimated_count: u64,
    #[serde(flatten)]
    pub times: Times,
    /// From being queued to starting.
    pub wait: Times,
}

#[derive(Default)]
struct Queue {
    count: u64,
    estimated: u64,
    durations: Distribution,
    waits: Distribution,
}

/// By queue, which is one process's use of one ring.
#[derive(Default)]
pub struct Jobs(BTreeMap<u32, Queue>);

impl Jobs {
    pub fn add(&mut self, job: &Work, is_slowed: bool, capacity: Capacity) {
        let queue = self.0.entry(job.queue).or_default();
        queue.count += 1;
        queue.estimated += u64::from(job.timing == Some(Timing::ESTIMATED));
        job.duration.filter(|_| !is_slowed).into_iter().for_each(|ns| queue.durations.add(ns, capacity));
        let wait = job.start.zip(job.queued).and_then(|(start, queued)| start.checked_sub(queued));
        wait.into_iter().for_each(|ns| queue.waits.add(ns, capacity));
    }

    pub fn merge(&mut self, other: Self, capacity: Capacity) {
        for (id, part) in other.0 {
            let queue = self.0.entry(id).or_default();
            (queue.count, queue.estimated) = (queue.count + part.count, queue.estimated + part.estimated);
            queue.durations.merge(part.durations, capacity);
            queue.waits.merge(part.waits, capacity);
        }
    }

    pub fn totals(self, names: &Names) -> Vec<JobTotals> {
        let totals = |(id, queue): (u32, Queue)| JobTotals {
            device: names.device_of_queue(id).map(|device| device.key.clone()),
            ring: names.definitions.queues.get(&id).and_then(|queue| queue.name.clone()),
            pid: names.process_of_queue(id).and_then(|process| process.pid),
            process: names.process_of_queue(id).and_then(Names::program),
            count: queue.count,
            estimated_count: queue.estimated,
            times: queue.durations.times(),
            wait: queue.waits.times(),
        };
        let mut all: Vec<_> = self.0.into_iter().map(totals).collect();
        all.sort_by_key(|jobs| Reverse((jobs.times.total_ns, jobs.count)));
        all
    }
}
