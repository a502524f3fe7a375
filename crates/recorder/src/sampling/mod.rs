//! `--sample-cpu`. One thread reads and unwinds the kernel's samples and another names their addresses, so the
//! recorder's own thread only writes rows.

mod tasks;
mod unwind;
mod watcher;

use std::io;

use gpuscope_system::perf::{Need, Rights, Sampler, Tasks, Trigger};
use gpuscope_system::processes::{Family, Subject};
use gpuscope_trace::{Metric, Sample};

pub use self::unwind::Tables;
use self::watcher::{News, Watcher};
use crate::remark::Remark;
use crate::transcribe::Transcriber;
use crate::{Options, Progress, launch};

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// Samples in a second of a thread's CPU time.
    pub rate: u32,
    /// Without one, cycles where the machine counts them.
    pub trigger: Option<Trigger>,
}

pub struct Sampling {
    watcher: Watcher,
    rows: Rows,
    /// Until its row is written.
    metric: Option<Metric>,
    begins_at_exec: bool,
}

/// What the rows of `samples` share, and how many there are.
struct Rows {
    weight: u64,
    metric: u32,
    count: u64,
}

impl Sampling {
    /// Starts threads. `None` if sampling was not asked for. A refusal is told at once.
    pub fn open(
        options: &Options,
        subject: Subject,
        progress: &mut impl FnMut(Progress),
    ) -> Option<Result<Self, Remark>> {
        let opened = Self::start(options.sampling?, options.delay.is_zero(), &subject).map_err(|error| {
            let reason = match subject {
                Subject::Running(process) if Rights::is_refusal(&error) && process.is_foreign() => {
                    format!("pid {} is another user's, or may not be inspected. Use sudo", process.pid)
                }
                _ => Rights::ours().explain(Need::OwnUserSpace, &error),
            };
            Remark::NoSamples { reason }
        });
        Some(opened.inspect_err(|remark| progress(Progress::Lacking(&remark.note(0, 1).message))))
    }

    fn start(settings: Settings, is_prompt: bool, subject: &Subject) -> io::Result<Self> {
        launch::allow_many_descriptors();
        let threads = match *subject {
            Subject::Starting(pid) => vec![pid],
            Subject::Running(process) => Family::of(process).threads(),
        };
        let begins_at_exec = is_prompt && matches!(subject, Subject::Starting(_));
        let tasks = if begins_at_exec { Tasks::Starting(threads[0]) } else { Tasks::Threads(&threads) };
        let triggers = settings.trigger.map_or(vec![Trigger::Cycles, Trigger::CpuClock], |trigger| vec![trigger]);
        let sampler = Sampler::open(tasks, &triggers, settings.rate)?;
        // Cycles last as long as the clock rate of the moment makes them, so they are not passed off as time.
        let (name, unit) = match sampler.trigger {
            Trigger::Cycles => (Sample::CYCLES, "count"),
            Trigger::CpuClock => (Sample::CPU_TIME, "ns"),
        };
        let metric = Some(Metric { name: name.into(), unit: Some(unit.into()), ..Metric::default() });
        let rows = Rows { weight: sampler.period, metric: 0, count: 0 };
        Ok(Self { watcher: Watcher::start(sampler)?, rows, metric, begins_at_exec })
    }

    pub fn switch(&self, is_on: bool) {
        if !(is_on && self.begins_at_exec) {
            self.watcher.switch(is_on);
        }
    }

    /// Call it after the ring has been drained: it takes only what the ring has caught up with.
    pub fn drain(&mut self, tables: &mut Transcriber) {
        if let Some(metric) = self.metric.take() {
            self.rows.metric = tables.journal.define_metric(metric);
        }
        let horizon = tables.clock.now().ns;
        while let Some(news) = self.watcher.next_before(horizon) {
            write(news, &mut self.rows, tables);
        }
    }

    /// Returns how many samples were written.
    pub fn finish(self, tables: &mut Transcriber) -> u64 {
        let Self { watcher, mut rows, .. } = self;
        let is_whole = watcher.finish(|news| write(news, &mut rows, tables));
        tables.journal.remark(Remark::SamplingFault, u64::from(!is_whole));
        rows.count
    }
}

fn write(news: News, rows: &mut Rows, tables: &mut Transcriber) {
    let Transcriber { journal, processes, schedule, stacks, .. } = tables;
    match news {
        // The one place where samples are kept or dropped.
        News::Sample(sample) if schedule.is_on(sample.time) => {
            let thread = processes.of_sample(&sample.thread, sample.time, journal);
            let (stack, weight, metric) = (stacks.id(&sample.frames, journal), Some(rows.weight), Some(rows.metric));
            journal.writer.push(&Sample { thread, time: sample.time, stack, weight, metric, cpu: Some(sample.cpu) });
            rows.count += 1;
        }
        News::Sample(_) => {}
        News::ThreadEnded(task) => processes.sampled_thread_ended(task),
        News::ProcessEnded { pid, time } => processes.sampled_process_ended(pid, time, journal),
        News::Lost(count) => journal.remark(Remark::SamplesLost, count),
        News::Throttled => journal.remark(Remark::SamplingThrottled, 1),
    }
}
