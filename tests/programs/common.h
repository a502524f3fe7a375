/* The set-up that the test and benchmark programs share. It makes the same calls every time. */
#pragma once
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(99)))
#define CHECK(call) REQUIRE((call) == CL_SUCCESS)

enum { BUFFER_BYTES = 4096 };

struct gpu {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_mem buffer;
    /* Adds 1 to each int of `buffer` that it is launched over. */
    cl_kernel increment;
};

static inline cl_kernel make_kernel(const struct gpu *gpu, const char *name) {
    cl_kernel kernel = clCreateKernel(gpu->program, name, NULL);
    REQUIRE(kernel);
    CHECK(clSetKernelArg(kernel, 0, sizeof gpu->buffer, &gpu->buffer));
    return kernel;
}

static inline cl_program from_source(cl_context context, const char *source) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(program);
    return program;
}

static inline cl_program built(cl_program program, const char *options) {
    CHECK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    return program;
}

/* With a context and a queue, and nothing else. */
static inline struct gpu open_device(cl_command_queue_properties properties) {
    struct gpu gpu = {0};
    CHECK(clGetPlatformIDs(1, &gpu.platform, NULL));
    CHECK(clGetDeviceIDs(gpu.platform, CL_DEVICE_TYPE_ALL, 1, &gpu.device, NULL));
    REQUIRE(gpu.context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL));
    REQUIRE(gpu.queue = clCreateCommandQueue(gpu.context, gpu.device, properties, NULL));
    return gpu;
}

static inline struct gpu open_gpu(cl_command_queue_properties properties) {
    static const int zeros[BUFFER_BYTES / sizeof(int)];
    const char *source = "__kernel void increment(__global int *a) { a[get_global_id(0)] += 1; }\n"
                         "__kernel void twice(__global int *a) { a[get_global_id(0)] *= 2; }\n"
                         "__kernel void add(__global int *a, int n) { a[get_global_id(0)] += n; }\n"
                         "__kernel void spin(__global volatile int *a) { while (a[0] == 0) {} }\n";
    struct gpu gpu = open_device(properties);
    gpu.program = built(from_source(gpu.context, source), NULL);
    REQUIRE(gpu.buffer = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, sizeof zeros, (void *)zeros, NULL));
    gpu.increment = make_kernel(&gpu, "increment");
    return gpu;
}

static inline void launch(cl_command_queue queue, cl_kernel kernel, long times) {
    const size_t one = 1;
    while (times-- > 0) CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
}

/* Holds back everything that is enqueued after it, until the event is completed. */
static inline cl_event close_gate(const struct gpu *gpu) {
    cl_event gate = clCreateUserEvent(gpu->context, NULL);
    CHECK(clEnqueueBarrierWithWaitList(gpu->queue, 1, &gate, NULL));
    return gate;
}

static inline int first_int(const struct gpu *gpu) {
    int value;
    CHECK(clEnqueueReadBuffer(gpu->queue, gpu->buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    return value;
}
