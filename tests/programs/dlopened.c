/* Finds OpenCL at run time, as hashcat and Blender do, and writes a buffer 7 times. */
#include "common.h"
#include <dlfcn.h>

#define CALL(function, ...) ((__typeof__(&function))dlsym(loader, #function))(__VA_ARGS__)

int main(void) {
    REQUIRE(!dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD));
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    REQUIRE(loader);
    cl_platform_id platform;
    cl_device_id device;
    CHECK(CALL(clGetPlatformIDs, 1, &platform, NULL));
    CHECK(CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = CALL(clCreateContext, NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = CALL(clCreateCommandQueue, context, device, 0, NULL);
    char data[1000] = {0};
    cl_mem buffer = CALL(clCreateBuffer, context, 0, sizeof data, NULL, NULL);
    for (int i = 0; i < 7; i++) CHECK(CALL(clEnqueueWriteBuffer, queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
    REQUIRE(!dlclose(loader));
}
