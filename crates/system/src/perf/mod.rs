//! Linux's perf events: counters by the names that `perf` gives them, the stream of tracepoints, and samples.

mod activity;
mod catalog;
mod counter;
mod event;
mod generic;
mod pmu;
mod rights;
#[allow(unsafe_code)]
mod ring;
mod sampler;
mod syntax;
#[allow(unsafe_code)]
mod sys;
mod tracefs;
mod tracepoints;

pub use activity::{Activity, FileId, Mapping, Registers, Snapshot, Task};
pub use catalog::{BadEvent, Catalog, GPU_SYSTEMS};
pub use counter::{Count, Counter, Tasks};
pub use event::{Event, Unit};
pub use pmu::Pmu;
pub use rights::{Need, Rights};
pub use sampler::{Sampler, Trigger};
pub use syntax::{Selector, parse_list};
pub use tracefs::{NoTracefs, Tracefs};
pub use tracepoints::{Traced, Tracepoints};
