//! A recording, written in other tools' formats. A format is a module with a `write` function.

#![forbid(unsafe_code)]

mod notes;
mod output;
pub mod scope;

use self::notes::notes;
pub use self::output::{Destination, Folder, OutputError, OutputFile, remove_on_signals};
