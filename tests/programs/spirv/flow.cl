#include "flow.h"

kernel void flow(global uint *data, uint first, uint limit) {
    local uint tile[64];
    uint id = get_global_id(0), own = get_local_id(0); // @begin
    tile[own] = collatz(id + first); // @local
    barrier(CLK_LOCAL_MEM_FENCE); // @barrier
    if (id >= limit) // @limit
        return;
    uint x = wander(id, tile[63u - own]); // @wander
    x += data[8192u]; // @same
    x += data[8192u + id * 4u]; // @strided
    x += data[8192u + (id * id * 7u & 4095u)]; // @scattered
    data[id] = x; // @unit
    atomic_add(&data[4096u], (uint)fma((float)id, 2.0f, 1.0f)); // @atomic
}

// No start below 27 takes more steps than a history holds.
kernel void once(global uint *data, uint first, uint limit) {
    data[get_global_id(0)] = collatz(get_global_id(0) % 26 + first);
}

// The cycle has two entrances, so it is no loop.
kernel void jumps(global uint *data, uint first, uint limit) {
    uint id = get_global_id(0), n = id % 4;
    if (id & 1)
        goto second;
again:
    first += 3; // @again
second:
    first *= 5; // @second
    if (n-- > 0)
        goto again;
    vstore2(vload4(2048 + id, data).xy + first, id, data); // @vectors
}

// Each work-item goes round 2^32 + 5 times, which a compiler sees through.
kernel void many(global uint *data, uint first, uint limit) {
    ulong sum = 0;
    for (ulong i = 0; i < (1ul << 32) + 4 + first; i++) // @many
        sum += 3;
    data[get_global_id(0)] = sum;
}
