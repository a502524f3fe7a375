//! The program's compute pipelines. Each gets its twin at its first chosen dispatch, since most are never dispatched,
//! and since `--kernel` goes by a name that is given later.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::recipe::{self, Recipe};
use super::twin::Twin;
use crate::instrument::Reason;
use crate::vulkan::blocks::NO_ALLOCATOR;
use crate::vulkan::device::Gpu;
use crate::vulkan::dispatch::ask;
use crate::vulkan::{lock, vk};

#[derive(Default)]
pub struct Pipelines(Mutex<State>);

#[derive(Default)]
struct State {
    modules: HashMap<u64, Arc<[u8]>>,
    /// Each with the layout that it holds.
    pipelines: HashMap<u64, (Arc<Pipeline>, Option<u64>)>,
    layouts: HashMap<u64, Held>,
}

/// A twin is made with the layout, so that outlives the pipelines that have it.
#[derive(Default)]
struct Held {
    pipelines: usize,
    is_abandoned: bool,
}

struct Pipeline {
    recipe: Result<Recipe, Reason>,
    twin: OnceLock<Result<Arc<Twin>, Reason>>,
}

/// So that a game's other shaders are not kept.
fn has_compute_shader(code: &[u8]) -> bool {
    const ENTRY_POINT: u32 = 15;
    const FUNCTION: u32 = 54;
    const GL_COMPUTE: u32 = 5;
    let word = |at: usize| code.as_chunks().0.get(at).map(|&word| u32::from_ne_bytes(word));
    let starts = std::iter::successors(Some(5), |&at| Some(at + (word(at)? as usize >> 16).max(1)));
    let mut preamble =
        starts.map_while(|at| Some((word(at)? & 0xFFFF, word(at + 1)?))).take_while(|it| it.0 != FUNCTION);
    preamble.any(|it| it == (ENTRY_POINT, GL_COMPUTE))
}

impl Pipelines {
    /// # Safety
    ///
    /// The driver has just accepted `info`.
    pub unsafe fn add_module(&self, handle: u64, info: &vk::ShaderModuleCreateInfo) {
        // SAFETY: the caller's promise.
        let code = Some(unsafe { recipe::code(info) }).filter(|code| has_compute_shader(code));
        lock(&self.0).modules.extend(code.map(|code| (handle, code.into())));
    }

    pub fn remove_module(&self, handle: u64) {
        lock(&self.0).modules.remove(&handle);
    }

    /// # Safety
    ///
    /// The driver has just accepted `info`.
    pub unsafe fn add(&self, handle: u64, info: &vk::ComputePipelineCreateInfo) {
        let state = &mut *lock(&self.0);
        // SAFETY: the caller's promise.
        let recipe = unsafe { Recipe::of(info, state.modules.get(&info.stage.module).cloned()) };
        state.layouts.entry(info.layout).or_default().pipelines += 1;
        state.pipelines.insert(handle, (Arc::new(Pipeline { recipe, twin: OnceLock::new() }), Some(info.layout)));
    }

    /// The program is about to destroy it, so none of its work is pending.
    pub fn remove(&self, gpu: Gpu, handle: u64) -> Option<()> {
        let state = &mut *lock(&self.0);
        let (pipeline, layout) = state.pipelines.remove(&handle)?;
        pipeline.twin.get().into_iter().flatten().for_each(|twin| twin.destroy(gpu));
        let layout = layout?;
        let held = state.layouts.get_mut(&layout)?;
        held.pipelines -= 1;
        if held.pipelines == 0 && state.layouts.remove(&layout)?.is_abandoned {
            // SAFETY: the program has destroyed it, without an allocator, and the driver has not been told.
            _ = unsafe { ask!(gpu, vkDestroyPipelineLayout(gpu.handle, layout, NO_ALLOCATOR)) };
        }
        Some(())
    }

    /// The program destroys a layout. Returns whether we will do that for it, later.
    pub fn postpones(&self, layout: u64, has_allocator: bool) -> bool {
        let mut state = lock(&self.0);
        let Some(held) = state.layouts.get_mut(&layout) else { return false };
        // Its allocator may be gone by then.
        if !has_allocator {
            held.is_abandoned = true;
            return true;
        }
        state.layouts.remove(&layout);
        for (pipeline, held) in state.pipelines.values_mut().filter(|(_, held)| *held == Some(layout)) {
            *held = None;
            pipeline
                .twin
                .get_or_init(|| Err("its layout was destroyed first, with the program's own allocator".into()));
        }
        false
    }

    /// `kernel` is what the pipeline's work is called.
    pub fn twin(&self, gpu: Gpu, handle: u64, kernel: &str) -> Result<Arc<Twin>, Reason> {
        let pipeline = lock(&self.0).pipelines.get(&handle).map(|(pipeline, _)| pipeline.clone());
        let pipeline = pipeline.ok_or("only compute pipelines are rewritten")?;
        // SAFETY: the layout is held for as long as the pipeline has no twin.
        let make = || unsafe { Twin::make(gpu, pipeline.recipe.as_ref()?, kernel) }.map(Arc::new);
        pipeline.twin.get_or_init(make).clone()
    }

    /// For those that the program has left.
    pub fn destroy(&self, gpu: Gpu) {
        let handles: Vec<_> = lock(&self.0).pipelines.keys().copied().collect();
        handles.into_iter().for_each(|handle| _ = self.remove(gpu, handle));
    }
}
