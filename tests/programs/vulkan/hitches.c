// hitches FRAMES [gpu|compile FRAME]...
// Presents steady frames in a window. In the chosen ones the GPU has far more to do, or pipelines are compiled.
#define VK_USE_PLATFORM_XLIB_KHR
#include <time.h>

#include "drawing.h"

enum { MOST_IMAGES = 8, STEADY_ROUNDS = 200, HEAVY_ROUNDS = 30000, HEAVY_DRAWS = 2, COMPILE_MS = 300 };

static int is_planted(char **argv, const char *what, int frame) {
    for (argv += 2; argv[0] && argv[1]; argv += 2)
        if (!strcmp(argv[0], what) && atoi(argv[1]) == frame) return 1;
    return 0;
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
    Display *display = XOpenDisplay(NULL);
    if (argc < 2 || !display) return fprintf(stderr, "it needs a number of frames, and a DISPLAY\n"), 2;
    Window window = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, SIDE, SIDE, 0, 0, 0);
    XMapWindow(display, window);
    XSync(display, False);
    open_device("VK_KHR_xlib_surface");
    VkSurfaceKHR surface;
    CHECK(vkCreateXlibSurfaceKHR(instance,
        INFO(VkXlibSurfaceCreateInfoKHR, XLIB_SURFACE_CREATE_INFO_KHR, .dpy = display, .window = window), NULL,
        &surface));
    VkSwapchainKHR swapchain;
    CHECK(vkCreateSwapchainKHR(device,
        INFO(VkSwapchainCreateInfoKHR, SWAPCHAIN_CREATE_INFO_KHR, .surface = surface, .minImageCount = 3,
             .imageFormat = FORMAT, .imageExtent = AREA.extent, .imageArrayLayers = 1,
             .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
             .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR, .presentMode = VK_PRESENT_MODE_IMMEDIATE_KHR),
        NULL, &swapchain));
    uint32_t count;
    VkImage images[MOST_IMAGES];
    VkImageView views[MOST_IMAGES];
    VkFramebuffer framebuffers[MOST_IMAGES];
    CHECK(vkGetSwapchainImagesKHR(device, swapchain, &count, NULL));
    if (count > MOST_IMAGES) return 1;
    CHECK(vkGetSwapchainImagesKHR(device, swapchain, &count, images));
    VkRenderPass pass = make_pass(VK_IMAGE_LAYOUT_PRESENT_SRC_KHR, 0);
    for (uint32_t i = 0; i < count; i++) framebuffers[i] = make_framebuffer(pass, views[i] = make_view(images[i], 1));
    VkPipeline pipeline = make_pipeline(pass, 1);
    VkCommandBuffer commands = make_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    VkFence fence;
    CHECK(vkCreateFence(device, INFO(VkFenceCreateInfo, FENCE_CREATE_INFO), NULL, &fence));

    for (int frame = 0; frame < atoi(argv[1]); frame++) {
        double start = milliseconds();
        for (uint32_t variant = 2; is_planted(argv, "compile", frame) && milliseconds() - start < COMPILE_MS; variant++)
            vkDestroyPipeline(device, make_pipeline(pass, variant), NULL);
        uint32_t image;
        CHECK(vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, NULL, fence, &image));
        CHECK(vkWaitForFences(device, 1, &fence, 1, UINT64_MAX));
        CHECK(vkResetFences(device, 1, &fence));
        CHECK(vkResetCommandPool(device, pool, 0));
        begin_pass(begin(commands, 0, NULL), pass, framebuffers[image], VK_SUBPASS_CONTENTS_INLINE);
        draw(commands, pipeline, STEADY_ROUNDS);
        for (int i = 0; i < HEAVY_DRAWS && is_planted(argv, "gpu", frame); i++) draw(commands, pipeline, HEAVY_ROUNDS);
        vkCmdEndRenderPass(commands);
        CHECK(vkEndCommandBuffer(commands));
        CHECK(vkQueueSubmit(queue, 1,
            INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands), fence));
        // Waiting here keeps each frame's work inside that frame.
        CHECK(vkWaitForFences(device, 1, &fence, 1, UINT64_MAX));
        CHECK(vkResetFences(device, 1, &fence));
        CHECK(vkQueuePresentKHR(queue, INFO(VkPresentInfoKHR, PRESENT_INFO_KHR, .swapchainCount = 1,
                                            .pSwapchains = &swapchain, .pImageIndices = &image)));
    }

    CHECK(vkDeviceWaitIdle(device));
    for (uint32_t i = 0; i < count; i++) {
        vkDestroyFramebuffer(device, framebuffers[i], NULL);
        vkDestroyImageView(device, views[i], NULL);
    }
    vkDestroyFence(device, fence, NULL);
    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyRenderPass(device, pass, NULL);
    vkDestroySwapchainKHR(device, swapchain, NULL);
    vkDestroySurfaceKHR(instance, surface, NULL);
    close_device();
}
