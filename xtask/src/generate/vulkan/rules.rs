//! What the registry does not say: what a command is for, and which doubtful pointers are safe after all.

/// The structs that the layer itself reads or fills.
pub const STRUCTS: &str = "VkApplicationInfo VkBufferCopy VkBufferCreateInfo VkCalibratedTimestampInfoKHR
    VkCommandBufferAllocateInfo VkCommandBufferBeginInfo VkCommandBufferInheritanceInfo
    VkCommandBufferInheritanceRenderingInfo VkCommandBufferSubmitInfo VkCommandPoolCreateInfo
    VkComputePipelineCreateInfo VkDebugUtilsLabelEXT VkDebugUtilsObjectNameInfoEXT
    VkDeviceCreateInfo VkDeviceGroupDeviceCreateInfo VkDeviceGroupSubmitInfo VkDeviceQueueCreateInfo
    VkExtensionProperties VkExtent2D VkExtent3D VkFenceCreateInfo VkInstanceCreateInfo VkMemoryAllocateInfo
    VkMemoryBarrier VkMemoryHeap VkMemoryRequirements VkMemoryType VkOffset2D VkPhysicalDeviceIDProperties
    VkPhysicalDeviceLimits VkPhysicalDeviceMemoryProperties VkPhysicalDevicePCIBusInfoPropertiesEXT
    VkPhysicalDeviceProperties VkPhysicalDeviceProperties2 VkPhysicalDeviceSparseProperties
    VkPipelineShaderStageCreateInfo VkQueryPoolCreateInfo VkQueueFamilyProperties VkRect2D VkRenderPassBeginInfo
    VkRenderPassCreateInfo2 VkRenderPassMultiviewCreateInfo VkRenderingInfo
    VkShaderCreateInfoEXT VkShaderModuleCreateInfo VkSubmitInfo VkSubmitInfo2 VkSubpassBeginInfo VkSubpassDescription2
    VkBufferDeviceAddressInfo VkMemoryAllocateFlagsInfo VkPhysicalDeviceBufferDeviceAddressFeatures
    VkPhysicalDeviceFeatures VkPhysicalDeviceFeatures2 VkPhysicalDeviceShaderAtomicInt64Features
    VkPhysicalDeviceShaderClockFeaturesKHR VkPhysicalDeviceSubgroupProperties VkPhysicalDeviceVulkan12Features
    VkPhysicalDeviceVulkanMemoryModelFeatures VkPipelineBinaryInfoKHR VkPipelineCreateFlags2CreateInfo
    VkPipelineCreationFeedbackCreateInfo VkPipelineRobustnessCreateInfo
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo VkSpecializationInfo VkSpecializationMapEntry";

/// The values that it uses, less their `VK_`.
pub const CONSTANTS: &str = "ACCESS_HOST_READ_BIT ACCESS_TRANSFER_READ_BIT ACCESS_TRANSFER_WRITE_BIT
    BUFFER_USAGE_TRANSFER_DST_BIT BUFFER_USAGE_TRANSFER_SRC_BIT COMMAND_BUFFER_LEVEL_SECONDARY
    COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT
    COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT COMMAND_POOL_CREATE_PROTECTED_BIT
    COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT MEMORY_PROPERTY_HOST_COHERENT_BIT MEMORY_PROPERTY_HOST_VISIBLE_BIT
    OBJECT_TYPE_COMMAND_BUFFER OBJECT_TYPE_PIPELINE OBJECT_TYPE_RENDER_PASS OBJECT_TYPE_SHADER_EXT
    PIPELINE_BIND_POINT_COMPUTE PIPELINE_BIND_POINT_GRAPHICS PIPELINE_BIND_POINT_RAY_TRACING_KHR
    PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT PIPELINE_STAGE_HOST_BIT PIPELINE_STAGE_TRANSFER_BIT QUERY_RESULT_64_BIT
    QUERY_RESULT_WAIT_BIT QUERY_TYPE_TIMESTAMP QUEUE_COMPUTE_BIT QUEUE_GRAPHICS_BIT
    RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT RENDERING_RESUMING_BIT RENDERING_SUSPENDING_BIT
    SHADER_STAGE_COMPUTE_BIT SHADER_STAGE_FRAGMENT_BIT SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS
    OBJECT_TYPE_SHADER_MODULE PHYSICAL_DEVICE_TYPE_CPU
    ACCESS_SHADER_READ_BIT ACCESS_SHADER_WRITE_BIT BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
    BUFFER_USAGE_STORAGE_BUFFER_BIT MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT MEMORY_PROPERTY_DEVICE_LOCAL_BIT
    MEMORY_PROPERTY_HOST_CACHED_BIT PIPELINE_CREATE_DERIVATIVE_BIT PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT
    PIPELINE_STAGE_COMPUTE_SHADER_BIT SUBGROUP_FEATURE_BASIC_BIT SUBGROUP_FEATURE_VOTE_BIT";

/// Pointers that the registry marks as having rules of their own, though those concern only what they point to.
const SOUND: [&str; 3] =
    ["vkFreeCommandBuffers.pCommandBuffers", "vkFreeDescriptorSets.pDescriptorSets", "vkCmdClearColorImage.pColor"];
