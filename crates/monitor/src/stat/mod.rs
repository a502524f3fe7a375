//! Counts for one command or process: perf events, and figures of our own about its use of GPUs.

mod clients;
mod counters;
mod devices;
mod figure;
mod list;
mod plan;
mod runs;
mod watcher;

use std::time::{Duration, Instant};

use gpuscope_system::perf::Tasks;
pub use gpuscope_system::perf::{BadEvent, Selector, parse_list};
use gpuscope_system::processes::{CpuTime, Family};
pub use gpuscope_system::processes::{Running, Subject};

use self::counters::Counted;
pub use self::figure::{Accuracy, Figure, Note, Scope, Spread, Tally, Unit};
pub use self::list::{Listed, list};
use self::plan::Item;
pub use self::plan::Plan;
pub use self::runs::average;
use self::watcher::Watcher;

/// How often [`Run::poll`] should be called.
pub const POLL: Duration = Duration::from_millis(10);

/// One run of a plan. It counts from when it is made.
pub struct Run<'a> {
    plan: &'a Plan,
    /// One for each event of the plan.
    counters: Vec<Counted>,
    watcher: Watcher,
    /// The children that have been waited for since the last tally, and the time of all up to the latest.
    reaped: Vec<(u32, CpuTime)>,
    children_time: CpuTime,
    began: Instant,
    taken_at: Instant,
}

impl<'a> Run<'a> {
    pub fn begin(plan: &'a Plan, subject: Subject) -> Result<Self, BadEvent> {
        let (mut family, running) = match subject {
            Subject::Starting(pid) => (Family::ours(&plan.root, pid), None),
            Subject::Running(process) => (Family::of(process), Some(process)),
        };
        let threads = if running.is_some() && family.has_our_pids { family.threads() } else { Vec::new() };
        let tasks = if let Subject::Starting(pid) = subject { Tasks::Starting(pid) } else { Tasks::Threads(&threads) };
        let mut counters = counters::open(plan, tasks, running)?;
        let watcher = Watcher::start(plan, family, running.cloned());
        counters.iter_mut().for_each(|counter| _ = counter.take());
        let (children_time, began) = (CpuTime::of_our_children(), Instant::now());
        Ok(Self { plan, counters, watcher, reaped: Vec::new(), children_time, began, taken_at: began })
    }

    /// Call it right after waiting for any child.
    pub fn has_reaped(&mut self, pid: u32) {
        let now = CpuTime::of_our_children();
        self.reaped.push((pid, now - std::mem::replace(&mut self.children_time, now)));
    }

    /// Returns how long it can be left alone.
    pub fn poll(&mut self) -> Duration {
        let polled = self.counters.iter_mut().filter_map(Counted::poll).count();
        if polled > 0 { POLL } else { Duration::from_secs(60) }
    }

    /// The figures since the previous call.
    pub fn take(&mut self) -> Tally {
        let now = Instant::now();
        let elapsed = now - std::mem::replace(&mut self.taken_at, now);
        let mut counted: Vec<_> = self.counters.iter_mut().map(Counted::take).collect();
        let (own, mut notes) = self.watcher.take(elapsed, &std::mem::take(&mut self.reaped));
        let cpu_ns = self.watcher.cpu_total();
        notes.extend(
            self.counters.iter().zip(&mut counted).filter_map(|(counter, figure)| counter.qualify(figure, cpu_ns)),
        );
        notes.dedup();
        let mut counted = counted.into_iter();
        let figures = |item: &Item| match item {
            Item::Event { .. } => counted.next().into_iter().collect(),
            Item::Own(wanted) => {
                let found: Vec<_> =
                    own.iter().filter(|(own, _)| own == wanted).map(|(_, figure)| figure.clone()).collect();
                if found.is_empty() && self.plan.is_explicit { vec![wanted.figure(None)] } else { found }
            }
        };
        let events = self.plan.items.iter().flat_map(figures).collect();
        let (time_ns, elapsed_ns) = ((now - self.began).as_nanos() as u64, elapsed.as_nanos() as u64);
        Tally { schema: 1, time_ns, elapsed_ns, elapsed_spread: None, runs: 1, events, notes }
    }
}
