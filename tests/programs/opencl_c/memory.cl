typedef struct { uint a, b, c; } triple;
__constant ushort weights[4] = {1, 2, 3, 4};

uint first(__global const uint *words) { return *words; }

/* Only what Oclgrind counts as loads and stores. */
__kernel void plain(__global uint *out, __global uint *in) {
    __local uint tile[16];
    __local uchar flag;
    uint id = get_global_id(0), own[2] = {id, 1};
    tile[get_local_id(0)] = in[id];
    if (get_local_id(0) == 0) flag = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < id % 4; i++) out[id] += tile[i] * weights[i] + flag + own[i & 1];
    __global triple *triples = (__global triple *)in;
    __global uchar *bytes = (__global uchar *)&in[id];
    if (id & 1) out[id] ^= triples[id].b + (triples + 1)->c + first(in + id) + *bytes++;
    ((__global uint4 *)out)[64 + id] = ((__global uint4 *)in)[id];
    (*(out + id))++;
}

__kernel void built_in(__global uint *out, __global uint *in) {
    __local uint tile[16];
    uint id = get_global_id(0);
    event_t copied = async_work_group_copy(tile, in, 10, 0);
    wait_group_events(1, &copied);
    vstore3(vload4(id, in).xyz + tile[9], id, out + 1024);
    atomic_add(out, id);
    ((__global triple *)out)[1024 + id] = ((__global triple *)in)[id];
    vstore_half2((float2)(id), id, (__global half *)(out + 8192));
}

__kernel void strides(__global uint *out, __global uint *in) {
    uint id = get_global_id(0), sum = in[7]; /* zero */
    sum += in[id]; /* unit */
    sum += in[1000 - id]; /* backwards */
    for (int i = 0; i < 3; i++) sum += in[id * 32 + i]; /* rows */
    sum += ((__global triple *)in + id)->b; /* member */
    sum += in[id * id * 2654435761u >> 20]; /* scattered */
    sum += vload4(id, in).x; /* vector */
    out[id] = sum;
}
