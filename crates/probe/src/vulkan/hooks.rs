//! Our own part in the few calls that have one.

use std::sync::atomic::Ordering::Relaxed;

use gpuscope_api::VULKAN;
use gpuscope_ring::{Detail, Span};

use super::buffers::{Pass, Recording};
use super::device::Gpu;
use super::dispatch::Dispatch;
use super::plan::{Hook, Plan};
use super::script::Commands;
use super::{chain, create, lock, submit, twins, vk};
use crate::guard::unnoticed;
use crate::{frames, graphics, tickets};

/// Indices into [`Recording::bound`].
const BIND_POINTS: [i32; 3] =
    [vk::PIPELINE_BIND_POINT_GRAPHICS, vk::PIPELINE_BIND_POINT_COMPUTE, vk::PIPELINE_BIND_POINT_RAY_TRACING_KHR];
pub const COMPUTE: usize = 1;
pub const RAYS: usize = 2;

/// A call's arguments, which follow the API's rules.
#[derive(Clone, Copy)]
struct Words<'a>(&'a [u64]);

impl<'a> Words<'a> {
    /// The argument points to a `T`.
    unsafe fn at<T>(self, position: usize) -> &'a T {
        // SAFETY: the caller's promise.
        unsafe { &*(self.0[position] as *const T) }
    }

    /// The argument points to as many as the one at `count` says.
    unsafe fn array<T>(self, position: usize, count: usize) -> &'a [T] {
        // SAFETY: the caller's promise.
        unsafe { chain::array(self.0[position] as *const T, self.0[count] as u32) }
    }

    /// The second argument is a label, or a debug marker, which is laid out alike.
    unsafe fn label(self) -> &'a [u8] {
        // SAFETY: the caller's promise.
        unsafe { chain::text(self.at::<vk::DebugUtilsLabelEXT>(1).pLabelName) }
    }
}

/// # Safety
///
/// `words` follow the API's rules for the plan's function, which `pass_on` calls.
#[inline(never)]
pub unsafe fn around(plan: &Plan, dispatch: &Dispatch, words: &[u64], pass_on: &dyn Fn(&[u64]) -> u64) -> u64 {
    let gpu = Gpu::of(dispatch);
    // SAFETY: the caller's promise, and the hook says which function it is.
    unsafe {
        match (plan.hook, gpu) {
            (Hook::CreateDevice, _) => return create::device(dispatch, words, pass_on),
            (Hook::DestroyInstance | Hook::DestroyDevice, _) => {
                let _kept = dispatch.unregister();
                unnoticed(|| gpu.map(|gpu| lock(&gpu.device.timer).destroy(gpu)));
                return pass_on(words);
            }
            (Hook::QueuePresent, _) => {
                gpu.inspect(|gpu| gpu.device.presents.store(true, Relaxed));
                frames::will_present(VULKAN);
            }
            (Hook::BeginRange, _) => graphics::begin_range(Words(words).label()),
            (Hook::EndRange, _) => graphics::end_range(),
            (Hook::Mark, _) => graphics::mark(Words(words).label()),
            (Hook::QueueSubmit, Some(gpu)) => return submit::submit::<vk::SubmitInfo>(gpu, words, pass_on),
            (Hook::QueueSubmit2, Some(gpu)) => return submit::submit::<vk::SubmitInfo2>(gpu, words, pass_on),
            (Hook::ExecuteCommands, Some(gpu)) => return execute(gpu, Words(words), pass_on),
            (Hook::Dispatch | Hook::TraceRays, Some(gpu)) if gpu.device.twins.is_some() => {
                return twins::dispatch(plan, gpu, words, pass_on);
            }
            (Hook::DestroyPipelineLayout, Some(gpu)) => {
                let postpone = |twins: &twins::Twins| unnoticed(|| twins.pipelines.postpones(words[1], words[2] != 0));
                if gpu.device.twins.as_deref().and_then(postpone) == Some(true) {
                    return 0;
                }
            }
            (hook, Some(gpu)) if gpu.device.detail >= least_detail(hook, words) => {
                unnoticed(|| before(plan, gpu, Words(words)));
                let result = pass_on(words);
                // A wait that times out may be part of a busy loop.
                if !plan.has_status || result == 0 || result as i32 > 0 && hook != Hook::Wait {
                    unnoticed(|| after(hook, gpu, Words(words)));
                }
                return result;
            }
            _ => {}
        }
    }
    pass_on(words)
}

/// Below it the hook has nothing to do, which keeps the commonest commands free of locks.
fn least_detail(hook: Hook, words: &[u64]) -> Detail {
    match hook {
        Hook::Draw => Detail::Draws,
        Hook::BindPipeline if words[1] as i32 == vk::PIPELINE_BIND_POINT_GRAPHICS => Detail::Draws,
        Hook::BeginRenderPass | Hook::BeginRenderPass2 | Hook::NextSubpass | Hook::NextSubpass2 => Detail::Passes,
        Hook::BeginLabel | Hook::EndLabel => Detail::Passes,
        _ => Detail::Frames,
    }
}

