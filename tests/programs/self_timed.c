/* Prints the device's own figure for each of 50 launches, in nanoseconds. With an argument it asks for no profiling. */
#include "common.h"

int main(int argc, char **argv) {
    struct gpu gpu = open_gpu(argc > 1 ? 0 : CL_QUEUE_PROFILING_ENABLE);
    for (size_t items = 20; items <= 1000; items += 20) {
        cl_event event;
        cl_ulong start, end;
        CHECK(clEnqueueNDRangeKernel(gpu.queue, gpu.increment, 1, NULL, &items, (size_t[]){1}, 0, NULL, &event));
        CHECK(clWaitForEvents(1, &event));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        printf("%lu\n", end - start);
    }
}
