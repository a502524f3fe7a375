//! From addresses in other processes to the tables `stacks`, `modules` and `symbols`, for samples and call sites alike.

pub mod elf;
mod modules;
pub mod names;
mod space;
mod stacks;

use std::sync::Arc;

pub use self::modules::{Module, Modules, Owner};
pub use self::space::Space;
pub use self::stacks::Stacks;

pub enum Frame {
    /// For a caller, the address lies within its call instruction.
    Code(Arc<Module>, u64),
    Unmapped(u64),
    Kernel,
    /// Stands for the callers that could not be found.
    Truncated,
}