fn record(gpu: Gpu, words: Words, change: &mut dyn FnMut(&mut Recording, Commands)) -> Option<()> {
    let handle = words.0[0];
    change(&mut lock(&*gpu.device.buffers.get(handle)?).recording, Commands { gpu, handle });
    Some(())
}

/// Objects are forgotten here, since after the call another thread may get the same handle.
unsafe fn before(plan: &Plan, gpu: Gpu, words: Words) -> Option<()> {
    let (objects, buffers) = (&gpu.device.objects, &gpu.device.buffers);
    let work = |span, point: usize| {
        record(gpu, words, &mut |recording, commands| {
            let name = recording.bound[point].clone().unwrap_or_else(|| plan.name().as_bytes().into());
            recording.begin_span(commands, span, Some(name));
        })
    };
    let begin_pass = |pass, name: Option<_>| record(gpu, words, &mut |to, at| to.begin_pass(at, pass, name.clone()));
    // SAFETY: the hook says which function's arguments these are.
    unsafe {
        match plan.hook {
            Hook::DestroyCommandPool => buffers.remove_pool(gpu, words.0[1])?,
            Hook::FreeCommandBuffers => buffers.remove(gpu, words.array(3, 2))?,
            Hook::DestroyShaderModule => {
                objects.forget(vk::OBJECT_TYPE_SHADER_MODULE, words.0[1]);
                gpu.device.twins.as_ref()?.pipelines.remove_module(words.0[1]);
            }
            Hook::DestroyPipeline => {
                objects.forget(vk::OBJECT_TYPE_PIPELINE, words.0[1]);
                gpu.device.twins.as_ref()?.pipelines.remove(gpu, words.0[1]);
            }
            Hook::DestroyShader => objects.forget(vk::OBJECT_TYPE_SHADER_EXT, words.0[1]),
            Hook::DestroyRenderPass => objects.forget(vk::OBJECT_TYPE_RENDER_PASS, words.0[1]),
            Hook::Draw => work(Span::Draw, 0)?,
            Hook::Dispatch => work(Span::Dispatch, COMPUTE)?,
            Hook::TraceRays => work(Span::Dispatch, RAYS)?,
            Hook::BeginLabel => {
                record(gpu, words, &mut |to, at| to.begin_span(at, Span::Label, Some(words.label().into())))?;
            }
            Hook::BeginRenderPass | Hook::BeginRenderPass2 => {
                let handle = words.at::<vk::RenderPassBeginInfo>(1).renderPass;
                let object = objects.get(vk::OBJECT_TYPE_RENDER_PASS, handle);
                let takes_secondaries = takes_secondaries(words, 2, plan.hook == Hook::BeginRenderPass2);
                begin_pass(
                    Pass { is_multiview: object.is_multiview, takes_secondaries, ..Pass::default() },
                    object.name(),
                )?;
            }
            Hook::BeginRendering => {
                let vk::RenderingInfo { flags, viewMask: views, .. } = *words.at(1);
                let pass = Pass {
                    is_multiview: views != 0,
                    takes_secondaries: flags & vk::RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT != 0,
                    resumes: flags & vk::RENDERING_RESUMING_BIT != 0,
                    suspends: flags & vk::RENDERING_SUSPENDING_BIT != 0,
                };
                begin_pass(pass, None)?;
            }
            _ => {}
        }
    }
    Some(())
}

/// The argument is a subpass's contents, or a struct with them.
unsafe fn takes_secondaries(words: Words, position: usize, is_struct: bool) -> bool {
    // SAFETY: the caller's promise.
    let in_struct = is_struct.then(|| unsafe { words.at::<vk::SubpassBeginInfo>(position) }.contents);
    in_struct.unwrap_or(words.0[position] as i32) == vk::SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS
}

