//! Fences, which end the jobs of amdgpu and i915, and are all that virtio_gpu shows of its own.

use super::Joiner;
use crate::Sink;
use crate::event::Event;
use crate::pending::Key;
use crate::ring::{Order, Ring};

/// Few drivers report that they emit a fence, and not each such fence is a job: qxl's stand for buffers, and signal
/// whenever it next collects them.
const EMITS_JOBS: &str = "virtio_gpu";

pub fn emit(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let (context, seqno) = (event.integer("context")?, event.integer("seqno")?);
    if event.text("driver")? == EMITS_JOBS {
        let ring = Ring::new(&event.text("timeline")?, EMITS_JOBS, Order::PerContext);
        let mut pending = joiner.queue(Key::fence(context, seqno), ring, event, sink);
        (pending.job.context, pending.job.seqno) = (Some(context), Some(seqno));
        joiner.jobs.hand_over(&mut pending, event.time, sink);
        joiner.jobs.put(pending, sink);
    }
    Some(())
}

pub fn signaled(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    joiner.end(Key::fence(event.integer("context")?, event.integer("seqno")?), event, sink);
    Some(())
}
