//! Reads GPUs and their clients from Linux. It gives readings as they are; rates are the `monitor` crate's job.

mod discover;
pub mod drivers;
pub mod fdinfo;
mod names;
pub mod perf;
mod power;
pub mod processes;
mod reading;
mod save;
mod tree;

pub use discover::Device;
pub use drivers::{Drivers, Extras};
pub use power::{Power, PowerState};
pub use reading::*;
pub use tree::Node;