/// A struct in a `pNext` chain may be ignored as a whole, and then its pointers may be garbage. Not so these.
const SOUND_IN_CHAINS: [&str; 4] = [
    "VkDebugUtilsObjectNameInfoEXT",
    "VkPipelineLayoutCreateInfo",
    "VkShaderModuleCreateInfo",
    "VkTimelineSemaphoreSubmitInfo",
];

pub fn is_followed(owner: &str, name: &str, is_conditional: bool, is_chained: bool) -> bool {
    let path = format!("{owner}.{name}");
    // Callbacks say nothing, and the contents of buffers are not recorded.
    let is_wanted = name != "pAllocator" && path != "vkCmdUpdateBuffer.pData";
    is_wanted && (!is_conditional || SOUND.contains(&&*path)) && (!is_chained || SOUND_IN_CHAINS.contains(&owner))
}

/// For a pointer that counts only while another member has certain values: that member, and a bit for each value.
pub fn guard(owner: &str, name: &str) -> Option<(&'static str, u16)> {
    Some(match (owner, name) {
        ("VkWriteDescriptorSet", "pImageInfo") => ("descriptorType", 0b100_0000_1111),
        ("VkWriteDescriptorSet", "pTexelBufferView") => ("descriptorType", 0b11_0000),
        ("VkWriteDescriptorSet", "pBufferInfo") => ("descriptorType", 0b11_1100_0000),
        ("VkBufferCreateInfo" | "VkImageCreateInfo", "pQueueFamilyIndices") => ("sharingMode", 0b10),
        _ => return None,
    })
}

/// A command's name without `vk`, its vendor and its version.
fn stem(name: &str) -> &str {
    name[2..].trim_end_matches(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit())
}

pub fn class(name: &str) -> &'static str {
    let stem = stem(name);
    let starts = |prefixes: &str| prefixes.split(' ').any(|prefix| stem.starts_with(prefix));
    let is = |names: &str| names.split(' ').any(|name| stem == name);
    if is("QueuePresent AcquireNextImage WaitForPresent") {
        "Present"
    } else if starts("QueueSubmit CmdDraw CmdDispatch CmdTraceRays CmdExecuteGeneratedCommands") {
        "Launch"
    } else if starts("CmdCopy CmdBlit CmdResolveImage CmdFillBuffer CmdUpdateBuffer CopyMemoryToImage CopyImageTo")
        || is(
            "MapMemory UnmapMemory FlushMappedMemoryRanges InvalidateMappedMemoryRanges CmdFillMemory CmdUpdateMemory",
        )
    {
        "Transfer"
    } else if is("QueueWaitIdle DeviceWaitIdle WaitForFences WaitSemaphores GetQueryPoolResults") {
        "Sync"
    } else if is("AllocateMemory FreeMemory CreateBuffer DestroyBuffer CreateImage DestroyImage") {
        "Allocate"
    } else if is("CreateShaderModule CreateShaders") || starts("Create") && stem.ends_with("Pipelines") {
        "Compile"
    } else {
        "Other"
    }
}

/// The layer's own part in a command, which is given by the name that its aliases stand for.
pub fn hook(name: &str) -> &str {
    const OWN: &str = "CreateInstance DestroyInstance CreateDevice DestroyDevice CreateCommandPool DestroyCommandPool
        AllocateCommandBuffers FreeCommandBuffers BeginCommandBuffer CreateShaderModule DestroyShaderModule
        CreateComputePipelines DestroyPipeline CreateShaders DestroyShader DestroyRenderPass QueuePresent
        DestroyPipelineLayout";
    match (name, stem(name)) {
        ("vkQueueSubmit" | "vkQueueSubmit2" | "vkCreateRenderPass" | "vkCreateRenderPass2", _) => &name[2..],
        ("vkCmdBeginRenderPass" | "vkCmdBeginRenderPass2" | "vkCmdNextSubpass" | "vkCmdNextSubpass2", _) => &name[5..],
        (_, stem) if OWN.split_whitespace().any(|own| own == stem) => stem,
        (_, "CmdBeginRendering") => "BeginRendering",
        (_, "CmdEndRenderPass" | "CmdEndRendering") => "EndPass",
        (_, "CmdBindPipeline") => "BindPipeline",
        (_, "CmdBindShaders") => "BindShaders",
        (_, "CmdExecuteCommands") => "ExecuteCommands",
        (_, "CmdBeginDebugUtilsLabel" | "CmdDebugMarkerBegin") => "BeginLabel",
        (_, "CmdEndDebugUtilsLabel" | "CmdDebugMarkerEnd") => "EndLabel",
        (_, "QueueBeginDebugUtilsLabel") => "BeginRange",
        (_, "QueueEndDebugUtilsLabel") => "EndRange",
        (_, "QueueInsertDebugUtilsLabel") => "Mark",
        (_, "SetDebugUtilsObjectName" | "DebugMarkerSetObjectName") => "NameObject",
        (_, "QueueWaitIdle" | "DeviceWaitIdle") => "WaitIdle",
        (_, "WaitForFences" | "WaitSemaphores" | "GetFenceStatus") => "Wait",
        (_, "CmdDispatch" | "CmdDispatchBase" | "CmdDispatchIndirect") => "Dispatch",
        (_, stem) if stem.starts_with("CmdTraceRays") => "TraceRays",
        (_, stem) if stem.starts_with("CmdDraw") => "Draw",
        _ => "None",
    }
}
