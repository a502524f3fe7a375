//! The tables that every source fills. Times are nanoseconds of the host's `CLOCK_MONOTONIC`, and what was not
//! measured is `None`.

mod codes;
mod definitions;
mod events;
pub mod kernel_metrics;
mod value;

pub use codes::*;
pub use definitions::*;
pub use events::*;
pub use value::*;
