//! Brings every timestamp onto the host's `CLOCK_MONOTONIC`. Both mappings are pure, so tests can feed them clocks
//! that no software driver has.

mod device;
mod host;

pub use device::{Bounds, DeviceClock, Distrust};
pub use host::{HostClock, Reading};
