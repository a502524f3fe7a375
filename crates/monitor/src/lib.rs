//! Turns readings of devices and their clients into rates, Prometheus metrics and health checks.

#![forbid(unsafe_code)]

mod clients;
pub mod health;
mod meters;
pub mod metrics;
mod monitor;
mod rest;
pub mod snapshot;
mod tracker;

pub use monitor::Monitor;
pub use snapshot::Snapshot;
