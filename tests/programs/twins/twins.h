/* What the programs for `--instrument` share. */
#pragma once
#include "../common.h"

enum { ITEMS = 64, GROUP = 16 };

static const char KERNELS[] = "__kernel void add(__global int *a, int n) {\n"
                              "    a[get_global_id(0)] += n;\n"
                              "}\n"
                              "__kernel void mirror(__global int *a, __local int *shared) {\n"
                              "    shared[get_local_id(0)] = a[get_global_id(0)] + get_global_id(0);\n"
                              "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                              "    a[get_global_id(0)] = shared[get_local_size(0) - 1 - get_local_id(0)];\n"
                              "}\n";

static inline cl_mem zeros(cl_context context, size_t ints) {
    void *contents = calloc(ints, sizeof(int));
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, ints * sizeof(int), contents, NULL);
    free(contents);
    REQUIRE(buffer);
    return buffer;
}

/* A context of all the platform's devices, a queue on the first, and a buffer, but no program. */
static inline struct gpu open_bare(void) {
    struct gpu gpu = {0};
    cl_device_id devices[8];
    cl_uint count;
    CHECK(clGetPlatformIDs(1, &gpu.platform, NULL));
    CHECK(clGetDeviceIDs(gpu.platform, CL_DEVICE_TYPE_ALL, 8, devices, &count));
    REQUIRE(gpu.context = clCreateContext(NULL, count, devices, NULL, NULL, NULL));
    REQUIRE(gpu.queue = clCreateCommandQueue(gpu.context, gpu.device = devices[0], 0, NULL));
    gpu.buffer = zeros(gpu.context, ITEMS);
    return gpu;
}

static inline cl_kernel adder(const struct gpu *gpu, int n) {
    cl_kernel kernel = make_kernel(gpu, "add");
    CHECK(clSetKernelArg(kernel, 1, sizeof n, &n));
    return kernel;
}

static inline cl_int run(cl_command_queue queue, cl_kernel kernel, cl_uint waits, const cl_event *list, cl_event *event) {
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){GROUP}, waits, list, event);
}

static inline void show(const char *what, const struct gpu *gpu) {
    int values[ITEMS];
    CHECK(clEnqueueReadBuffer(gpu->queue, gpu->buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    printf("%s: %d %d\n", what, values[0], values[ITEMS - 1]);
}
