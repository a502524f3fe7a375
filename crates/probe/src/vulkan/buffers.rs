//! Follows the recording of the program's command buffers, and adds timestamps where Vulkan allows them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use gpuscope_ring::{Detail, Span};

use super::device::Gpu;
use super::objects::Name;
use super::script::{Commands, Script};
use super::{chain, lock, vk};

const MULTIVIEW: &str = "draws and labels in multiview render passes have no times";
const SHARED_IN_PASS: &str = "draws in secondary command buffers for simultaneous use have no times";
const SHARED_BY_QUEUES: &str = "command buffers for simultaneous use on several queues are timed only as a whole";

#[derive(Default)]
pub struct Buffers {
    pools: Mutex<HashMap<u64, Pool>>,
    all: RwLock<HashMap<u64, Arc<Mutex<Buffer>>>>,
    has_seen_suspension: AtomicBool,
}

#[derive(Clone, Copy)]
pub struct Pool {
    handle: u64,
    pub family: u32,
    /// Why its buffers cannot be timed at all.
    pub obstacle: Option<&'static str>,
}

pub struct Buffer {
    pub pool: Pool,
    is_secondary: bool,
    pub recording: Recording,
}

/// It stays until the buffer is begun again, since a buffer that was reset cannot be submitted.
#[derive(Default)]
pub struct Recording {
    pub script: Script,
    /// Whether it leaves a render pass suspended, in which case nothing may be added after it. `None` if it has no
    /// work that would tell.
    pub is_suspended: Option<bool>,
    is_simultaneous: bool,
    /// Why it gets no timestamps.
    obstacle: Option<&'static str>,
    pass: Option<Pass>,
    /// The names of what is bound for draws, dispatches and rays.
    pub bound: [Option<Name>; 3],
    /// The pipeline that is bound for dispatches. 0 for a shader object.
    pub pipeline: u64,
    pub is_one_time: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Pass {
    /// There a timestamp takes a query for each view, and drivers differ in what they write to them.
    pub is_multiview: bool,
    /// Then it may hold nothing else.
    pub takes_secondaries: bool,
    pub resumes: bool,
    pub suspends: bool,
}

impl Buffers {
    pub fn get(&self, handle: u64) -> Option<Arc<Mutex<Buffer>>> {
        self.all.read().unwrap_or_else(PoisonError::into_inner).get(&handle).cloned()
    }

    pub fn add_pool(&self, gpu: Gpu, handle: u64, info: &vk::CommandPoolCreateInfo) -> Option<()> {
        let (family, is_protected) = (info.queueFamilyIndex, info.flags & vk::COMMAND_POOL_CREATE_PROTECTED_BIT != 0);
        let protection = is_protected.then_some("protected command buffers have no times");
        let obstacle = gpu.device.families.get(family as usize)?.obstacle.or(protection);
        lock(&self.pools).insert(handle, Pool { handle, family, obstacle }).map(drop)
    }

    pub fn add(&self, info: &vk::CommandBufferAllocateInfo, handles: &[u64]) -> Option<()> {
        let pool = *lock(&self.pools).get(&info.commandPool)?;
        let is_secondary = info.level == vk::COMMAND_BUFFER_LEVEL_SECONDARY;
        let new = || Arc::new(Mutex::new(Buffer { pool, is_secondary, recording: Recording::default() }));
        self.all.write().ok()?.extend(handles.iter().map(|&handle| (handle, new())));
        Some(())
    }

    pub fn remove(&self, gpu: Gpu, handles: &[u64]) -> Option<()> {
        for &handle in handles {
            self.all.write().ok()?.remove(&handle);
            gpu.device.objects.forget(vk::OBJECT_TYPE_COMMAND_BUFFER, handle);
        }
        Some(())
    }

