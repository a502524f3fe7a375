/* Runs a command buffer 3 times, through functions that bypass the loader. */
#include "common.h"

/* Newer headers keep this provisional extension behind a switch, and have changed its signatures. */
typedef void *(*create_fn)(cl_uint, const cl_command_queue *, const void *, cl_int *);
typedef cl_int (*finalize_fn)(void *);
typedef cl_int (*enqueue_fn)(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);

int main(void) {
    struct gpu gpu = open_gpu(0);
    create_fn create = clGetExtensionFunctionAddressForPlatform(gpu.platform, "clCreateCommandBufferKHR");
    finalize_fn finalize = clGetExtensionFunctionAddressForPlatform(gpu.platform, "clFinalizeCommandBufferKHR");
    enqueue_fn enqueue = clGetExtensionFunctionAddressForPlatform(gpu.platform, "clEnqueueCommandBufferKHR");
    REQUIRE(create && finalize && enqueue);
    REQUIRE(!clGetExtensionFunctionAddressForPlatform(gpu.platform, "clNoSuchFunction"));
    void *commands = create(1, &gpu.queue, NULL, NULL);
    CHECK(finalize(commands));
    for (int i = 0; i < 3; i++) {
        CHECK(enqueue(0, NULL, commands, 0, NULL, NULL));
        CHECK(clFinish(gpu.queue));
        /* The driver marks the buffer as free again a little after the queue is. */
        usleep(50000);
    }
}
