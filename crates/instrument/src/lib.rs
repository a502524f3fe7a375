//! Rewrites kernels so that they count what they do, as pure functions from source or SPIR-V to the same.
//!
//! A rewritten kernel fills a buffer. A [`Plan`] says how to prepare that for one launch, and the kernel's [`Layout`]
//! turns what comes back into [`Row`]s. `docs/instrument.md` says what the figures mean.

#![forbid(unsafe_code)]

pub mod clc;
mod divergence;
mod layout;
pub mod metric;
pub mod plan;
mod records;
mod request;
mod rewritten;
pub mod spirv;

pub use divergence::{Branch, Order};
pub use layout::{Figure, Formula, Layout, Place, Row, Sum, Unreadable};
pub use plan::{Plan, Shape};
pub use request::{Device, Options, Tool, Tools};
pub use rewritten::{Kernel, Refusal, RefusedTool, Rewritten, SourceFile};
