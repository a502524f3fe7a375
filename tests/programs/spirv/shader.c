// shader FILE.spv GROUPS WORD...
// Dispatches the shader, with groups of 64 and a limit of 1000 as its constants, and prints a hash of its buffer.
//   old       uses Vulkan 1.0. Otherwise it is 1.3, with features that lie in read-only memory
//   inline    gives the code in the pipeline's own creation
//   named     names the pipeline, after its creation
//   based     dispatches with a base of 1
//   indirect  takes the size from a buffer
//   thrice    records and submits three times
#include "../vulkan/common.h"

static char **words;

static int has(const char *word) {
    for (char **each = words; *each; each++)
        if (!strcmp(*each, word)) return 1;
    return 0;
}

static void open_own_device(void) {
    static const VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT library = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT, .graphicsPipelineLibrary = 1};
    static const VkPhysicalDeviceVulkan12Features core12 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, (void *)&library, .timelineSemaphore = 1};
    static const VkPhysicalDeviceVulkan13Features core13 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, (void *)&core12, .maintenance4 = 1};
    static const VkPhysicalDeviceFeatures2 core = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, (void *)&core13};
    static const VkPhysicalDeviceFeatures plain = {.robustBufferAccess = 1};
    const char *utilities = "VK_EXT_debug_utils";
    const char *extensions[] = {"VK_KHR_pipeline_library", "VK_EXT_graphics_pipeline_library"};
    int old = has("old");
    CHECK(vkCreateInstance(
        INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO, .enabledExtensionCount = 1, .ppEnabledExtensionNames = &utilities,
             .pApplicationInfo = old ? NULL : INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3)),
        NULL, &instance));
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    CHECK(vkCreateDevice(physical,
        INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .pNext = old ? NULL : &core, .pEnabledFeatures = old ? &plain : NULL,
             .enabledExtensionCount = old ? 0 : 2, .ppEnabledExtensionNames = extensions, .queueCreateInfoCount = 1,
             .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                       .pQueuePriorities = &(float){0.5f})),
        NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    CHECK(vkCreateCommandPool(device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &pool));
}

static VkPipelineLayout make_layout(VkDescriptorSetLayout set_layout) {
    VkPipelineLayout layout;
    CHECK(vkCreatePipelineLayout(device,
        INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout,
             .pushConstantRangeCount = 1, .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, 4}),
        NULL, &layout));
    return layout;
}

// Nothing that it was made from is left afterwards.
static VkPipeline make_pipeline(const char *path, VkDescriptorSetLayout set_layout, VkPipelineCache cache) {
    static uint32_t code[1 << 16], constants[] = {1000, 64};
    FILE *file = fopen(path, "rb");
    size_t size = fread(code, 1, sizeof code, file);
    fclose(file);
    VkPipelineShaderStageCreateInfo shader = stage(VK_SHADER_STAGE_COMPUTE_BIT, code, size);
    VkShaderModule module = shader.module;
    void *own = INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code);
    if (has("inline")) shader.module = NULL, shader.pNext = own;
    shader.pSpecializationInfo = &(VkSpecializationInfo){2, (VkSpecializationMapEntry[]){{1, 0, 4}, {0, 4, 4}}, 8, constants};
    VkPipelineLayout layout = make_layout(set_layout);
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, cache, 1,
        INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .stage = shader, .layout = layout,
             .flags = has("based") ? VK_PIPELINE_CREATE_DISPATCH_BASE_BIT : 0),
        NULL, &pipeline));
    vkDestroyShaderModule(device, module, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    memset(code, 0, sizeof code), memset(constants, 0, sizeof constants);
    if (has("named")) name(VK_OBJECT_TYPE_PIPELINE, pipeline, "flow");
    return pipeline;
}

int main(int argc, char **argv) {
    enum { WORDS = 16384 };
    uint32_t groups = atoi(argv[2]), hash = 0;
    words = argv + 3;
    open_own_device();
    struct buffer data = make_buffer(4 * WORDS), size = make_buffer(12);
    for (int i = WORDS / 2; i < WORDS; i++) data.words[i] = i;
    memcpy(size.words, (uint32_t[]){groups, 1, 1}, 12);

    VkDescriptorSetLayout set_layout;
    VkDescriptorPool sets;
    VkDescriptorSet set = make_set(data, &set_layout, &sets);
    VkPipelineCache cache;
    CHECK(vkCreatePipelineCache(device, INFO(VkPipelineCacheCreateInfo, PIPELINE_CACHE_CREATE_INFO), NULL, &cache));
    VkPipeline pipeline = make_pipeline(argv[1], set_layout, cache);
    VkPipelineLayout layout = make_layout(set_layout);

    for (int run = 0; run < (has("thrice") ? 3 : 1); run++) {
        VkCommandBuffer commands = begin(make_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0, NULL);
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
        vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, 4, &(uint32_t){1});
        if (has("based")) vkCmdDispatchBase(commands, 1, 0, 0, groups, 1, 1);
        else if (has("indirect")) vkCmdDispatchIndirect(commands, size.handle, 0);
        else vkCmdDispatch(commands, groups, 1, 1);
        barrier(commands);
        CHECK(vkEndCommandBuffer(commands));
        CHECK(vkQueueSubmit(queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands), NULL));
        CHECK(vkQueueWaitIdle(queue));
    }

    size_t cached;
    CHECK(vkGetPipelineCacheData(device, cache, &cached, NULL));
    for (int i = 0; i < WORDS; i++) hash = hash * 31 + data.words[i];
    printf("%08x %zu %d\n", hash, cached, vkGetDeviceProcAddr(device, "vkGetBufferDeviceAddressKHR") != NULL);
    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyPipelineCache(device, cache, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyDescriptorPool(device, sets, NULL);
    vkDestroyDescriptorSetLayout(device, set_layout, NULL);
    drop_buffer(data), drop_buffer(size);
    close_device();
}
