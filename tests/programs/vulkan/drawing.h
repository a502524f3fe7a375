// Covers a square with a fragment shader whose cost is a push constant.
#include "common.h"

enum { SIDE = 128 };
static const VkFormat FORMAT = VK_FORMAT_B8G8R8A8_UNORM;
static const VkRect2D AREA = {.extent = {SIDE, SIDE}};
static VkPipelineLayout layout;

static inline VkRenderPass make_pass(VkImageLayout last, uint32_t views) {
    VkRenderPass pass;
    VkAttachmentDescription attachment = {.format = FORMAT, .samples = 1, .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                          .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE, .finalLayout = last};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1,
                                    .pColorAttachments = &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_GENERAL}};
    VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkPipelineStageFlags output = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    VkAccessFlags write = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT;
    VkSubpassDependency order[] = {{VK_SUBPASS_EXTERNAL, 0, all, output, VK_ACCESS_MEMORY_WRITE_BIT, write},
                                   {0, VK_SUBPASS_EXTERNAL, output, all, write, VK_ACCESS_MEMORY_READ_BIT}};
    CHECK(vkCreateRenderPass(device,
        INFO(VkRenderPassCreateInfo, RENDER_PASS_CREATE_INFO, .attachmentCount = 1, .pAttachments = &attachment,
             .subpassCount = 1, .pSubpasses = &subpass, .dependencyCount = 2, .pDependencies = order,
             .pNext = INFO(VkRenderPassMultiviewCreateInfo, RENDER_PASS_MULTIVIEW_CREATE_INFO,
                           .subpassCount = views != 0, .pViewMasks = &views)),
        NULL, &pass));
    return pass;
}

static inline VkImageView make_view(VkImage image, uint32_t layers) {
    VkImageView view;
    CHECK(vkCreateImageView(device,
        INFO(VkImageViewCreateInfo, IMAGE_VIEW_CREATE_INFO, .image = image, .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
             .format = FORMAT, .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, layers}),
        NULL, &view));
    return view;
}

static inline VkFramebuffer make_framebuffer(VkRenderPass pass, VkImageView view) {
    VkFramebuffer framebuffer;
    CHECK(vkCreateFramebuffer(device,
        INFO(VkFramebufferCreateInfo, FRAMEBUFFER_CREATE_INFO, .renderPass = pass, .attachmentCount = 1,
             .pAttachments = &view, .width = SIDE, .height = SIDE, .layers = 1),
        NULL, &framebuffer));
    return framebuffer;
}

// Without a pass it is for dynamic rendering. Each variant is compiled anew.
static inline VkPipeline make_pipeline(VkRenderPass pass, uint32_t variant) {
    VkPushConstantRange cost = {VK_SHADER_STAGE_FRAGMENT_BIT, 0, 4};
    if (!layout)
        CHECK(vkCreatePipelineLayout(device, INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO,
                                                  .pushConstantRangeCount = 1, .pPushConstantRanges = &cost),
                                     NULL, &layout));
    VkPipelineShaderStageCreateInfo stages[] = {stage(VK_SHADER_STAGE_VERTEX_BIT, cover_vert, sizeof cover_vert),
                                                stage(VK_SHADER_STAGE_FRAGMENT_BIT, spin_frag, sizeof spin_frag)};
    stages[1].pSpecializationInfo = &(VkSpecializationInfo){1, &(VkSpecializationMapEntry){0, 0, 4}, 4, &variant};
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(device, NULL, 1,
        INFO(VkGraphicsPipelineCreateInfo, GRAPHICS_PIPELINE_CREATE_INFO, .stageCount = 2, .pStages = stages,
             .layout = layout, .renderPass = pass, .pTessellationState = (void *)8, // Ignored.
             .pNext = pass ? NULL : INFO(VkPipelineRenderingCreateInfo, PIPELINE_RENDERING_CREATE_INFO,
                                         .colorAttachmentCount = 1, .pColorAttachmentFormats = &FORMAT),
             .pVertexInputState = INFO(VkPipelineVertexInputStateCreateInfo, PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
             .pInputAssemblyState = INFO(VkPipelineInputAssemblyStateCreateInfo,
                 PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
             .pViewportState = INFO(VkPipelineViewportStateCreateInfo, PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                 .viewportCount = 1, .pViewports = &(VkViewport){0, 0, SIDE, SIDE, 0, 1}, .scissorCount = 1,
                 .pScissors = &AREA),
             .pRasterizationState = INFO(VkPipelineRasterizationStateCreateInfo,
                 PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1),
             .pMultisampleState = INFO(VkPipelineMultisampleStateCreateInfo, PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                 .rasterizationSamples = 1),
             .pColorBlendState = INFO(VkPipelineColorBlendStateCreateInfo, PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                 .attachmentCount = 1, .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 15})),
        NULL, &pipeline));
    for (int i = 0; i < 2; i++) vkDestroyShaderModule(device, stages[i].module, NULL);
    return pipeline;
}

static inline void begin_pass(VkCommandBuffer commands, VkRenderPass pass, VkFramebuffer to, VkSubpassContents with) {
    vkCmdBeginRenderPass(commands, INFO(VkRenderPassBeginInfo, RENDER_PASS_BEGIN_INFO, .renderPass = pass,
                                        .framebuffer = to, .renderArea = AREA), with);
}

static inline void draw(VkCommandBuffer commands, VkPipeline pipeline, int rounds) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_FRAGMENT_BIT, 0, 4, &rounds);
    vkCmdDraw(commands, 3, 1, 0, 0);
}
