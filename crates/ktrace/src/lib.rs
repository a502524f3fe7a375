//! Decodes the kernel's trace events and joins them into GPU jobs. It does no I/O: a live recorder or an importer
//! gives a [`Decoder`] the kernel's [`Format`]s and then its records. `docs/kernel-jobs.md` says what the times mean.

#![forbid(unsafe_code)]

mod decoder;
mod event;
mod format;
mod job;
mod jobs;
mod lanes;
mod pending;
mod ring;
pub mod rows;
mod sources;

pub use decoder::Decoder;
pub use event::ByteOrder;
pub use format::{Field, FieldKind, Format, FormatError};
pub use job::{DeviceHint, Job, Sink, Timing, Totals};
pub use jobs::MAX_PENDING;
pub use sources::EVENTS;
