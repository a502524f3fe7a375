uint step_of(uint n) {
    if (n & 1)
        return 3 * n + 1;
    return n >> 1;
}

__kernel void collatz(__global uint *out, __global uint *in) {
    uint id = get_global_id(0), n = in[id], steps = 0;
    if (id % 3 == 0)
        steps = 1000;
    while (n != 1) {
        n = step_of(n);
        steps++;
    }
    out[id] = steps;
}

/* Each work-item goes each way equally often, so only the order of its outcomes tells the two branches apart. */
__kernel void alternate(__global uint *out, __global uint *in) {
    uint id = get_global_id(0);
    for (uint i = 0; i < 630; i++) {
        if ((i + id) & 1)
            out[id] += 1;
        if (i & 1)
            out[id] += 2;
    }
}

/* Compilers work out such a loop without running it. */
__kernel void long_loop(__global uint *out, __global uint *in) {
    ulong trips = in[get_global_id(0)] * 0x70000001UL, sum = 0;
    for (ulong i = 0; i < trips; i++)
        sum += 3;
    out[get_global_id(0)] = sum >> 8;
}

/* For llvmpipe, which stops a loop at 65,535 trips. Nothing uses what is loaded, so nothing is read. */
typedef struct { char bytes[0x7000001]; } large;
__kernel void large_loads(__global uint *out, __global uint *in) {
    for (uint i = 0; i < in[get_global_id(0)] * 4; i++)
        (void)*(__global large *)in;
}

uint churn(uint value, uint turns) {
    for (uint i = 0; i < turns; i++) { /* in the helper */
        value = value * value + i;
        if (i + 1 == turns) return value;
    }
    return 0;
}

__kernel void timed(__global uint *out, __global uint *in) {
    uint id = get_global_id(0), value = in[id];
    for (uint i = 0; i < in[0] * 20; i++) /* short */
        value = value * value + i;
    value = churn(value, in[0] * 200000);
    out[id] = value;
}
