//! Answers questions about a recording from the model alone, with no knowledge of any API.

#![forbid(unsafe_code)]

pub mod diff;
mod distribution;
pub mod findings;
pub mod kernel_profiles;
pub mod labels;
mod names;
mod notes;
pub mod report;
pub mod representative;
pub mod rows;
mod selection;
pub mod signature;
mod slowed;
mod spans;
pub mod split;
pub mod stacks;
pub mod timeline;
pub mod units;
pub mod values;

pub use names::Names;
pub use notes::{Note, is_complete, notes};
pub use selection::{Filter, NotFound, Selection, is_untimed, issued};
pub use spans::span;
