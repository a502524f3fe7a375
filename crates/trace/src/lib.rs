//! The model of a recording and its file format, which `docs/format.md` specifies.
//!
//! Sources push rows into a [`Writer`]. Readers open a [`Reader`], which holds the [`Definitions`] in memory and
//! hands out events a block at a time.

#![forbid(unsafe_code)]

mod blobs;
mod block;
mod catalog;
mod codec;
mod error;
mod integrity;
mod job;
mod model;
mod part;
mod reader;
mod writer;

pub use blobs::Blobs;
pub use block::{Block, Extent, FORMAT_VERSION};
pub use codec::arguments::FlatArguments;
pub use codec::arguments::{ArgumentBlock, Arguments};
pub use codec::table::{Event, Table};
pub use codec::value::{BytesInWord, ValueWriter};
pub use codec::varint;
pub use error::OpenError;
pub use integrity::Integrity;
pub use job::Member;
pub use model::*;
pub use part::Part;
pub use reader::Reader;
pub use writer::Writer;
