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

use crate::guard::lock;

const _: () = assert!(size_of::<usize>() == 8 && cfg!(target_endian = "little"), "the generated layouts assume it");
