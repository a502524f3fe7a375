//! `--instrument`: a rewritten twin of each compute pipeline, which is bound for a dispatch and unbound after it.
//!
//! A twin has the pipeline's layout, so descriptors and push constants stay bound. That leaves no way to hand it a
//! buffer, so the address of its own is compiled into it. Each dispatch clears that buffer and copies it out.

mod commands;
mod features;
mod pipelines;
mod recipe;
mod run;
mod store;
mod twin;

pub use self::commands::dispatch;
use self::features::Abilities;
pub use self::features::Features;
use self::pipelines::Pipelines;
pub use self::run::{Run, mark_slowed};
use self::store::Store;
use super::blocks::{READABLE, memory_types};
use super::device::Gpu;
use super::vk;
use crate::instrument::Reason;

/// What one device keeps for them.
pub struct Twins {
    abilities: Result<Abilities, Reason>,
    pub pipelines: Pipelines,
    /// What shaders count in, and what the host reads.
    counters: Store,
    pub results: Store,
}

impl Twins {
    pub fn new(memory: &vk::PhysicalDeviceMemoryProperties, abilities: Result<Abilities, Reason>) -> Self {
        let types = |best, least| [least | best, least].map(|wanted| memory_types(memory, wanted));
        Self {
            abilities,
            pipelines: Pipelines::default(),
            counters: Store::new(types(vk::MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0), true),
            results: Store::new(types(vk::MEMORY_PROPERTY_HOST_CACHED_BIT, READABLE), false),
        }
    }

    /// The device has finished its work.
    pub fn destroy(&self, gpu: Gpu) {
        self.pipelines.destroy(gpu);
        self.counters.destroy(gpu);
        self.results.destroy(gpu);
    }
}
