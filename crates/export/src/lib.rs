//! A recording, written in other tools' formats. A format is a module with a `write` function.

#![forbid(unsafe_code)]

pub mod apitrace;
mod carried;
pub mod chrome;
pub mod ctf;
mod describe;
mod draw;
pub mod folded;
mod json;
mod labels;
mod lanes;
mod memo;
mod output;
pub mod perfetto;
mod restated;
pub mod scope;
mod selected;
mod sweep;
mod values;

pub use self::output::{Destination, Folder, OutputError, OutputFile, abandon};

/// How much is gathered for one write. It fits the processor's cache.
const WRITE_BYTES: usize = 1 << 18;
