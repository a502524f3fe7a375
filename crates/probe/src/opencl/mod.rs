//! The OpenCL layer.

mod call;
mod device;
mod driver;
mod entry;
mod hooks;
mod layer;
mod polled;
mod profiling;
mod routes;
mod work;

#[rustfmt::skip]
#[path = "../generated/opencl.rs"]
mod generated;

pub use self::polled::collect as poll_events;
