//! xe. Its events name the device, which the older scheduler's do not, and know a job by its hardware fence's address.

use super::Joiner;
use crate::event::Event;
use crate::pending::{Key, Pending};
use crate::ring::{Order, Ring};
use crate::{DeviceHint, Sink};

fn key(event: &Event) -> Option<Key> {
    event.integer("fence").map(Key::Pointer)
}

/// Only the scheduler names the engine.
fn ring() -> Ring {
    Ring::new("xe", "xe", Order::PerContext)
}

fn describe(pending: &mut Pending, event: &Event, sink: &mut dyn Sink) {
    // The firmware's id for the queue stands in for the scheduler's context.
    let queue = event.integer("guc_id").map(|id| id ^ event.integer("gt_id").unwrap_or(0) << 32);
    if !pending.awaits_scheduler {
        pending.entity = queue;
    }
    match event.text("dev") {
        Some(name) => pending.locate(DeviceHint::Name(&name), sink),
        None => pending.locate_by_driver(sink),
    }
}

pub fn queue(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let mut pending = joiner.announce(key(event)?, ring(), event, sink);
    describe(&mut pending, event, sink);
    joiner.jobs.put(pending, sink);
    Some(())
}

pub fn run(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let mut pending = joiner.run(key(event)?, ring(), event, sink);
    describe(&mut pending, event, sink);
    joiner.jobs.hand_over(&mut pending, event.time, sink);
    joiner.jobs.put(pending, sink);
    Some(())
}

/// The driver also fails each job of a long-running queue as it hands it over, since no fence may wait for those. The
/// scheduler then calls the job done while it still runs.
pub fn fail(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    if let Some(mut pending) = joiner.jobs.take_certain(key(event)?, sink) {
        pending.has_failed = true;
        joiner.jobs.put(pending, sink);
    }
    Some(())
}

pub fn signal(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    joiner.end(key(event)?, event, sink);
    Some(())
}
