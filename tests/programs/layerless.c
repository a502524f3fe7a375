/* A vendor's own libOpenCL.so.1, with one device and no layers. It can only list that device. */
#include "common.h"

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) { return *count = 1, CL_SUCCESS; }

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices, cl_uint *count) {
    return *count = 1, CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size) {
    return name == CL_DEVICE_NAME ? (snprintf(value, room, "Layerless"), CL_SUCCESS) : CL_INVALID_VALUE;
}

#define NEVER_CALLED(name) \
    void stub_##name(void) __asm__(#name); \
    void stub_##name(void) { abort(); }
NEVER_CALLED(clCreateContext)
NEVER_CALLED(clCreateCommandQueue)
NEVER_CALLED(clCreateProgramWithSource)
NEVER_CALLED(clBuildProgram)
NEVER_CALLED(clCreateKernel)
NEVER_CALLED(clCreateBuffer)
NEVER_CALLED(clSetKernelArg)
NEVER_CALLED(clEnqueueWriteBuffer)
NEVER_CALLED(clEnqueueReadBuffer)
NEVER_CALLED(clEnqueueNDRangeKernel)
