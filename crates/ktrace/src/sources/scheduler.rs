//! The DRM scheduler, which most drivers use. Its older events know a job by the address of its fence. The newer ones
//! have the fence's context and seqno, and add the device and the client.

use super::Joiner;
use crate::event::Event;
use crate::pending::{Key, Pending};
use crate::ring::Ring;
use crate::{DeviceHint, Sink};

fn key(event: &Event) -> Option<Key> {
    match event.integer("fence_context") {
        Some(context) => Some(Key::fence(context, event.integer("fence_seqno")?)),
        None => event.integer("fence").map(Key::Pointer),
    }
}

/// The oldest events hold only a pointer to the ring's name.
fn ring(event: &Event) -> Ring {
    Ring::of_scheduler(event.text("name").as_deref().unwrap_or("unknown"))
}

fn describe(pending: &mut Pending, event: &Event, sink: &mut dyn Sink) {
    let job = &mut pending.job;
    (job.context, job.seqno) =
        (event.integer("fence_context").or(job.context), event.integer("fence_seqno").or(job.seqno));
    // The kernel's own jobs have 0, or one of a few ids just below 2^64.
    job.client = event.integer("client_id").filter(|&client| client as i64 > 0);
    (pending.serial, pending.entity) = (event.integer("id"), event.integer("entity"));
    (pending.awaits_scheduler, pending.is_tentative, pending.is_doubtful) = (true, false, false);
    match event.text("dev") {
        Some(name) => pending.locate(DeviceHint::Name(&name), sink),
        None => pending.locate_by_driver(sink),
    }
}

pub fn queue(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let (key, ring, jobs) = (key(event)?, ring(event), &mut joiner.jobs);
    let announced = jobs.take_latest(event.task, |latest| {
        let is_same = match (latest.serial, event.integer("id")) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => latest.keys.contains(&key) || latest.ring.driver == ring.driver || event.text("name").is_none(),
        };
        is_same && !latest.awaits_scheduler && latest.job.submitted.is_none()
    });
    let mut pending = announced.unwrap_or_else(|| jobs.begin(ring.clone()));
    if ring.driver.is_some() {
        pending.ring = ring;
    }
    pending.job.queued.get_or_insert(event.time);
    pending.job.thread = event.thread;
    describe(&mut pending, event, sink);
    jobs.add_key(&mut pending, key, sink);
    jobs.put(pending, sink);
    Some(())
}

pub fn run(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let (key, jobs) = (key(event)?, &mut joiner.jobs);
    let mut pending = match jobs.take(key) {
        Some(known) if matches!(key, Key::Fence(..)) => known,
        Some(known) if (known.serial, known.entity) == (event.integer("id"), event.integer("entity")) => known,
        stale => {
            stale.into_iter().for_each(|stale| jobs.give_out(stale, sink));
            jobs.begin(ring(event))
        }
    };
    describe(&mut pending, event, sink);
    // The count of what is on the ring includes this job.
    pending.is_alone = event.integer("hw_job_count") == Some(1);
    jobs.add_key(&mut pending, key, sink);
    jobs.hand_over(&mut pending, event.time, sink);
    jobs.set_latest(event.task, &pending);
    jobs.put(pending, sink);
    Some(())
}

pub fn done(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let jobs = &mut joiner.jobs;
    match jobs.take_certain(key(event)?, sink) {
        Some(mut pending) => {
            pending.awaits_scheduler = false;
            jobs.end(&mut pending, event.time, sink);
            jobs.put(pending, sink);
        }
        None => jobs.totals.without_beginning += 1,
    }
    Some(())
}
