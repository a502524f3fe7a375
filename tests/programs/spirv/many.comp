#version 450
// Only groups that share a stripe work, so that one word takes the whole total. lavapipe ends loops at 65,535 trips.
layout(local_size_x = 512) in;
layout(binding = 0) buffer Data { uint data[]; };

void main() {
    uint trips = gl_WorkGroupID.x % 64u == 0u ? 65100u : 0u, i = 0u;
    while (i < trips) i++; // @many
    if (gl_LocalInvocationIndex == 0u) atomicAdd(data[0], i);
}
