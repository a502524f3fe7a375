#version 450
// For the validator: other ways to declare, reach and compute things.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_memory_scope_semantics : require
#ifdef MODEL
#pragma use_vulkan_memory_model
#endif
layout(local_size_x = 8, local_size_y = 4) in;
struct Item { vec3 position; mat4 turn; float weights[3]; };
layout(buffer_reference) buffer Far { vec4 far[]; };
layout(binding = 0) buffer Items { Item items[]; } lists[];
layout(binding = 1) uniform Settings { Far pointer; int mode; };
layout(binding = 2, rgba8) uniform image2D picture;
layout(binding = 3) uniform sampler2D textured;
layout(binding = 4, r32ui) uniform uimage2D histogram;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    Item item = lists[nonuniformEXT(at.y)].items[at.x];
    vec4 colour = item.turn * textureLod(textured, vec2(at), 0.0) + pointer.far[at.x + gl_NumWorkGroups.x];
    for (int i = 0; i < mode; i++) {
        switch (i + at.x) {
        case -1: case 2: break;
        case 3: continue;
        case 4: return;
        default: colour[i & 3] += lists[0].items[i].turn[at.x & 3][i & 3];
        }
        while (true) if ((colour.x *= 0.5) < item.weights[i % 3]) break;
    }
    imageStore(picture, at, colour + imageLoad(picture, at));
    imageAtomicAdd(histogram, at, 1u);
}
