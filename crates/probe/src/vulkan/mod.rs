//! The Vulkan layer.

mod arguments;
mod blocks;
mod buffers;
mod call;
mod chain;
mod clock;
mod create;
mod device;
mod dispatch;
mod entry;
mod hooks;
mod lane;
mod layer;
mod objects;
mod plan;
mod script;
mod submit;
mod timer;
mod twins;

#[rustfmt::skip]
#[path = "../generated/vulkan.rs"]
mod generated;
#[rustfmt::skip]
#[path = "../generated/vulkan_structs.rs"]
mod vk;

use std::sync::{Mutex, MutexGuard, PoisonError};

const _: () = assert!(size_of::<usize>() == 8 && cfg!(target_endian = "little"), "the generated layouts assume it");

/// After a panic of ours nothing more is recorded, but what we made must still be destroyed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
