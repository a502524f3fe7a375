/* Lies below the probe, and makes the driver refuse what $REFUSES names of a twin, whose kernels have three arguments. */
#include "../common.h"
#include <CL/cl_icd.h>

static const cl_icd_dispatch *driver;
static cl_icd_dispatch ours;

static int refuses(const char *what) { return !strcmp(getenv("REFUSES"), what); }

static int is_twin(cl_kernel kernel) {
    cl_uint count = 0;
    driver->clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    return count == 3;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *data) {
    static int twins;
    static char source[1 << 20];
    CHECK(driver->clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL));
    /* The program's own has no options, and a question about macros has no kernel `mirror`. */
    if (options && strstr(source, "mirror") && (refuses("builds") || (refuses("a build") && !twins++)))
        return CL_BUILD_PROGRAM_FAILURE;
    return driver->clBuildProgram(program, count, devices, options, notify, data);
}

static cl_int describe(cl_kernel kernel, cl_device_id device, cl_uint name, size_t room, void *value, size_t *size) {
    cl_int status = driver->clGetKernelWorkGroupInfo(kernel, device, name, room, value, size);
    if (name == CL_KERNEL_WORK_GROUP_SIZE && refuses("groups") && is_twin(kernel)) *(size_t *)value = 8;
    return status;
}

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                      const size_t *global, const size_t *local, cl_uint waits, const cl_event *list, cl_event *event) {
    if (refuses("launches") && is_twin(kernel)) return CL_OUT_OF_RESOURCES;
    return driver->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, list, event);
}

cl_int clGetLayerInfo(cl_uint name, size_t capacity, cl_uint *value, size_t *size) {
    if (name != 0x4240) return CL_INVALID_VALUE;
    if (value) *value = 100;
    if (size) *size = sizeof *value;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint slots, const cl_icd_dispatch *target, cl_uint *slots_out, const void **table_out) {
    driver = target;
    ours = (cl_icd_dispatch){.clBuildProgram = build, .clGetKernelWorkGroupInfo = describe, .clEnqueueNDRangeKernel = enqueue};
    *slots_out = sizeof ours / sizeof(void *);
    *table_out = &ours;
    return CL_SUCCESS;
}
