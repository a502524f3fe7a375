//! msm. From Adreno 6xx on the GPU itself stamps the start and end of each job, and the driver reports them when it
//! retires the job, which is after the scheduler has called it done.

use super::{Joiner, steps};
use crate::event::Event;
use crate::pending::{Key, Pending};
use crate::ring::{Order, Ring};
use crate::{Sink, Timing};

/// The rate of the always-on counter.
const TICKS_PER_SECOND: u128 = 19_200_000;

fn read(event: &Event) -> Option<(Key, Ring)> {
    let ring = Ring::new(&format!("ring{}", event.integer("ringid")?), "msm", Order::Fifo);
    Some((Key::Msm(event.integer("id")?), ring))
}

pub fn queue(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let (key, ring) = read(event)?;
    let mut pending = joiner.announce(key, ring, event, sink);
    // The event comes before the ioctl checks its arguments.
    pending.is_tentative = true;
    joiner.locate_by_driver(&mut pending, sink);
    joiner.jobs.put(pending, sink);
    Some(())
}

pub fn run(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let (key, ring) = read(event)?;
    let mut pending = joiner.run(key, ring, event, sink);
    pending.ticks = event.integer("ticks");
    pending.awaits_duration = joiner.kernel.msm_retires;
    joiner.jobs.hand_over(&mut pending, event.time, sink);
    if pending.job.end.is_none() {
        // The ticks were read now, which may be long after the scheduler's event if the GPU had to wake up.
        pending.job.submitted = Some(event.time);
    }
    joiner.jobs.put(pending, sink);
    Some(())
}

pub fn retire(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let (key, elapsed) = (Key::Msm(event.integer("id")?), event.integer("elapsed")?);
    if let Some(mut pending) = joiner.jobs.take(key) {
        pending.awaits_duration = false;
        joiner.jobs.end(&mut pending, event.time, sink);
        if let Some(start) = place(&pending, elapsed, event.integer("start_ticks")) {
            let job = &mut pending.job;
            (job.start, job.end, job.timing) = (Some(start), Some(start + elapsed), Some(Timing::Device));
        }
        joiner.jobs.put(pending, sink);
    }
    Some(())
}

/// The start of a job that ran for `elapsed`, if that fits between what the host saw. Older GPUs give 0.
fn place(pending: &Pending, elapsed: u64, start_ticks: Option<u64>) -> Option<u64> {
    let earliest = pending.job.submitted.or(pending.job.queued)?;
    let latest = pending.job.end?.checked_sub(elapsed).filter(|&latest| elapsed > 0 && latest >= earliest)?;
    let by_ticks = || {
        let waited = u128::from(start_ticks?.checked_sub(pending.ticks?)?) * 1_000_000_000 / TICKS_PER_SECOND;
        earliest.checked_add(waited.try_into().ok()?)
    };
    Some(by_ticks().map_or(latest, |start| start.min(latest)))
}

/// What the governor asks for, in MHz. With a GMU that is not always what is set.
pub fn governor_clock(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    if joiner.msm_has_gmu { Some(()) } else { steps::clock("msm", event, 1_000_000, sink) }
}

pub fn gmu_clock(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    joiner.msm_has_gmu = true;
    steps::clock("msm", event, 1, sink)
}
