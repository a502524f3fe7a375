// Draws in every kind of render pass, and prints a sum of the pixels. Of eight draws the 2nd and the last are heavy.
#include "drawing.h"

enum { LIGHT = 10, HEAVY = 8000 };

static VkCommandBuffer drawing_secondary(VkRenderPass pass, VkPipeline pipeline, VkCommandBufferUsageFlags flags) {
    VkCommandBuffer commands = make_commands(VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    begin(commands, flags | VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT,
          INFO(VkCommandBufferInheritanceInfo, COMMAND_BUFFER_INHERITANCE_INFO, .renderPass = pass));
    draw(commands, pipeline, LIGHT);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

static void render(VkCommandBuffer commands, VkImageView view, VkRenderingFlags flags, VkPipeline with, int rounds) {
    vkCmdBeginRendering(commands,
        INFO(VkRenderingInfo, RENDERING_INFO, .flags = flags, .renderArea = AREA, .layerCount = 1,
             .colorAttachmentCount = 1,
             .pColorAttachments = INFO(VkRenderingAttachmentInfo, RENDERING_ATTACHMENT_INFO, .imageView = view,
                                       .imageLayout = VK_IMAGE_LAYOUT_GENERAL)));
    draw(commands, with, rounds);
    vkCmdEndRendering(commands);
}

int main(void) {
    open_device(NULL);
    VkImage image;
    VkMemoryRequirements needs;
    CHECK(vkCreateImage(device,
        INFO(VkImageCreateInfo, IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D, .format = FORMAT,
             .extent = {SIDE, SIDE, 1}, .mipLevels = 1, .arrayLayers = 2, .samples = 1,
             .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT),
        NULL, &image));
    vkGetImageMemoryRequirements(device, image, &needs);
    VkDeviceMemory memory = allocate(needs);
    // Not every driver's multiview covers the second layer.
    void *bytes;
    CHECK(vkMapMemory(device, memory, 0, needs.size, 0, &bytes));
    memset(bytes, 0, needs.size);
    CHECK(vkBindImageMemory(device, image, memory, 0));
    VkImageView view = make_view(image, 2);
    VkRenderPass plain = make_pass(VK_IMAGE_LAYOUT_GENERAL, 0), stereo = make_pass(VK_IMAGE_LAYOUT_GENERAL, 3);
    VkFramebuffer targets[] = {make_framebuffer(plain, view), make_framebuffer(stereo, view)};
    VkPipeline pipelines[] = {make_pipeline(plain, 1), make_pipeline(stereo, 1), make_pipeline(NULL, 1)};
    name(VK_OBJECT_TYPE_RENDER_PASS, stereo, "stereo");
    name(VK_OBJECT_TYPE_PIPELINE, pipelines[2], "dynamic");
    struct buffer pixels = make_buffer(2 * SIDE * SIDE * 4);
    VkCommandBuffer once = drawing_secondary(plain, pipelines[0], 0);
    VkCommandBuffer shared = drawing_secondary(plain, pipelines[0], VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    VkCommandBuffer all[3];
    for (int i = 0; i < 3; i++) all[i] = begin(make_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0, NULL);
    name(VK_OBJECT_TYPE_COMMAND_BUFFER, all[0], "scene");

    EXTENSION(vkCmdBeginDebugUtilsLabelEXT)(all[0], LABEL("everything"));
    begin_pass(all[0], plain, targets[0], VK_SUBPASS_CONTENTS_INLINE);
    draw(all[0], pipelines[0], LIGHT);
    EXTENSION(vkCmdBeginDebugUtilsLabelEXT)(all[0], LABEL("heavy"));
    draw(all[0], pipelines[0], HEAVY);
    EXTENSION(vkCmdEndDebugUtilsLabelEXT)(all[0]);
    vkCmdEndRenderPass(all[0]);
    begin_pass(all[0], plain, targets[0], VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(all[0], 3, (VkCommandBuffer[]){once, shared, shared});
    vkCmdEndRenderPass(all[0]);
    begin_pass(all[0], stereo, targets[1], VK_SUBPASS_CONTENTS_INLINE);
    draw(all[0], pipelines[1], LIGHT);
    vkCmdEndRenderPass(all[0]);
    CHECK(vkEndCommandBuffer(all[0]));

    barrier(all[1]);
    render(all[1], view, VK_RENDERING_SUSPENDING_BIT, pipelines[2], LIGHT);
    CHECK(vkEndCommandBuffer(all[1]));
    render(all[2], view, VK_RENDERING_RESUMING_BIT, pipelines[2], HEAVY);
    EXTENSION(vkCmdEndDebugUtilsLabelEXT)(all[2]);
    barrier(all[2]);
    VkBufferImageCopy both = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 2}, .imageExtent = {SIDE, SIDE, 1}};
    vkCmdCopyImageToBuffer(all[2], image, VK_IMAGE_LAYOUT_GENERAL, pixels.handle, 1, &both);
    CHECK(vkEndCommandBuffer(all[2]));

    EXTENSION(vkQueueBeginDebugUtilsLabelEXT)(queue, LABEL("submission"));
    CHECK(vkQueueSubmit(queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 3, .pCommandBuffers = all), 0));
    EXTENSION(vkQueueInsertDebugUtilsLabelEXT)(queue, LABEL("submitted"));
    EXTENSION(vkQueueEndDebugUtilsLabelEXT)(queue);
    CHECK(vkQueueWaitIdle(queue));
    uint32_t sum = 0;
    for (int i = 0; i < 2 * SIDE * SIDE; i++) sum = sum * 31 + pixels.words[i];
    printf("%08x\n", sum);

    for (int i = 0; i < 3; i++) vkDestroyPipeline(device, pipelines[i], NULL);
    for (int i = 0; i < 2; i++) vkDestroyFramebuffer(device, targets[i], NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyRenderPass(device, plain, NULL);
    vkDestroyRenderPass(device, stereo, NULL);
    vkDestroyImageView(device, view, NULL);
    vkDestroyImage(device, image, NULL);
    vkFreeMemory(device, memory, NULL);
    drop_buffer(pixels);
    close_device();
}
