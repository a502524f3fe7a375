//! The shared-memory channel from probe to recorder, and the records that cross it.
//!
//! The recorder's [`Consumer`] owns a pool of chunks in a memfd. Each traced thread has a [`Producer`], which claims
//! one chunk at a time and publishes each record with a single store. Whatever was published outlives the thread.

pub mod argument;
mod consumer;
pub mod cuda;
mod descriptor;
mod graphics;
pub mod instrument;
#[allow(unsafe_code)]
mod mailbox;
pub mod named;
#[allow(unsafe_code)]
mod os;
mod parse;
#[allow(unsafe_code)]
mod pool;
mod producer;
pub mod record;
mod wire;

use std::sync::atomic;

pub use consumer::{Consumer, Sink, StreamId};
pub use graphics::{Detail, Settings, Span};
pub use mailbox::{Mailbox, NoReply, SLOTS as MAILBOX_SLOTS};
pub use os::{Clock, monotonic_ns};
pub use parse::{Attached, FlatCall, Item, Record};
pub use pool::State;
pub use producer::{Attachment, Membership, Producer, Refusal};
pub use record::MemoryKind;
pub use wire::Wire;

/// The variable that tells a probe where the ring is.
pub const ADDRESS_VARIABLE: &str = "GPUSCOPE_RING";
/// Not empty if OpenMP is to be traced. Its runtime finds a preloaded probe whether it is or not.
pub const OPENMP_VARIABLE: &str = "GPUSCOPE_OPENMP";
/// A copy of `OPENCL_LAYERS` as the recorder set it, from which the probe repairs the original.
pub const LAYERS_VARIABLE: &str = "GPUSCOPE_OPENCL_LAYERS";
