// A Vulkan layer that makes the device lack what $LACKS names: addresses, int64, atomics64, clocks, votes.
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

static PFN_vkGetInstanceProcAddr next_of_instance;
static PFN_vkGetDeviceProcAddr next_of_device;
static PFN_vkGetPhysicalDeviceFeatures2 next_features;
static PFN_vkGetPhysicalDeviceProperties2 next_properties;

static int lacks(const char *what) { return strstr(getenv("LACKS"), what) != NULL; }

// Clears the members for what the device lacks, and says whether one was set.
static int strip(const void *chain) {
    int found = 0;
#define STRIP(what, tag, type, member) \
    if (lacks(what) && node->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##tag && ((VkPhysicalDevice##type *)node)->member) \
        ((VkPhysicalDevice##type *)node)->member = 0, found = 1
    for (const VkBaseInStructure *node = chain; node; node = node->pNext) {
        STRIP("addresses", BUFFER_DEVICE_ADDRESS_FEATURES, BufferDeviceAddressFeatures, bufferDeviceAddress);
        STRIP("addresses", VULKAN_1_2_FEATURES, Vulkan12Features, bufferDeviceAddress);
        STRIP("int64", FEATURES_2, Features2, features.shaderInt64);
        STRIP("atomics64", SHADER_ATOMIC_INT64_FEATURES, ShaderAtomicInt64Features, shaderBufferInt64Atomics);
        STRIP("atomics64", VULKAN_1_2_FEATURES, Vulkan12Features, shaderBufferInt64Atomics);
        STRIP("clocks", SHADER_CLOCK_FEATURES_KHR, ShaderClockFeaturesKHR, shaderDeviceClock);
        STRIP("clocks", SHADER_CLOCK_FEATURES_KHR, ShaderClockFeaturesKHR, shaderSubgroupClock);
        STRIP("votes", SUBGROUP_PROPERTIES, SubgroupProperties, supportedOperations);
    }
    return found;
}

static void features(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2 *all) { next_features(physical, all), strip(all); }

static void properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *all) {
    next_properties(physical, all), strip(all);
}

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator, VkInstance *made) {
    VkLayerInstanceCreateInfo *link = (void *)info->pNext;
    while (link->sType != VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO || link->function) link = (void *)link->pNext;
    next_of_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = ((PFN_vkCreateInstance)next_of_instance(NULL, "vkCreateInstance"))(info, allocator, made);
    next_features = (void *)next_of_instance(*made, "vkGetPhysicalDeviceFeatures2");
    next_properties = (void *)next_of_instance(*made, "vkGetPhysicalDeviceProperties2");
    return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *made) {
    if (strip(info->pNext)) return VK_ERROR_FEATURE_NOT_PRESENT;
    VkLayerDeviceCreateInfo *link = (void *)info->pNext;
    while (link->sType != VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO || link->function) link = (void *)link->pNext;
    PFN_vkCreateDevice next = (void *)link->u.pLayerInfo->pfnNextGetInstanceProcAddr(NULL, "vkCreateDevice");
    next_of_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    return next(physical, info, allocator, made);
}

static PFN_vkVoidFunction device_function(VkDevice device, const char *name) {
    return strcmp(name, "vkGetDeviceProcAddr") ? next_of_device(device, name) : (void *)device_function;
}

static PFN_vkVoidFunction instance_function(VkInstance instance, const char *name) {
    if (!strcmp(name, "vkGetInstanceProcAddr")) return (void *)instance_function;
    if (!strcmp(name, "vkCreateInstance")) return (void *)create_instance;
    if (!strcmp(name, "vkCreateDevice")) return (void *)create_device;
    if (!strcmp(name, "vkGetPhysicalDeviceFeatures2")) return (void *)features;
    if (!strcmp(name, "vkGetPhysicalDeviceProperties2")) return (void *)properties;
    return next_of_instance(instance, name);
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *layer) {
    layer->pfnGetInstanceProcAddr = instance_function;
    layer->pfnGetDeviceProcAddr = device_function;
    return VK_SUCCESS;
}
