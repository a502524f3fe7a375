//! i915, which has a scheduler of its own. Most kernels show only that a request was added, and that the driver noticed
//! its end. `CONFIG_DRM_I915_LOW_LEVEL_TRACEPOINTS` adds its switches in and out of the engine.

use super::Joiner;
use crate::event::Event;
use crate::pending::{Key, Pending};
use crate::ring::{Order, Ring};
use crate::{DeviceHint, Sink};

/// By their numbers in the driver's interface.
const CLASSES: [&str; 5] = ["rcs", "bcs", "vcs", "vecs", "ccs"];
/// The instance of an engine that stands for several, between which the driver balances.
const VIRTUAL: u64 = 0xfffe;

struct Request {
    minor: u32,
    context: u64,
    seqno: u64,
    ring: Ring,
}

impl Request {
    fn read(event: &Event) -> Option<Self> {
        let (class, instance) = (event.integer("class")?, event.integer("instance")?);
        let class = usize::try_from(class).ok().and_then(|class| CLASSES.get(class));
        let ring = match (class, instance) {
            (Some(class), VIRTUAL) => Ring::new(class, "i915", Order::PerContext),
            (Some(class), _) => Ring::new(&format!("{class}{instance}"), "i915", Order::OneEngine),
            (None, _) => Ring::new("other", "i915", Order::PerContext),
        };
        let (context, seqno) = (event.integer("ctx")?, event.integer("seqno")?);
        Some(Self { minor: event.integer("dev")? as u32, context, seqno, ring })
    }

    fn key(&self) -> Key {
        Key::fence(self.context, self.seqno)
    }

    fn describe(self, pending: &mut Pending, sink: &mut dyn Sink) {
        (pending.job.context, pending.job.seqno, pending.ring) = (Some(self.context), Some(self.seqno), self.ring);
        pending.locate(DeviceHint::Minor(self.minor), sink);
    }
}

pub fn add(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let request = Request::read(event)?;
    let mut pending = joiner.queue(request.key(), Ring::default(), event, sink);
    request.describe(&mut pending, sink);
    joiner.jobs.put(pending, sink);
    Some(())
}

/// A request that we do not know makes no job: one that has ended is switched in again while its context stays on.
pub fn switch_in(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let request = Request::read(event)?;
    if let Some(mut pending) = joiner.jobs.take(request.key()) {
        request.describe(&mut pending, sink);
        pending.has_engine = joiner.i915_switches && pending.job.submitted.is_none();
        joiner.jobs.hand_over(&mut pending, event.time, sink);
        joiner.jobs.put(pending, sink);
    }
    Some(())
}

pub fn switch_out(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let (key, is_complete) = (Request::read(event)?.key(), event.integer("completed")? != 0);
    joiner.i915_switches = true;
    if is_complete {
        joiner.end(key, event, sink);
    } else if let Some(mut pending) = joiner.jobs.take(key) {
        pending.has_engine = false;
        joiner.jobs.put(pending, sink);
    }
    Some(())
}

/// The last resort: the driver retires a request whenever it next tidies up.
pub fn retire(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    if let Some(mut pending) = joiner.jobs.take(Request::read(event)?.key()) {
        pending.has_engine = false;
        joiner.jobs.end(&mut pending, event.time, sink);
        joiner.jobs.put(pending, sink);
    }
    Some(())
}

pub fn clock(_: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    super::steps::clock("i915", event, 1_000_000, sink)
}
