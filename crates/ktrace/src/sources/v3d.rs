//! v3d. Its events mark the handing over and the interrupt at the end. Only the scheduler's say whose job it is.

use super::Joiner;
use crate::event::Event;
use crate::pending::Key;
use crate::ring::{Order, Ring};
use crate::{DeviceHint, Sink};

// As the driver names them to the scheduler.
pub const BIN: &str = "v3d_bin";
pub const RENDER: &str = "v3d_render";
pub const TFU: &str = "v3d_tfu";
pub const CSD: &str = "v3d_csd";

pub fn run_list(joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    run(if event.integer("is_render")? != 0 { RENDER } else { BIN }, joiner, event, sink)
}

pub fn run(ring: &'static str, joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    let (minor, seqno) = (event.integer("dev")? as u32, event.integer("seqno")?);
    let mut pending = joiner.run(Key::V3d { minor, ring, seqno }, Ring::new(ring, "v3d", Order::Fifo), event, sink);
    // The hardware takes one job at a time on each ring.
    pending.is_alone = true;
    pending.locate(DeviceHint::Minor(minor), sink);
    joiner.jobs.hand_over(&mut pending, event.time, sink);
    joiner.jobs.put(pending, sink);
    Some(())
}

pub fn done(ring: &'static str, joiner: &mut Joiner, event: &Event, sink: &mut dyn Sink) -> Option<()> {
    joiner.end(Key::V3d { minor: event.integer("dev")? as u32, ring, seqno: event.integer("seqno")? }, event, sink);
    Some(())
}
