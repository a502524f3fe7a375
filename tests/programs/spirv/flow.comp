#version 450
#extension GL_GOOGLE_include_directive : require
#include "flow.h"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint LIMIT = 1;
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Given { uint first; };
shared uint tile[64];

void main() {
    uint id = gl_GlobalInvocationID.x, own = gl_LocalInvocationID.x; // @begin
    tile[own] = collatz(id + first); // @local
    barrier(); // @barrier
    if (id >= LIMIT) // @limit
        return;
    uint x = wander(id, tile[63u - own]); // @wander
    x += data[8192u]; // @same
    x += data[8192u + id * 4u]; // @strided
    x += data[8192u + (id * id * 7u & 4095u)]; // @scattered
    data[id] = x; // @unit
    atomicAdd(data[4096u], uint(fma(float(id), 2.0, 1.0))); // @atomic
}
