// dispatches WAY...
// Runs one recorded dispatch six times in each way, and prints what it computed. The dispatch is indirect, and takes
// its size from a list, so that the same commands are heavy in their 3rd and 6th run and light in the others.
#include "common.h"

enum { RUNS = 6, LIGHT = 1, HEAVY = 1000 };
static const VkCommandBufferUsageFlags SIMULTANEOUS = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
static struct buffer sizes, spare, sum;
static VkPipeline pipeline;
static VkPipelineLayout layout;
static VkDescriptorSet set;
static VkSemaphore gate;
static uint64_t opened;
static uint32_t heavy = HEAVY;

static VkCommandBuffer record(VkCommandBuffer commands, VkCommandBufferUsageFlags flags) {
    begin(commands, flags, INFO(VkCommandBufferInheritanceInfo, COMMAND_BUFFER_INHERITANCE_INFO));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdDispatchIndirect(commands, sizes.handle, 0);
    vkCmdCopyBuffer(commands, sizes.handle, spare.handle, 1, &(VkBufferCopy){12, 0, 12 * (RUNS - 1)});
    barrier(commands);
    vkCmdCopyBuffer(commands, spare.handle, sizes.handle, 1, &(VkBufferCopy){0, 0, 12 * (RUNS - 1)});
    barrier(commands);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

// It starts once the gate has been opened `after` times.
static void submit(VkCommandBuffer commands, uint64_t after, VkFence fence, const void *next) {
    CHECK(vkQueueSubmit(queue, 1,
        INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands, .waitSemaphoreCount = 1,
             .pWaitSemaphores = &gate, .pWaitDstStageMask = &(VkFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT},
             .pNext = INFO(VkTimelineSemaphoreSubmitInfo, TIMELINE_SEMAPHORE_SUBMIT_INFO, .pNext = next,
                           .waitSemaphoreValueCount = 1, .pWaitSemaphoreValues = &after)),
        fence));
}

static void open_gate(void) {
    CHECK(vkSignalSemaphore(device, INFO(VkSemaphoreSignalInfo, SEMAPHORE_SIGNAL_INFO, .semaphore = gate,
                                         .value = ++opened)));
}

static void run(const char *way) {
    VkCommandBuffer commands = make_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    if (!strcmp(way, "reused") || !strcmp(way, "recorded-again") || !strcmp(way, "masked")) {
        void *masks = INFO(VkDeviceGroupSubmitInfo, DEVICE_GROUP_SUBMIT_INFO, .commandBufferCount = 1,
                           .pCommandBufferDeviceMasks = &(uint32_t){1}, .waitSemaphoreCount = 1,
                           .pWaitSemaphoreDeviceIndices = &(uint32_t){0});
        for (int i = 0; i < RUNS; i++) {
            if (i == 0 || !strcmp(way, "recorded-again")) {
                CHECK(vkResetCommandPool(device, pool, 0));
                record(commands, 0);
            }
            submit(commands, opened, NULL, strcmp(way, "masked") ? NULL : masks);
            CHECK(vkQueueWaitIdle(queue));
        }
    } else if (!strcmp(way, "pending")) {
        record(commands, SIMULTANEOUS);
        for (int i = 0; i < RUNS; i++) submit(commands, opened + 1, NULL, NULL);
        open_gate();
    } else if (!strcmp(way, "together")) {
        VkCommandBufferSubmitInfo same[RUNS / 2];
        record(commands, SIMULTANEOUS);
        for (int i = 0; i < RUNS / 2; i++)
            same[i] = *INFO(VkCommandBufferSubmitInfo, COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = commands);
        VkSubmitInfo2 half = *INFO(VkSubmitInfo2, SUBMIT_INFO_2, .commandBufferInfoCount = RUNS / 2,
                                   .pCommandBufferInfos = same);
        CHECK(vkQueueSubmit2(queue, 2, (VkSubmitInfo2[]){half, half}, NULL));
    } else if (!strcmp(way, "secondary")) {
        VkCommandBuffer inner = record(make_commands(VK_COMMAND_BUFFER_LEVEL_SECONDARY), SIMULTANEOUS);
        vkCmdExecuteCommands(begin(commands, SIMULTANEOUS, NULL), 2, (VkCommandBuffer[]){inner, inner});
        vkCmdExecuteCommands(commands, 1, &inner);
        CHECK(vkEndCommandBuffer(commands));
        for (int i = 0; i < 2; i++) submit(commands, opened + 1, NULL, NULL);
        open_gate();
    } else if (!strcmp(way, "streamed")) {
        // The queue is never idle, and a layer that waited for it to be would wait for ever.
        VkFence fences[RUNS];
        for (int i = 0; i < RUNS; i++) {
            CHECK(vkCreateFence(device, INFO(VkFenceCreateInfo, FENCE_CREATE_INFO), NULL, &fences[i]));
            submit(record(make_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0), opened + 1 + (i > 0), fences[i], NULL);
            if (i == 0) continue;
            open_gate();
            CHECK(vkWaitForFences(device, 1, &fences[i - 1], 1, UINT64_MAX));
        }
        open_gate();
        CHECK(vkWaitForFences(device, RUNS, fences, 1, UINT64_MAX));
        for (int i = 0; i < RUNS; i++) vkDestroyFence(device, fences[i], NULL);
    } else if (!strcmp(way, "mistaken")) {
        record(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
        for (int i = 0; i < 2; i++) submit(commands, opened, NULL, NULL), vkQueueWaitIdle(queue);
    } else if (!strcmp(way, "named")) {
        name(VK_OBJECT_TYPE_PIPELINE, pipeline, "spin");
    } else if (!strcmp(way, "small")) {
        heavy = 3;
    } else if (!strcmp(way, "exit")) {
        exit(0);
    }
    if (strcmp(way, "streamed")) CHECK(vkDeviceWaitIdle(device));
}

int main(int argc, char **argv) {
    open_device(NULL);
    sizes = make_buffer(12 * RUNS), spare = make_buffer(12 * RUNS), sum = make_buffer(4);
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool sets;
    set = make_set(sum, &set_layout, &sets);
    CHECK(vkCreatePipelineLayout(device, INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1, .pSetLayouts = &set_layout), NULL, &layout));
    VkPipelineShaderStageCreateInfo shader = stage(VK_SHADER_STAGE_COMPUTE_BIT, spin_comp, sizeof spin_comp);
    CHECK(vkCreateComputePipelines(device, NULL, 1, INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO,
        .stage = shader, .layout = layout), NULL, &pipeline));
    vkDestroyShaderModule(device, shader.module, NULL);
    CHECK(vkCreateSemaphore(device, INFO(VkSemaphoreCreateInfo, SEMAPHORE_CREATE_INFO,
        .pNext = INFO(VkSemaphoreTypeCreateInfo, SEMAPHORE_TYPE_CREATE_INFO,
                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE)), NULL, &gate));

    for (int way = 1; way < argc; way++) {
        for (int i = 0; i < 3 * RUNS; i++) sizes.words[i] = i % 3 ? 1 : i % 9 == 6 ? heavy : LIGHT;
        run(argv[way]);
        printf("%s %08x\n", argv[way], *sum.words);
    }

    vkDestroySemaphore(device, gate, NULL);
    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyDescriptorPool(device, sets, NULL);
    vkDestroyDescriptorSetLayout(device, set_layout, NULL);
    drop_buffer(sizes), drop_buffer(spare), drop_buffer(sum);
    close_device();
}
