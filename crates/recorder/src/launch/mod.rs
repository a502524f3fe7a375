//! Starts the command, passes signals on to it, and learns how it ended.

mod child;
mod signals;
mod witness;

pub use child::{Child, Exit};
pub use signals::Signals;
