/* Each of `*`, `^`, `|`, `/`, `>>` and `<<` is used once, so that Oclgrind's count of it belongs to one line. */
#define TWICE(statement) do { statement; statement; } while (0)
#define EACH(i, n) _Pragma("unroll 2") for (uint i = 0; i < (n); i++)

uint step_of(uint n) __attribute__((const));

__kernel void flow(__global uint *out, __global uint *in) {
    __local uint tile[16];
    uint id = get_global_id(0), n = in[id], sum = 0;
    tile[get_local_id(0)] = n;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id >= 60)
        return;
    while (n != 1)
        n = step_of(n);
    switch (id % 5) {
    case 0:
        sum ^= id;
    case 1:
    case 2:
        sum += tile[15];
        break;
    case 3:
        goto done;
    }
    if (id > 9 && (sum |= 4) > 40)
        TWICE(sum++);
    EACH(i, id) {
        if (i == 2) continue;
        if (i == 7) break;
        sum /= i + 1;
    }
done:
    out[id] = id < 20 ? sum << 1 : sum;
}

uint step_of(uint n) {
    if (n & 1)
        return 3 * n + 1;
    return n >> 1;
}
