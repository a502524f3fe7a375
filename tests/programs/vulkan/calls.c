// calls THREADS COUNT
// Each thread has an instance and a device of its own, all alive at once, and sets the blend constants COUNT times.
// Then the program makes calls that fail or nearly do, and prints what it sees.
#include <pthread.h>

#include "common.h"

static pthread_barrier_t all_open;
static pthread_mutex_t globals = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *count) {
    pthread_mutex_lock(&globals);
    open_device(NULL);
    VkCommandBuffer commands = begin(make_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0, NULL);
    VkInstance own_instance = instance;
    VkDevice own_device = device;
    VkCommandPool own_pool = pool;
    pthread_mutex_unlock(&globals);
    pthread_barrier_wait(&all_open);
    for (int i = atoi(count); i > 0; i--) vkCmdSetBlendConstants(commands, (float[]){0.25f, 0.5f, 0.75f, 1});
    pthread_mutex_lock(&globals);
    instance = own_instance, device = own_device, pool = own_pool;
    close_device();
    pthread_mutex_unlock(&globals);
    return NULL;
}

int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    pthread_t threads[count];
    pthread_barrier_init(&all_open, NULL, count);
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, work, argv[2]);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);

    open_device(NULL);
    VkCommandBuffer commands = begin(make_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0, NULL);
    vkCmdSetDepthBias(commands, 1.5f, 0, -2.5f);
    VkFence fence;
    CHECK(vkCreateFence(device, INFO(VkFenceCreateInfo, FENCE_CREATE_INFO), NULL, &fence));
    printf("%d\n", vkWaitForFences(device, 1, &fence, 1, 0));
    vkDestroyFence(device, fence, NULL);
    VkImageFormatProperties limits;
    printf("%d\n", vkGetPhysicalDeviceImageFormatProperties(physical, VK_FORMAT_ASTC_4x4_UNORM_BLOCK, VK_IMAGE_TYPE_2D,
        VK_IMAGE_TILING_OPTIMAL, VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT, 0, &limits));
    const char *names[] = {"vkCmdDraw", "vkCmdTraceRaysKHR", "vkQueuePresentKHR",
                           "vkGetCalibratedTimestampsEXT", "vkNo"};
    for (int i = 0; i < 5; i++) printf("%s %d\n", names[i], vkGetDeviceProcAddr(device, names[i]) != NULL);
    close_device();
}
