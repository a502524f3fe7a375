//! The OpenCL layer.

mod buffers;
mod call;
mod contents;
mod device;
mod driver;
mod entry;
mod hooks;
mod layer;
mod polled;
mod profiling;
mod routes;
mod twins;
mod work;

#[rustfmt::skip]
#[path = "../generated/opencl.rs"]
mod generated;

pub use self::polled::collect as poll_events;
pub use self::twins::forget_parent as forget_parents_twins;
