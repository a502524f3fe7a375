//! The shared-memory channel from probe to recorder, and the records that cross it.
//!
//! The recorder's [`Consumer`] owns a pool of chunks in a memfd. Each traced thread has a [`Producer`], which claims
//! one chunk at a time and publishes each record with a single store. Whatever was published outlives the thread.

mod consumer;
mod graphics;
#[allow(unsafe_code)]
mod os;
mod parse;
#[allow(unsafe_code)]
mod pool;
mod producer;
pub mod record;

pub use consumer::{Consumer, Sink, StreamId};
pub use graphics::{Detail, Settings, Span};
pub use os::{Clock, monotonic_ns};
pub use parse::{Attached, Item, Record};
pub use pool::State;
pub use producer::{Attachment, Membership, Producer, Refusal};
pub use record::MemoryKind;

/// The variable that tells a probe where the ring is.
pub const ADDRESS_VARIABLE: &str = "GPUSCOPE_RING";
/// A copy of `OPENCL_LAYERS` as the recorder set it, from which the probe repairs the original.
pub const LAYERS_VARIABLE: &str = "GPUSCOPE_OPENCL_LAYERS";