    pub fn remove_pool(&self, gpu: Gpu, pool: u64) -> Option<()> {
        lock(&self.pools).remove(&pool)?;
        let all = self.all.read().ok()?;
        let own: Vec<_> =
            all.iter().filter(|(_, buffer)| lock(buffer).pool.handle == pool).map(|(&own, _)| own).collect();
        drop(all);
        self.remove(gpu, &own)
    }
}

impl Buffer {
    /// # Safety
    ///
    /// The driver has just accepted `info`.
    pub unsafe fn begin(&mut self, gpu: Gpu, info: &vk::CommandBufferBeginInfo) {
        let is_simultaneous = info.flags & vk::COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT != 0;
        let is_in_pass = self.is_secondary && info.flags & vk::COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT != 0;
        // A primary buffer's may be garbage.
        let inherited = if is_in_pass { info.pInheritanceInfo } else { std::ptr::null() };
        // SAFETY: the caller's promise.
        let pass = unsafe { inherited.as_ref() }.map(|inherited| {
            let is_multiview = match inherited.renderPass {
                // SAFETY: as above.
                0 => unsafe { chain::find::<vk::CommandBufferInheritanceRenderingInfo>(inherited.pNext) }
                    .is_some_and(|rendering| rendering.viewMask != 0),
                pass => gpu.device.objects.get(vk::OBJECT_TYPE_RENDER_PASS, pass).is_multiview,
            };
            Pass { is_multiview, ..Pass::default() }
        });
        // Between two runs the queries must be saved and reset, which cannot be done in a pass or across queues.
        let has_queues = gpu.device.families[self.pool.family as usize].queues > 1;
        let sharing = is_in_pass.then_some(SHARED_IN_PASS).or(has_queues.then_some(SHARED_BY_QUEUES));
        let obstacle = self.pool.obstacle.or(sharing.filter(|_| is_simultaneous));
        let is_one_time = info.flags & vk::COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT != 0;
        self.recording = Recording { is_simultaneous, is_one_time, obstacle, pass, ..Recording::default() };
    }
}

impl Recording {
    fn stamp(&mut self, commands: Commands, span: Span) -> Option<u32> {
        let (device, pass) = (commands.gpu.device, self.pass.unwrap_or_default());
        // A label at the start of a buffer may lie between a suspended pass and its resumption.
        let may_be_suspended = span == Span::Label && device.buffers.has_seen_suspension.load(Relaxed);
        let is_barred = pass.takes_secondaries || self.pass.is_none() && self.is_suspended.unwrap_or(may_be_suspended);
        if device.detail < Detail::Passes || is_barred {
            return None;
        }
        if let Some(obstacle) = self.obstacle.or(pass.is_multiview.then_some(MULTIVIEW)) {
            device.note(obstacle);
            return None;
        }
        self.script.stamp(commands, false)
    }

    /// Why a dispatch here cannot have counters. They are saved between runs as timestamps are.
    pub fn counting_obstacle(&self) -> Option<&'static str> {
        match self.obstacle {
            _ if self.pass.is_some() => Some("it lies in a render pass"),
            Some(SHARED_BY_QUEUES) => Some("its command buffer may run on several queues at once"),
            Some(_) => Some("its command buffer is protected, for several devices, or on a queue without timestamps"),
            None => None,
        }
    }

    pub fn begin_span(&mut self, commands: Commands, span: Span, name: Option<Name>) {
        if span == Span::Dispatch {
            self.is_suspended = Some(false);
        }
        let stamp = self.stamp(commands, span);
        self.script.begin(span, name, stamp);
    }

    pub fn end_span(&mut self, commands: Commands, span: Span) {
        let stamp = self.stamp(commands, span);
        self.script.end(span, stamp);
    }

    /// Before the driver's call. A pass that is suspended and resumed is one span.
    pub fn begin_pass(&mut self, commands: Commands, pass: Pass, name: Option<Name>) {
        let device = commands.gpu.device;
        if pass.suspends || pass.resumes {
            device.buffers.has_seen_suspension.store(true, Relaxed);
        }
        self.is_suspended = Some(false);
        if device.detail >= Detail::Passes && !pass.resumes {
            self.begin_span(commands, Span::Pass, name);
        }
        self.pass = Some(pass);
    }

    pub fn next_subpass(&mut self, takes_secondaries: bool) {
        self.pass = self.pass.map(|pass| Pass { takes_secondaries, ..pass });
    }

    /// After the driver's call.
    pub fn end_pass(&mut self, commands: Commands) {
        let suspends = self.pass.take().is_some_and(|pass| pass.suspends);
        self.is_suspended = Some(suspends);
        if commands.gpu.device.detail >= Detail::Passes && !suspends {
            self.end_span(commands, Span::Pass);
        }
    }

    /// Whether it has timestamps and may be executed twice.
    pub fn may_overwrite_itself(&self) -> bool {
        self.is_simultaneous && !self.script.parts.is_empty()
    }

    /// Before the driver's call.
    pub fn execute(&mut self, commands: Commands, secondary: &Self) {
        if secondary.may_overwrite_itself() && self.pass.is_none() && self.is_suspended != Some(true) {
            for part in self.script.overwritten_by(&secondary.script) {
                let queries = part.clone();
                part.save(commands);
                queries.reset(commands);
            }
        }
        self.script.append(&secondary.script);
        self.is_suspended = secondary.is_suspended.or(self.is_suspended);
    }
}
