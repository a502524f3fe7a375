//! amdgpu. Its events name the fence that the scheduler signals at the end, so with `dma_fence_signaled` they do
//! without the scheduler's own.

use super::Joiner;
use crate::Sink;
use crate::event::Event;
use crate::pending::Key;
use crate::ring::{Order, Ring};

/// The fence's context and seqno, and the ring. `timeline` is the ring's name too, and old kernels have no other.
fn read(event: &Event) -> Option<(u64, u64, Ring)> {
    let name = event.text("ring").or_else(|| event.text("timeline"))?;
    Some((event.integer("context")?, event.integer("seqno")?, Ring::new(&name, "amdgpu", Order::Fifo)))
}

pub fn queue(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let (context, seqno, ring) = read(event)?;
    let mut pending = joiner.announce(Key::fence(context, seqno), ring, event, sink);
    (pending.job.context, pending.job.seqno) = (Some(context), Some(seqno));
    pending.serial = event.integer("sched_job_id");
    joiner.locate_by_driver(&mut pending, sink);
    joiner.jobs.put(pending, sink);
    Some(())
}

pub fn run(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let (context, seqno, ring) = read(event)?;
    let mut pending = joiner.run(Key::fence(context, seqno), ring, event, sink);
    (pending.job.context, pending.job.seqno) = (Some(context), Some(seqno));
    joiner.jobs.hand_over(&mut pending, event.time, sink);
    joiner.jobs.put(pending, sink);
    Some(())
}
