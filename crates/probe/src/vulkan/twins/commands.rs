//! Records a dispatch with its twin bound, between commands that clear its counters and copy them out.

use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use gpuscope_ring::{Span, State};

use super::run::{Code, Run};
use super::store::MOST_BYTES;
use super::twin::{MANY, Twin};
use crate::guard::unnoticed;
use crate::instrument::plan::{HEADER_BYTES, Plan, header};
use crate::instrument::{self, Launch, Reason};
use crate::process;
use crate::vulkan::blocks::Block;
use crate::vulkan::buffers::Recording;
use crate::vulkan::device::Gpu;
use crate::vulkan::dispatch::ask;
use crate::vulkan::hooks::{COMPUTE, RAYS};
use crate::vulkan::plan::{self, Hook};
use crate::vulkan::script::Commands;
use crate::vulkan::{lock, vk};

/// Stages, each with the accesses that matter in it.
type Scope = (u32, u32);
const SHADER: Scope = (vk::PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk::ACCESS_SHADER_READ_BIT | vk::ACCESS_SHADER_WRITE_BIT);
const COPIES: Scope = (vk::PIPELINE_STAGE_TRANSFER_BIT, vk::ACCESS_TRANSFER_READ_BIT | vk::ACCESS_TRANSFER_WRITE_BIT);
const READERS: Scope = (COPIES.0 | vk::PIPELINE_STAGE_HOST_BIT, COPIES.1 | vk::ACCESS_HOST_READ_BIT);

struct Counting {
    twin: Arc<Twin>,
    plan: Plan,
    results: Arc<Block>,
}

/// # Safety
///
/// `words` are the arguments of the function, a dispatch or a ray trace, which `pass_on` calls.
pub unsafe fn dispatch(function: &plan::Plan, gpu: Gpu, words: &[u64], pass_on: &dyn Fn(&[u64]) -> u64) -> u64 {
    let Some(buffer) = gpu.device.buffers.get(words[0]) else { return pass_on(words) };
    let (commands, point) =
        (Commands { gpu, handle: words[0] }, if function.hook == Hook::Dispatch { COMPUTE } else { RAYS });
    let counting = unnoticed(|| {
        let recording = &mut lock(&buffer).recording;
        let name = recording.bound[point].clone().unwrap_or_else(|| function.name().as_bytes().into());
        let pipeline = if point == COMPUTE { recording.pipeline } else { 0 };
        let (counting, code) = match choose(gpu, recording, pipeline, &String::from_utf8_lossy(&name), words) {
            Ok(Some(counting)) => {
                let code = counting.begin(commands, recording);
                // Whatever `--gpu-times` says, since counts are read beside times.
                let stamp = recording.script.stamp(commands, false);
                recording.script.begin(Span::Dispatch, Some(name), stamp);
                (Some(counting), code)
            }
            other => {
                recording.begin_span(commands, Span::Dispatch, Some(name));
                (None, other.err().map_or(Code::Unchosen, |reason| Code::Refused(reason.into())))
            }
        };
        recording.script.explain(Run::new(code));
        counting
    });
    let result = pass_on(words);
    unnoticed(|| {
        let recording = &mut lock(&buffer).recording;
        let Some(counting) = counting.flatten() else { return recording.end_span(commands, Span::Dispatch) };
        let stamp = recording.script.stamp(commands, false);
        recording.script.end(Span::Dispatch, stamp);
        counting.end(commands, recording.pipeline);
    });
    result
}

/// A dispatch gets its number only when it is submitted, so it runs the twin as long as any chosen launch is to come.
fn choose(
    gpu: Gpu,
    recording: &Recording,
    pipeline: u64,
    name: &str,
    words: &[u64],
) -> Result<Option<Counting>, Reason> {
    let Some(twins) = gpu.device.twins.as_ref().filter(|_| process::state() != State::Stopped) else { return Ok(None) };
    if !Launch::is_any_ahead()? || !instrument::chooses_kernel(name)? {
        return Ok(None);
    }
    if recording.is_one_time && process::state() != State::Recording {
        return Err("its command buffer was made before the recording began".into());
    }
    recording.counting_obstacle().map_or(Ok(()), Err)?;
    let twin = twins.pipelines.twin(gpu, pipeline, name)?;
    let plan = plan(&twin, words)?;
    let results = twins.results.take(gpu, plan.bytes as u32 / 8).ok_or_else(|| {
        format!("memory for the counters of recorded dispatches ran out, or reached {} MiB", MOST_BYTES >> 20)
    })?;
    Ok(Some(Counting { twin, plan, results }))
}

