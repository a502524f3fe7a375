//! Room for timestamps. A block is a few queries, and as many words of memory that the host can read.

use std::ptr::null;
use std::sync::{Arc, Mutex};

use super::device::Gpu;
use super::dispatch::ask;
use super::{lock, vk};

pub const BLOCK_STAMPS: u32 = 32;
const SLAB_STAMPS: u32 = 4096;
/// Each takes one of the program's memory allocations, of which a driver may allow only 4,096.
const MAX_SLABS: usize = 256;
pub const NO_ALLOCATOR: *const u8 = null();
pub const READABLE: u32 = vk::MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk::MEMORY_PROPERTY_HOST_COHERENT_BIT;

#[derive(Clone, Copy, Default)]
pub struct Slab {
    pub queries: u64,
    pub buffer: u64,
    memory: u64,
    /// The host's address of the buffer.
    pub mapped: u64,
}

pub type Spares = Arc<Mutex<Vec<(Slab, u32)>>>;

/// It is used again once no command buffer and no submission holds it.
pub struct Block {
    pub slab: Slab,
    pub first: u32,
    pub spares: Spares,
}

impl Drop for Block {
    fn drop(&mut self) {
        lock(&self.spares).push((self.slab, self.first));
    }
}

pub struct Blocks {
    /// A bit for each type of memory that the host reads as it is.
    readable: u32,
    slabs: Mutex<Vec<Slab>>,
    spares: Spares,
}

/// A bit for each type of memory that has these properties.
pub fn memory_types(memory: &vk::PhysicalDeviceMemoryProperties, wanted: u32) -> u32 {
    let types = memory.memoryTypes.iter().take(memory.memoryTypeCount as usize).rev();
    types.fold(0, |bits, kind| bits << 1 | u32::from(kind.propertyFlags & wanted == wanted))
}

impl Blocks {
    pub fn new(memory: &vk::PhysicalDeviceMemoryProperties) -> Self {
        Self { readable: memory_types(memory, READABLE), slabs: Mutex::default(), spares: Spares::default() }
    }

    pub fn take(&self, gpu: Gpu) -> Option<Arc<Block>> {
        let spare = lock(&self.spares).pop();
        let Some((slab, first)) = spare.or_else(|| self.grow(gpu)) else {
            gpu.device.note("there was no room for more timestamps, so some work has no times");
            return None;
        };
        Some(Arc::new(Block { slab, first, spares: self.spares.clone() }))
    }

    #[cold]
    fn grow(&self, gpu: Gpu) -> Option<(Slab, u32)> {
        let (mut slabs, mut slab) = (lock(&self.slabs), Slab::default());
        if slabs.len() == MAX_SLABS || !slab.create(gpu, self.readable) {
            slab.destroy(gpu);
            return None;
        }
        slabs.push(slab);
        lock(&self.spares).extend((1..SLAB_STAMPS / BLOCK_STAMPS).map(|block| (slab, block * BLOCK_STAMPS)));
        Some((slab, 0))
    }

    /// The device has finished its work.
    pub fn destroy(&self, gpu: Gpu) {
        lock(&self.slabs).drain(..).for_each(|slab| slab.destroy(gpu));
    }
}

/// A call that fails may leave anything in its output.
fn kept(is_made: bool, handle: &mut u64) -> bool {
    *handle *= u64::from(is_made);
    is_made
}

impl Slab {
    fn create(&mut self, gpu: Gpu, readable: u32) -> bool {
        let kind = vk::QUERY_TYPE_TIMESTAMP;
        let queries = vk::QueryPoolCreateInfo { queryType: kind, queryCount: SLAB_STAMPS, ..Default::default() };
        // SAFETY: the device is live.
        let is_made = unsafe {
            ask!(gpu, vkCreateQueryPool(gpu.handle, &raw const queries, NO_ALLOCATOR, &raw mut self.queries))
        };
        kept(is_made, &mut self.queries) && self.create_buffer(gpu, u64::from(SLAB_STAMPS) * 8, &[readable], false)
    }

    /// `types` are sets of memory types, the best first. A buffer for shaders has an address, and is not mapped.
    pub fn create_buffer(&mut self, gpu: Gpu, size: u64, types: &[u32], is_for_shaders: bool) -> bool {
        let (device, mut usage) = (gpu.handle, vk::BUFFER_USAGE_TRANSFER_SRC_BIT | vk::BUFFER_USAGE_TRANSFER_DST_BIT);
        let flags = vk::MemoryAllocateFlagsInfo { flags: vk::MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT, ..Default::default() };
        let (mut needs, mut memory) = (vk::MemoryRequirements::default(), vk::MemoryAllocateInfo::default());
        if is_for_shaders {
            usage |= vk::BUFFER_USAGE_STORAGE_BUFFER_BIT | vk::BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
            memory.pNext = (&raw const flags).cast();
        }
        let buffer = vk::BufferCreateInfo { size, usage, ..Default::default() };
        // SAFETY: the device is live, and each object is made before it is used.
        unsafe {
            let is_made = ask!(gpu, vkCreateBuffer(device, &raw const buffer, NO_ALLOCATOR, &raw mut self.buffer));
            if !kept(is_made, &mut self.buffer) {
                return false;
            }
            _ = ask!(gpu, vkGetBufferMemoryRequirements(device, self.buffer, &raw mut needs));
            let fitting = types.iter().map(|types| types & needs.memoryTypeBits).find(|&types| types != 0);
            (memory.allocationSize, memory.memoryTypeIndex) = (needs.size, fitting.unwrap_or(0).trailing_zeros());
            let is_made = fitting.is_some()
                && ask!(gpu, vkAllocateMemory(device, &raw const memory, NO_ALLOCATOR, &raw mut self.memory));
            kept(is_made, &mut self.memory)
                && ask!(gpu, vkBindBufferMemory(device, self.buffer, self.memory, 0))
                && (is_for_shaders || ask!(gpu, vkMapMemory(device, self.memory, 0, size, 0, &raw mut self.mapped)))
        }
    }

    pub fn destroy(self, gpu: Gpu) {
        // SAFETY: each is null or ours, and not in use.
        unsafe {
            _ = ask!(gpu, vkDestroyQueryPool(gpu.handle, self.queries, NO_ALLOCATOR));
            _ = ask!(gpu, vkDestroyBuffer(gpu.handle, self.buffer, NO_ALLOCATOR));
            _ = ask!(gpu, vkFreeMemory(gpu.handle, self.memory, NO_ALLOCATOR));
        }
    }
}
