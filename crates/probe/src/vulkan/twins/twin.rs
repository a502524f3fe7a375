//! Makes one pipeline's twin.

use std::sync::Arc;

use gpuscope_ring::instrument::{Code, Device, MAX_COUNTER_BYTES, Reply, Request, Unit};

use super::recipe::Recipe;
use crate::instrument::plan::Plan;
use crate::instrument::{self, Reason, Rewritten};
use crate::vulkan::blocks::{Block, NO_ALLOCATOR};
use crate::vulkan::device::Gpu;
use crate::vulkan::dispatch::ask;
use crate::vulkan::vk;

/// More work-items than any plan has room for.
pub const MANY: u64 = u32::MAX as u64;

pub struct Twin {
    pub pipeline: u64,
    pub kernel: Rewritten,
    pub group_size: Option<u64>,
    /// What it counts in. It has room for any plan, and for any mixture of two.
    pub counters: Arc<Block>,
}

impl Twin {
    /// # Safety
    ///
    /// The recipe's layout is live.
    pub unsafe fn make(gpu: Gpu, recipe: &Recipe, name: &str) -> Result<Self, Reason> {
        instrument::holding_up(|| {
            // SAFETY: the caller's promise.
            let attempt = |failure| unsafe { Self::attempt(gpu, recipe, name, failure) };
            let said = |status| format!("VkResult {status}");
            match attempt(None)? {
                Ok(twin) => Ok(twin),
                Err(first) => attempt(Some(said(first)))?
                    .map_err(|status| format!("the driver did not build the rewritten shader: {}", said(status))),
            }
        })
    }

    /// The inner error is the driver's.
    unsafe fn attempt(
        gpu: Gpu,
        recipe: &Recipe,
        name: &str,
        failure: Option<String>,
    ) -> Result<Result<Self, i32>, Reason> {
        let twins = gpu.device.twins.as_ref().ok_or_else(instrument::garbled)?;
        let abilities = twins.abilities.as_ref()?;
        let simd_width = recipe.subgroup_size.unwrap_or(abilities.device.simd_width);
        let code = Code::Spirv { module: recipe.code.to_vec(), constants: recipe.constants.clone() };
        let request = Request::RewriteShader {
            unit: Unit { code, ..Unit::default() },
            entry: recipe.entry.clone(),
            kernel: name.into(),
            device: Device { simd_width, ..abilities.device.clone() },
            failure,
        };
        let Reply::Shader { shader, outcome } = instrument::ask(&request)? else { return Err(instrument::garbled()) };
        let kernel = Rewritten::new(outcome)?;
        let bytes = Some(Plan::new(kernel.shape, MANY, 1).bytes).filter(|&bytes| bytes <= MAX_COUNTER_BYTES);
        let counters = bytes.and_then(|bytes| twins.counters.take(gpu, bytes as u32 / 8));
        let counters = counters.ok_or("the device had no memory for its counters")?;

        let info = vk::BufferDeviceAddressInfo { buffer: counters.slab.buffer, ..Default::default() };
        type Locate = unsafe extern "C" fn(u64, *const vk::BufferDeviceAddressInfo) -> u64;
        // SAFETY: that is the function's signature.
        let locate = unsafe { std::mem::transmute::<usize, Option<Locate>>(gpu.next(abilities.locator)) };
        // SAFETY: the buffer is ours, and was made to have an address.
        let start = locate.map(|locate| unsafe { locate(gpu.handle, &raw const info) }).filter(|&start| start != 0);
        let address = start.ok_or("the driver gave no address for its counters")? + u64::from(counters.first) * 8;

        let mut words: Vec<_> = shader.module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        for (at, half) in [(shader.address_at.0, address), (shader.address_at.1, address >> 32)] {
            *words.get_mut(at as usize).ok_or_else(instrument::garbled)? = half as u32;
        }
        // SAFETY: the caller's promise, and the code was rewritten for this device.
        let made = unsafe { recipe.make(gpu, &words) };
        Ok(made.map(|pipeline| Self { pipeline, kernel, group_size: shader.group_size, counters }))
    }

    /// None of its work is pending.
    pub fn destroy(&self, gpu: Gpu) {
        // SAFETY: the pipeline is ours.
        _ = unsafe { ask!(gpu, vkDestroyPipeline(gpu.handle, self.pipeline, NO_ALLOCATOR)) };
    }
}
