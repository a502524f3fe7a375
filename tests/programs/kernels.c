/* Usage: kernels divergence|strided_access faulty|repaired, which has that fault inside a kernel or its repair, and
   prints a checksum that is the same for both; or kernels phases, a solver whose launches change as it goes. */
#include "common.h"

#define NO_EVENTS 0, NULL, NULL

enum { SIDE = 128, ITEMS = SIDE * SIDE, GROUP = 64 };

static const char *SOURCE = "kernel void walk(global uint *a, global const uint *order, uint n) {\n"
                            "    uint x = order[get_global_id(0)];\n"
                            "    if (x % 2 == 0) {\n"
                            "        for (uint i = 0; i < n; i++)\n"
                            "            x = x * x + 12345;\n"
                            "    }\n"
                            "    a[get_global_id(0)] = x;\n"
                            "}\n"
                            "kernel void pick(global uint *a, global const uint *table, uint across) {\n"
                            "    uint id = get_global_id(0), along = 129 - across;\n"
                            "    a[id] = table[id % 128 * across + id / 128 * along] * 3;\n"
                            "}\n"
                            "kernel void relax(global uint *a, global const uint *order, uint n) {\n"
                            "    uint x = order[get_global_id(0)];\n"
                            "    for (uint i = 0; i < n; i++)\n"
                            "        x = x / (i + 3) + x * 77;\n"
                            "    a[get_global_id(0)] = x;\n"
                            "}\n";

static struct gpu gpu;
static cl_uint host[ITEMS];
static cl_mem out, in;

static void run(const char *name, size_t items, cl_uint number) {
    const size_t group = GROUP;
    cl_kernel kernel = clCreateKernel(gpu.program, name, NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof in, &in));
    CHECK(clSetKernelArg(kernel, 2, sizeof number, &number));
    CHECK(clEnqueueNDRangeKernel(gpu.queue, kernel, 1, NULL, &items, &group, NO_EVENTS));
    CHECK(clReleaseKernel(kernel));
}

static void phases(void) {
    for (int step = 0; step < 100; step++) run("walk", 1024, 200);
    /* The grid is refined twice, and the solver converges on each. */
    for (int level = 0; level < 3; level++)
        for (int step = 0; step < 100; step++) run("relax", 512 << level, 80 - step / 2);
    for (int step = 0; step < 200; step++) run(step % 4 ? "relax" : "walk", 2048, step % 4 ? 10 + step * 7 % 5 : 400);
}

int main(int count, char **words) {
    REQUIRE(count > 1);
    int is_faulty = count > 2 && !strcmp(words[2], "faulty");
    gpu = open_device(0);
    gpu.program = built(from_source(gpu.context, SOURCE), NULL);
    /* The repair of divergence puts the even numbers first. */
    for (int at = 0; at < ITEMS; at++) host[at] = is_faulty ? at : at * 2 % ITEMS + at * 2 / ITEMS;
    REQUIRE(in = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL));
    REQUIRE(out = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL));
    if (!strcmp(words[1], "phases")) phases();
    for (int twice = 0; twice < 2; twice++) {
        if (!strcmp(words[1], "divergence")) run("walk", ITEMS, 20);
        if (!strcmp(words[1], "strided_access")) run("pick", ITEMS, is_faulty ? SIDE : 1);
    }
    CHECK(clEnqueueReadBuffer(gpu.queue, out, CL_TRUE, 0, sizeof host, host, NO_EVENTS));
    unsigned long sum = 0;
    for (int at = 0; at < ITEMS; at++) sum += host[at];
    printf("%lu\n", sum);
}
