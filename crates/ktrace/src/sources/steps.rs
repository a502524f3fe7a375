//! The steps of a job as a driver reports them, whether or not the scheduler's events are there too.

use super::Kernel;
use crate::event::Event;
use crate::jobs::Jobs;
use crate::pending::{Key, Pending};
use crate::ring::Ring;
use crate::{DeviceHint, Sink};

/// What the sources share.
#[derive(Default)]
pub struct Joiner {
    pub kernel: Kernel,
    pub jobs: Jobs,
    /// i915 has reported a switch out, which it does only where it schedules by itself, without the GuC.
    pub i915_switches: bool,
    /// msm has a GMU, which reports the clock that is really set.
    pub msm_has_gmu: bool,
}

impl Joiner {
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, ..Self::default() }
    }

    /// A driver takes a job from the submitter.
    pub fn queue(&mut self, key: Key, ring: Ring, event: &Event, sink: &mut dyn Sink) -> Box<Pending> {
        let mut pending = self.jobs.begin(ring);
        (pending.job.queued, pending.job.thread) = (Some(event.time), event.thread);
        self.jobs.add_key(&mut pending, key, sink);
        pending
    }

    /// The same in a driver that uses the scheduler, whose event is this task's next, if it is switched on.
    pub fn announce(&mut self, key: Key, ring: Ring, event: &Event, sink: &mut dyn Sink) -> Box<Pending> {
        let pending = self.queue(key, ring, event, sink);
        self.jobs.set_latest(event.task, &pending);
        pending
    }

    /// Asks for the device now, unless the scheduler is about to say more about it.
    pub fn locate_by_driver(&self, pending: &mut Pending, sink: &mut dyn Sink) {
        if !self.kernel.scheduler_names_devices {
            pending.locate_by_driver(sink);
        }
    }

    /// The job that a driver is handing over. The scheduler's event, if there is one, was this task's last.
    pub fn run(&mut self, key: Key, ring: Ring, event: &Event, sink: &mut dyn Sink) -> Box<Pending> {
        let scheduled = self.jobs.take_latest(event.task, |latest| {
            let is_ours = latest.ring.driver.is_none_or(|driver| Some(driver) == ring.driver);
            is_ours && latest.awaits_scheduler && latest.job.submitted.is_some() && !latest.is_run_by_driver
        });
        let mut pending = match (self.jobs.take_certain(key, sink), scheduled) {
            (Some(early), Some(mut late)) if !early.awaits_scheduler && early.job.submitted.is_none() => {
                self.jobs.merge(&early, &mut late, sink);
                late
            }
            (Some(stale), Some(scheduled)) => {
                self.jobs.give_out(stale, sink);
                scheduled
            }
            (known, scheduled) => known.or(scheduled).unwrap_or_else(|| self.jobs.begin(ring.clone())),
        };
        if pending.ring.driver.is_none() {
            // It takes its turn anew, on the ring that is now known.
            (pending.ring, pending.job.submitted) = (ring, None);
        }
        pending.is_run_by_driver = true;
        self.jobs.add_key(&mut pending, key, sink);
        pending
    }

    /// A driver reports an end. Those of jobs that we do not know are no news: most were reported by another event.
    pub fn end(&mut self, key: Key, event: &Event, sink: &mut dyn Sink) {
        if let Some(mut pending) = self.jobs.take_certain(key, sink) {
            self.jobs.end(&mut pending, event.time, sink);
            self.jobs.put(pending, sink);
        }
    }
}

/// Passes on a change of the clock, whose `freq` counts in steps of `unit_hz`.
pub fn clock(driver: &str, event: &Event, unit_hz: i64, sink: &mut dyn Sink) -> Option<()> {
    let hz = i64::try_from(event.integer("freq")?).ok()?.checked_mul(unit_hz)?;
    let device = sink.device(DeviceHint::Driver(driver), None);
    sink.reading(event.time, device, "clock_hz", "hz", hz);
    Some(())
}
