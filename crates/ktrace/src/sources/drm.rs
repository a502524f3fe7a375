//! The display's vertical blanks.

use super::Joiner;
use crate::Sink;
use crate::event::Event;

/// The event's `time` field is left alone: it is on `CLOCK_MONOTONIC`, which the trace's clock need not be.
pub fn vblank(_: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    sink.vblank(event.time, event.integer("crtc")? as u32, event.integer("seq")?);
    Some(())
}
