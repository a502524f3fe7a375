//! Blocks of any size for counters, cut from few allocations.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::vulkan::blocks::{Block, Slab, Spares};
use crate::vulkan::device::Gpu;
use crate::vulkan::lock;

pub const MOST_BYTES: u64 = 512 << 20;
const MOST_SLABS: usize = 256;
/// In words of 64 bits. Each slab of a size is as large as all before it, within these.
const SLAB_WORDS: (u32, u32) = (1 << 13, 1 << 22);

pub struct Store {
    types: [u32; 2],
    is_for_shaders: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    slabs: Vec<Slab>,
    bytes: u64,
    /// By size, each with the words of its slabs.
    sizes: HashMap<u32, (Spares, u32)>,
}

impl Store {
    pub fn new(types: [u32; 2], is_for_shaders: bool) -> Self {
        Self { types, is_for_shaders, state: Mutex::default() }
    }

    pub fn take(&self, gpu: Gpu, words: u32) -> Option<Arc<Block>> {
        let size = words.max(64).next_multiple_of(words.max(64).next_power_of_two() / 8);
        let State { slabs, bytes, sizes } = &mut *lock(&self.state);
        let (spares, so_far) = sizes.entry(size).or_default();
        if lock(spares).is_empty() {
            let (blocks, mut slab) = (((*so_far).clamp(SLAB_WORDS.0, SLAB_WORDS.1) / size).max(1), Slab::default());
            let more = u64::from(blocks * size) * 8;
            let is_allowed = *bytes + more <= MOST_BYTES && slabs.len() < MOST_SLABS;
            is_allowed.then_some(())?;
            if !slab.create_buffer(gpu, more, &self.types, self.is_for_shaders) {
                slab.destroy(gpu);
                return None;
            }
            slabs.push(slab);
            (*bytes, *so_far) = (*bytes + more, *so_far + blocks * size);
            lock(spares).extend((0..blocks).map(|block| (slab, block * size)));
        }
        let (slab, first) = lock(spares).pop()?;
        Some(Arc::new(Block { slab, first, spares: spares.clone() }))
    }

    pub fn destroy(&self, gpu: Gpu) {
        lock(&self.state).slabs.drain(..).for_each(|slab| slab.destroy(gpu));
    }
}
