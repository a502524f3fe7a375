//! Turns readings of devices and their clients into rates, a command's totals, Prometheus metrics and health checks.

#![forbid(unsafe_code)]

mod clients;
pub mod health;
mod meters;
pub mod metrics;
mod monitor;
mod pace;
mod rest;
pub mod snapshot;
pub mod stat;
mod tracker;

pub use monitor::Monitor;
pub use pace::Pace;
pub use snapshot::Snapshot;

pub const NO_GPU: &str = "No GPU was found. To see why, run: gpuscope doctor";
