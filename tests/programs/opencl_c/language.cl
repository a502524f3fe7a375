/* What is easy to get wrong when text is added to it. */
#include "language.h"
#if __OPENCL_VERSION__ < 110 || !defined(CL_VERSION_1_1) || SCALE != 3 || defined(NOT_THE_DRIVERS)
#error the macros are not the driver's
#endif

typedef struct { float4 position; uint tags[2]; } particle;
enum { FIRST = 1, SECOND = FIRST ? 2 : 3 };
__constant uint table[] = {[0] = 5, [1] = SECOND && FIRST};

__attribute__((overloadable)) uint widen(uint a) { return a + 1; }
__attribute__((overloadable)) uint widen(uint2 a) { return widen(a.x) + widen(a.y); }
static uint nothing(void) { return 7; }
static uint never(uint a) { return a; }

__attribute__((reqd_work_group_size(8, 1, 1))) kernel void inner(global uint *out, global uint *in) {
#pragma OPENCL FP_CONTRACT OFF
    if (get_global_id(0) & 1) return;
    out[get_global_id(0)] += in[0]; /* inner */
}

kernel void outer(global uint *out, global uint *in) {
    uint id = get_global_id(0), particle = SCALED(id);
    global uint *maybe = id & 2 ? 0 : in;
    int4 lanes = (int4)(id, 1, 2, 3) > 1 && (int4)(id) < 9 ? (int4)in[id] : (int4)(1, 2, 3, 4).wzyx;
    particle += ({ uint own = id; if (own == 5) return; own + sizeof(widen(own)); });
    particle += maybe ? id[maybe] : nothing(); /* maybe */
    if (id < 4)
#pragma unroll SCALE
        for (int i = 0; i < 3; i++) particle += widen((uint2)(id, i)) + table[i & 1];
    else if (id < 6) particle += __LINE__ + sizeof(NAME);
    else
        particle ^= (id - 6) ?: 9; /* last arm */
    uint turns = id;
    switch (turns % 2) {
    case 0: do { particle++; /* even turn */
    default:     particle *= 3; /* any turn */
            } while ((turns /= 4) > 0);
    }
    out[id] = particle + lanes.x + lanes.hi.y;
    inner(out, in);
}

kernel void flops(global uint *out, global uint *in) {
    global particle *all = (global particle *)in;
    float4 p = all[get_global_id(0)].position * 2.0f; /* 4 flops */
    float sum = mad(p.x, 2.0f, M_PI_F) + sqrt(dot(p, p)); /* 11 flops */
    out[get_global_id(0) * 2 + 1] = (uint)sum + 4 * 8; /* no flops */
}
