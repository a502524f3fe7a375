/* kernels NAME WARM COUNT: launches a kernel WARM times and then COUNT times, and waits for each. It prints the median
   nanoseconds of the latter, on the device and on the wall clock. */
#include "../../tests/programs/common.h"
#include <time.h>

static const char *source = "__kernel void collatz(__global uint *steps) {\n"
                            "    uint n = get_global_id(0) + 1, count = 0;\n"
                            "    while (n != 1) {\n"
                            "        if (n & 1) n = 3 * n + 1;\n"
                            "        else n >>= 1;\n"
                            "        count++;\n"
                            "    }\n"
                            "    steps[get_global_id(0)] = count;\n"
                            "}\n"
                            "__kernel void one_line(__global float *a) {\n"
                            "    a[get_global_id(0)] = a[get_global_id(0)] * 0.5f + 1.0f;\n"
                            "}\n";

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static int compare(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double median(double *figures, int count) {
    qsort(figures, count, sizeof *figures, compare);
    return figures[count / 2];
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    const int warm = atoi(argv[2]), count = atoi(argv[3]);
    const size_t items = strcmp(argv[1], "collatz") ? 262144 : 65536, group = 64;
    struct gpu gpu = open_device(CL_QUEUE_PROFILING_ENABLE);
    gpu.program = built(from_source(gpu.context, source), NULL);
    REQUIRE(gpu.buffer = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, items * 4, calloc(items, 4), NULL));
    cl_kernel kernel = make_kernel(&gpu, argv[1]);

    double device[count], wall[count];
    for (int i = -warm; i < count; i++) {
        cl_event event;
        cl_ulong start, end;
        const double before = now();
        CHECK(clEnqueueNDRangeKernel(gpu.queue, kernel, 1, NULL, &items, &group, 0, NULL, &event));
        CHECK(clFinish(gpu.queue));
        const double after = now();
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        CHECK(clReleaseEvent(event));
        if (i >= 0) device[i] = end - start, wall[i] = after - before;
    }
    printf("%f %f\n", median(device, count), median(wall, count));
}
