//! Answers questions about a recording from the model alone, with no knowledge of any API.

#![forbid(unsafe_code)]

pub mod diff;
mod distribution;
mod names;
mod notes;
pub mod report;
mod selection;
mod spans;
pub mod stacks;
pub mod timeline;
mod union;
pub mod values;

pub use names::Names;
pub use notes::{Note, notes};
pub use selection::{Filter, NotFound, Selection};
