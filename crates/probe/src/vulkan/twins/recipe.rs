//! All that went into a compute pipeline, kept so that it can be made again from other code.

use std::ptr::null;
use std::sync::Arc;

use crate::instrument::Reason;
use crate::vulkan::blocks::NO_ALLOCATOR;
use crate::vulkan::chain::{self, Header, Tagged};
use crate::vulkan::device::Gpu;
use crate::vulkan::dispatch::ask;
use crate::vulkan::generated::id;
use crate::vulkan::vk::{
    self, PipelineCreateFlags2CreateInfo as Flags, PipelineRobustnessCreateInfo as Robustness,
    PipelineShaderStageRequiredSubgroupSizeCreateInfo as SubgroupSize,
};

/// A twin has no parent, and is in no cache.
const DROPPED_FLAGS: u32 =
    vk::PIPELINE_CREATE_DERIVATIVE_BIT | vk::PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
/// The chained structs that are kept, or that say nothing of how a pipeline runs.
const KNOWN: [i32; 7] = [
    Flags::TAG,
    Robustness::TAG,
    SubgroupSize::TAG,
    vk::ShaderModuleCreateInfo::TAG,
    vk::DebugUtilsObjectNameInfoEXT::TAG,
    vk::PipelineBinaryInfoKHR::TAG,
    vk::PipelineCreationFeedbackCreateInfo::TAG,
];

pub struct Recipe {
    pub code: Arc<[u8]>,
    pub entry: String,
    /// The values of specialisation constants, by id.
    pub constants: Vec<(u32, Vec<u8>)>,
    pub subgroup_size: Option<u32>,
    layout: u64,
    flags: u32,
    wide_flags: Option<u64>,
    stage_flags: u32,
    /// That of the stage, or else of the pipeline.
    robustness: Option<[i32; 4]>,
}

/// # Safety
///
/// The driver has just accepted `info`.
pub unsafe fn code(info: &vk::ShaderModuleCreateInfo) -> &[u8] {
    // SAFETY: the caller's promise.
    unsafe { chain::array(info.pCode.cast(), info.codeSize as u32) }
}

impl Recipe {
    /// `module` is the code of the stage's module.
    ///
    /// # Safety
    ///
    /// The driver has just accepted `info`.
    pub unsafe fn of(info: &vk::ComputePipelineCreateInfo, module: Option<Arc<[u8]>>) -> Result<Self, Reason> {
        let stage = &info.stage;
        // SAFETY: the caller's promise.
        unsafe {
            let inline = || Some(code(chain::find(stage.pNext)?).into());
            let code =
                module.or_else(inline).ok_or("its pipeline was made without SPIR-V, from an identifier or a binary")?;
            let mut tags = chain::nodes(info.pNext).chain(chain::nodes(stage.pNext)).map(|(_, tag)| tag);
            if let Some(tag) = tags.find(|tag| !KNOWN.contains(tag)) {
                return Err(format!("its pipeline was made with a struct of the type {tag}, which is not copied"));
            }
            let given = stage.pSpecializationInfo.as_ref().copied().unwrap_or_default();
            let data = chain::array(given.pData, given.dataSize as u32);
            let value = |entry: &vk::SpecializationMapEntry| {
                Some((entry.constantID, data.get(entry.offset as usize..)?.get(..entry.size as usize)?.to_vec()))
            };
            let robustness = chain::find::<Robustness>(stage.pNext).or(chain::find(info.pNext));
            Ok(Self {
                code,
                entry: String::from_utf8_lossy(chain::text(stage.pName)).into(),
                constants: chain::array(given.pMapEntries, given.mapEntryCount).iter().filter_map(value).collect(),
                subgroup_size: chain::find::<SubgroupSize>(stage.pNext).map(|size| size.requiredSubgroupSize),
                layout: info.layout,
                flags: info.flags & !DROPPED_FLAGS,
                wide_flags: chain::find::<Flags>(info.pNext).map(|wide| wide.flags & !u64::from(DROPPED_FLAGS)),
                stage_flags: stage.flags,
                robustness: robustness.map(|it| [it.storageBuffers, it.uniformBuffers, it.vertexInputs, it.images]),
            })
        }
    }

    /// Gives the pipeline, or the driver's status.
    ///
    /// # Safety
    ///
    /// The layout is live, and `code` is valid for it and for the device.
    pub unsafe fn make(&self, gpu: Gpu, code: &[u32]) -> Result<u64, i32> {
        let (mut entries, mut data) = (Vec::new(), Vec::new());
        for (id, value) in &self.constants {
            entries.push(vk::SpecializationMapEntry {
                constantID: *id,
                offset: data.len() as u32,
                size: value.len() as u64,
            });
            data.extend(value);
            data.resize(data.len().next_multiple_of(8), 0u8);
        }
        let constants = vk::SpecializationInfo {
            mapEntryCount: entries.len() as u32,
            pMapEntries: entries.as_ptr(),
            dataSize: data.len() as u64,
            pData: data.as_ptr(),
        };
        let name = format!("{}\0", self.entry);
        let stage = vk::PipelineShaderStageCreateInfo {
            flags: self.stage_flags,
            stage: vk::SHADER_STAGE_COMPUTE_BIT,
            pName: name.as_ptr(),
            pSpecializationInfo: if entries.is_empty() { null() } else { &raw const constants },
            ..Default::default()
        };
        let mut info =
            vk::ComputePipelineCreateInfo { flags: self.flags, stage, layout: self.layout, ..Default::default() };
        let mut size = self.subgroup_size.map(|size| SubgroupSize { requiredSubgroupSize: size, ..Default::default() });
        let mut flags = self.wide_flags.map(|flags| Flags { flags, ..Default::default() });
        let mut robustness = self.robustness.map(|parts| {
            let mut it = Robustness::default();
            [it.storageBuffers, it.uniformBuffers, it.vertexInputs, it.images] = parts;
            it
        });
        link(&mut info.stage.pNext, &mut size);
        link(&mut info.pNext, &mut flags);
        link(&mut info.pNext, &mut robustness);

        let bytes = size_of_val(code) as u64;
        let module = vk::ShaderModuleCreateInfo { codeSize: bytes, pCode: code.as_ptr(), ..Default::default() };
        let (device, mut pipeline) = (gpu.handle, 0u64);
        // SAFETY: the caller's promise, and all that `info` points to lives to the end of this function.
        unsafe {
            let (make, to) = (id::vkCreateShaderModule, &raw mut info.stage.module);
            let mut status = ask!(status gpu, [make](device, &raw const module, NO_ALLOCATOR, to));
            if status == 0 {
                let make = id::vkCreateComputePipelines;
                status = ask!(status gpu, [make](device, 0, 1, &raw const info, NO_ALLOCATOR, &raw mut pipeline));
                _ = ask!(gpu, vkDestroyShaderModule(device, info.stage.module, NO_ALLOCATOR));
            }
            if status == 0 { Ok(pipeline) } else { Err(status) }
        }
    }
}

fn link<T: Tagged>(first: &mut *const u8, node: &mut Option<T>) {
    if let Some(node) = node {
        let node: *mut Header = (&raw mut *node).cast();
        // SAFETY: a tagged struct starts with a header.
        unsafe { (*node).next = std::mem::replace(first, node.cast()) };
    }
}
