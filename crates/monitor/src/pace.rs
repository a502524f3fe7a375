//! Keeps a repeated job to a small share of a CPU, so that measuring does not disturb what is measured.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// The pause after a job, as a multiple of the CPU time that it took.
const RESTRAINT: u32 = 50;

pub struct Pace {
    shortest: Duration,
    longest: Duration,
    due: Instant,
}

impl Pace {
    pub fn new(shortest: Duration, longest: Duration) -> Self {
        Self { shortest, longest, due: Instant::now() + shortest }
    }

    pub fn time_left(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }

    pub fn run<T>(&mut self, job: impl FnOnce() -> T) -> T {
        let cpu_time = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        let (began, used) = (Instant::now(), cpu_time());
        let result = job();
        let pause = (cpu_time().saturating_sub(used) * RESTRAINT).clamp(self.shortest, self.longest);
        self.due = (began + pause).max(Instant::now() + self.shortest / 2);
        result
    }
}