fn plan(twin: &Twin, words: &[u64]) -> Result<Plan, Reason> {
    static TAGS: AtomicU32 = AtomicU32::new(1);
    let groups = match *words {
        [_, x, y, z] | [_, 0, 0, 0, x, y, z] => Some(x.saturating_mul(y).saturating_mul(z)),
        _ => None,
    };
    let mut plan = match groups.zip(twin.group_size) {
        Some((groups, size)) => twin.kernel.plan(groups.saturating_mul(size), Some(size))?,
        None => {
            // A sample is scaled by what the first group says, and a dispatch with a base lacks that group.
            let has_base = words.len() == 7 && groups.is_none();
            let one_in = instrument::wishes()?.one_group_in.filter(|_| !has_base);
            let mut plan = Plan::new(twin.kernel.shape, MANY, one_in.unwrap_or(1));
            plan.header[header::RECORD_LIMIT] = u32::MAX;
            plan
        }
    };
    plan.header[header::SPARE] = TAGS.fetch_add(1, Relaxed);
    Ok(plan)
}

impl Counting {
    fn begin(&self, commands: Commands, recording: &mut Recording) -> Code {
        let (Commands { gpu, handle }, Self { twin, plan, results }) = (commands, self);
        let (buffer, start, head) =
            (twin.counters.slab.buffer, u64::from(twin.counters.first) * 8, HEADER_BYTES as u64);
        // Records are written whole, so only the stripes before them are cleared.
        let stripes = u64::from(plan.header[header::RECORDS_AT]) * 8 - head;
        // SAFETY: the commands are being recorded outside a pass, and the block has room for the plan.
        unsafe {
            _ = ask!(gpu, vkCmdUpdateBuffer(handle, buffer, start, head, plan.header.as_ptr()));
            _ = ask!(gpu, vkCmdFillBuffer(handle, buffer, start + head, stripes, 0));
            barrier(commands, COPIES, SHADER);
            _ = ask!(gpu, vkCmdBindPipeline(handle, vk::PIPELINE_BIND_POINT_COMPUTE, twin.pipeline));
        }
        recording.is_suspended = Some(false);
        let part = recording.script.add_counters(results.clone(), plan.bytes as u32 / 8);
        Code::Twin { twin: twin.clone(), part, tag: plan.header[header::SPARE] }
    }

    /// The last barrier also keeps the twin's next dispatch from clearing what is still being copied.
    fn end(self, commands: Commands, own_pipeline: u64) {
        let (Commands { gpu, handle }, from, to) = (commands, &self.twin.counters, &self.results);
        let [source, target] = [from.first, to.first].map(|first| u64::from(first) * 8);
        let region = vk::BufferCopy { srcOffset: source, dstOffset: target, size: self.plan.bytes as u64 };
        // SAFETY: as in `begin`, and the pipeline is the one that the program has bound.
        unsafe {
            _ = ask!(gpu, vkCmdBindPipeline(handle, vk::PIPELINE_BIND_POINT_COMPUTE, own_pipeline));
            barrier(commands, (SHADER.0 | COPIES.0, SHADER.1 | COPIES.1), COPIES);
            _ = ask!(gpu, vkCmdCopyBuffer(handle, from.slab.buffer, to.slab.buffer, 1, &raw const region));
            barrier(commands, COPIES, READERS);
        }
    }
}

unsafe fn barrier(Commands { gpu, handle }: Commands, before: Scope, after: Scope) {
    let (barrier, none) =
        (vk::MemoryBarrier { srcAccessMask: before.1, dstAccessMask: after.1, ..Default::default() }, null::<u8>());
    // SAFETY: the commands are being recorded outside a pass.
    _ = unsafe {
        ask!(gpu, vkCmdPipelineBarrier(handle, before.0, after.0, 0, 1, &raw const barrier, 0, none, 0, none))
    };
}
