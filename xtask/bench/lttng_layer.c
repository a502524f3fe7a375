/* The peer: an OpenCL layer with an LTTng-UST event on entry to, and return from, the two calls that are measured. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"

static const cl_icd_dispatch *next;

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    lttng_ust_tracepoint(bench, set_argument, kernel, index, size, value);
    cl_int status = next->clSetKernelArg(kernel, index, size, value);
    lttng_ust_tracepoint(bench, leave, status);
    return status;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint waits, const cl_event *list, cl_event *event) {
    lttng_ust_tracepoint(bench, launch, queue, kernel, dimensions, global);
    cl_int status = next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, list, event);
    lttng_ust_tracepoint(bench, leave, status);
    return status;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t capacity, void *value, size_t *size) {
    if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    if (size) *size = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint slots, const cl_icd_dispatch *target, cl_uint *slots_out, const cl_icd_dispatch **out) {
    static const cl_icd_dispatch table = {.clSetKernelArg = set_argument, .clEnqueueNDRangeKernel = launch};
    next = target;
    *slots_out = sizeof table / sizeof(void *);
    *out = &table;
    return CL_SUCCESS;
}