/// The call has not failed.
unsafe fn after(hook: Hook, gpu: Gpu, words: Words) -> Option<()> {
    let (objects, buffers) = (&gpu.device.objects, &gpu.device.buffers);
    let end = |span| record(gpu, words, &mut |recording, commands| recording.end_span(commands, span));
    let bind = |point: usize, kind, handle| {
        record(gpu, words, &mut |recording, _| {
            recording.bound[point] = objects.get(kind, handle).name();
            if point == COMPUTE {
                recording.pipeline = if kind == vk::OBJECT_TYPE_PIPELINE { handle } else { 0 };
            }
        })
    };
    // SAFETY: the hook says which function's arguments these are.
    unsafe {
        match hook {
            Hook::Draw => end(Span::Draw)?,
            Hook::Dispatch | Hook::TraceRays => end(Span::Dispatch)?,
            Hook::EndLabel => end(Span::Label)?,
            Hook::EndPass => record(gpu, words, &mut |recording, commands| recording.end_pass(commands))?,
            Hook::NextSubpass | Hook::NextSubpass2 => {
                let takes_secondaries = takes_secondaries(words, 1, hook == Hook::NextSubpass2);
                record(gpu, words, &mut |recording, _| recording.next_subpass(takes_secondaries))?;
            }
            Hook::BindPipeline => {
                let point = BIND_POINTS.iter().position(|&point| point == words.0[1] as i32)?;
                bind(point, vk::OBJECT_TYPE_PIPELINE, words.0[2])?;
            }
            Hook::BindShaders => {
                for (&stage, &shader) in words.array::<u32>(2, 1).iter().zip(words.array(3, 1)) {
                    let point =
                        [vk::SHADER_STAGE_FRAGMENT_BIT, vk::SHADER_STAGE_COMPUTE_BIT].iter().position(|&s| s == stage);
                    point.and_then(|point| bind(point, vk::OBJECT_TYPE_SHADER_EXT, shader));
                }
            }
            Hook::Wait | Hook::WaitIdle => {
                tickets::note_wait();
                lock(&gpu.device.timer).collect(gpu, hook == Hook::Wait);
            }
            Hook::BeginCommandBuffer => lock(&*buffers.get(words.0[0])?).begin(gpu, words.at(1)),
            Hook::CreateCommandPool => buffers.add_pool(gpu, *words.at(3), words.at(1))?,
            Hook::AllocateCommandBuffers => {
                let info: &vk::CommandBufferAllocateInfo = words.at(1);
                buffers.add(info, chain::array(words.0[2] as *const u64, info.commandBufferCount))?;
            }
            Hook::CreateShaderModule => {
                objects.add_module(*words.at(3), words.at(1));
                gpu.device.twins.as_ref()?.pipelines.add_module(*words.at(3), words.at(1));
            }
            Hook::CreateComputePipelines => {
                let made = words.array::<vk::ComputePipelineCreateInfo>(3, 2).iter().zip(words.array(5, 2));
                made.clone().for_each(|(info, &handle)| objects.add_compute_pipeline(handle, &info.stage));
                let pipelines = &gpu.device.twins.as_ref()?.pipelines;
                made.filter(|&(_, &handle)| handle != 0).for_each(|(info, &handle)| pipelines.add(handle, info));
            }
            Hook::CreateShaders => {
                let made = words.array::<vk::ShaderCreateInfoEXT>(2, 1).iter().zip(words.array(4, 1));
                let kernels = made.filter(|(info, _)| info.stage == vk::SHADER_STAGE_COMPUTE_BIT);
                kernels.for_each(|(info, &handle)| objects.add_shader(handle, info));
            }
            Hook::CreateRenderPass => {
                let views = chain::find::<vk::RenderPassMultiviewCreateInfo>(words.at::<chain::Header>(1).next);
                let masks = views.map_or(&[][..], |views| chain::array(views.pViewMasks, views.subpassCount));
                objects.add_render_pass(*words.at(3), masks.iter().any(|&mask| mask != 0));
            }
            Hook::CreateRenderPass2 => {
                let info: &vk::RenderPassCreateInfo2 = words.at(1);
                let subpasses = chain::array(info.pSubpasses, info.subpassCount);
                objects.add_render_pass(*words.at(3), subpasses.iter().any(|subpass| subpass.viewMask != 0));
            }
            // Debug markers lay it out alike, and give the types that matter here the same numbers.
            Hook::NameObject => {
                let info: &vk::DebugUtilsObjectNameInfoEXT = words.at(1);
                objects.name(info.objectType, info.objectHandle, chain::text(info.pObjectName));
            }
            _ => {}
        }
    }
    Some(())
}

/// Buffers that may be the same are executed one by one, so that the times of each can be saved in between.
unsafe fn execute(gpu: Gpu, words: Words, pass_on: &dyn Fn(&[u64]) -> u64) -> u64 {
    // SAFETY: these are the arguments of `vkCmdExecuteCommands`.
    let (handles, buffers) = (unsafe { words.array::<u64>(2, 1) }, &gpu.device.buffers);
    let may_repeat = |&handle| buffers.get(handle).is_some_and(|buffer| lock(&buffer).recording.may_overwrite_itself());
    let is_split = unnoticed(|| handles.iter().any(may_repeat)) == Some(true);
    for handles in handles.chunks(if is_split { 1 } else { handles.len().max(1) }) {
        let secondaries =
            handles.iter().filter(|&&handle| handle != words.0[0]).filter_map(|&handle| buffers.get(handle));
        unnoticed(|| {
            for secondary in secondaries {
                record(gpu, words, &mut |to, commands| to.execute(commands, &lock(&secondary).recording));
            }
        });
        pass_on(&[words.0[0], handles.len() as u64, handles.as_ptr() as u64]);
    }
    0
}
