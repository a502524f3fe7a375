// Set-up that the Vulkan programs share. The shaders' headers come from glslangValidator --vn.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#include "cover.vert.h"
#include "spin.comp.h"
#include "spin.frag.h"

#define CHECK(call) \
    do { \
        VkResult status_ = (call); \
        if (status_ < 0) fprintf(stderr, "%s: %d\n", #call, status_), exit(1); \
    } while (0)
#define INFO(type, tag, ...) (&(type){.sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__})
#define EXTENSION(name) ((PFN_##name)vkGetInstanceProcAddr(instance, #name))

static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkCommandPool pool;

// `surface` names the extension for a window system, if the program presents.
static inline void open_device(const char *surface) {
    const char *extensions[] = {"VK_EXT_debug_utils", "VK_KHR_surface", surface}, *swapchain = "VK_KHR_swapchain";
    CHECK(vkCreateInstance(
        INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO, .enabledExtensionCount = surface ? 3 : 1,
             .ppEnabledExtensionNames = extensions,
             .pApplicationInfo = INFO(VkApplicationInfo, APPLICATION_INFO, .pApplicationName = "test",
                                      .apiVersion = VK_API_VERSION_1_3)),
        NULL, &instance));
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    void *features = INFO(VkPhysicalDeviceVulkan11Features, PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .multiview = 1,
        .pNext = INFO(VkPhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = 1,
        .pNext = INFO(VkPhysicalDeviceVulkan13Features, PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .synchronization2 = 1,
                      .dynamicRendering = 1)));
    CHECK(vkCreateDevice(physical,
        INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .pNext = features, .queueCreateInfoCount = 1,
             .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                       .pQueuePriorities = &(float){0.5f}),
             .enabledExtensionCount = surface != NULL, .ppEnabledExtensionNames = &swapchain),
        NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    CHECK(vkCreateCommandPool(device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &pool));
}

static inline void close_device(void) {
    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
}

static inline void name(VkObjectType type, void *handle, const char *text) {
    CHECK(EXTENSION(vkSetDebugUtilsObjectNameEXT)(device,
        INFO(VkDebugUtilsObjectNameInfoEXT, DEBUG_UTILS_OBJECT_NAME_INFO_EXT, .objectType = type,
             .objectHandle = (uint64_t)handle, .pObjectName = text)));
}

#define LABEL(text) INFO(VkDebugUtilsLabelEXT, DEBUG_UTILS_LABEL_EXT, .pLabelName = text)

static inline VkDeviceMemory allocate(VkMemoryRequirements needs) {
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size),
                           NULL, &memory));
    return memory;
}

struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint32_t *words;
};

static inline struct buffer make_buffer(size_t size) {
    struct buffer made;
    VkMemoryRequirements needs;
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    CHECK(vkCreateBuffer(device, INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = size, .usage = usage,
                                      .queueFamilyIndexCount = 7, .pQueueFamilyIndices = (void *)8), // Ignored.
                         NULL, &made.handle));
    vkGetBufferMemoryRequirements(device, made.handle, &needs);
    CHECK(vkBindBufferMemory(device, made.handle, made.memory = allocate(needs), 0));
    CHECK(vkMapMemory(device, made.memory, 0, size, 0, (void **)&made.words));
    memset(made.words, 0, size);
    return made;
}

static inline void drop_buffer(struct buffer buffer) {
    vkDestroyBuffer(device, buffer.handle, NULL);
    vkFreeMemory(device, buffer.memory, NULL);
}

// With the buffer at binding 0.
static inline VkDescriptorSet make_set(struct buffer buffer, VkDescriptorSetLayout *set_layout, VkDescriptorPool *sets) {
    VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSet set;
    CHECK(vkCreateDescriptorSetLayout(device,
        INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
             .pBindings = &(VkDescriptorSetLayoutBinding){0, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT, (void *)8}),
        NULL, set_layout));
    CHECK(vkCreateDescriptorPool(device, INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
        .poolSizeCount = 1, .pPoolSizes = &(VkDescriptorPoolSize){storage, 1}), NULL, sets));
    CHECK(vkAllocateDescriptorSets(device, INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = *sets, .descriptorSetCount = 1, .pSetLayouts = set_layout), &set));
    vkUpdateDescriptorSets(device, 1,
        INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1, .descriptorType = storage,
             .pBufferInfo = &(VkDescriptorBufferInfo){buffer.handle, 0, VK_WHOLE_SIZE},
             .pImageInfo = (void *)8), // Ignored.
        0, (void *)8);
    return set;
}

static inline VkPipelineShaderStageCreateInfo stage(VkShaderStageFlagBits bit, const uint32_t *code, size_t size) {
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device,
        INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code), NULL, &module));
    return *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = bit, .module = module,
                 .pName = "main");
}

static inline VkCommandBuffer make_commands(VkCommandBufferLevel level) {
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(device, INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = pool, .level = level, .commandBufferCount = 1),
                                   &commands));
    return commands;
}

static inline VkCommandBuffer begin(VkCommandBuffer commands, VkCommandBufferUsageFlags flags,
                                    const VkCommandBufferInheritanceInfo *inherited) {
    CHECK(vkBeginCommandBuffer(commands, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = flags,
                                              .pInheritanceInfo = inherited)));
    return commands;
}

// All that follows waits for all that came before.
static inline void barrier(VkCommandBuffer commands) {
    VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkMemoryBarrier *memory = INFO(VkMemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                   .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
    vkCmdPipelineBarrier(commands, all, all, 0, 1, memory, 0, NULL, 0, NULL);
}
