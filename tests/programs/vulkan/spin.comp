#version 450
// Its cost follows the number of groups, and each invocation leaves its mark.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Sum { uint sum; };

void main() {
    uint x = gl_GlobalInvocationID.x + 1;
    for (int i = 0; i < 2000; i++) x = (x ^ x >> 7) * 2654435761u + 1;
    atomicAdd(sum, x);
}
