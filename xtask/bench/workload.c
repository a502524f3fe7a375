/* workload MODE COUNT: does one thing COUNT times, and prints the wall-clock nanoseconds that each took. */
#include "../../tests/programs/common.h"
#include <time.h>

enum { LAUNCHES_PER_FINISH = 1000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void read_cycle_counter(void) {
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#elif defined(__aarch64__)
    __asm__ volatile("isb; mrs x0, cntvct_el0" ::: "x0");
#else
    now();
#endif
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    const char *mode = argv[1];
    const long count = atol(argv[2]);
    struct gpu gpu = open_gpu(0);
    cl_kernel add = make_kernel(&gpu, "add");
    /* The first launch compiles the kernel. */
    launch(gpu.queue, gpu.increment, 1);
    CHECK(clFinish(gpu.queue));

    size_t upload_bytes = 0;
    sscanf(mode, "uploads:%zu", &upload_bytes);
    char *content = malloc(upload_bytes + 1);
    for (size_t i = 0; i < upload_bytes; i++) content[i] = i * 31 + (i >> 12);
    cl_mem copy = upload_bytes ? clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, upload_bytes, content, NULL) : NULL;

    const double start = now();
    if (!strcmp(mode, "floor")) {
        for (long i = 0; i < count; i++) read_cycle_counter(), read_cycle_counter();
    } else if (!strcmp(mode, "calls")) {
        for (int i = 0; i < count; i++) CHECK(clSetKernelArg(add, 1, sizeof i, &i));
    } else if (!strcmp(mode, "launches")) {
        for (long i = 0; i < count; i += LAUNCHES_PER_FINISH) {
            launch(gpu.queue, gpu.increment, LAUNCHES_PER_FINISH);
            CHECK(clFinish(gpu.queue));
        }
    } else if (!strcmp(mode, "steps")) {
        static int grid[BUFFER_BYTES / sizeof(int)];
        for (long i = 0; i < count; i++) {
            cl_mem buffer = clCreateBuffer(gpu.context, 0, sizeof grid, NULL, NULL);
            CHECK(clSetKernelArg(gpu.increment, 0, sizeof buffer, &buffer));
            CHECK(clEnqueueWriteBuffer(gpu.queue, buffer, CL_FALSE, 0, sizeof grid, grid, 0, NULL, NULL));
            launch(gpu.queue, gpu.increment, 1);
            CHECK(clEnqueueReadBuffer(gpu.queue, buffer, CL_TRUE, 0, sizeof grid, grid, 0, NULL, NULL));
            CHECK(clReleaseMemObject(buffer));
        }
    } else if (upload_bytes) {
        for (long i = 0; i < count; i++)
            CHECK(clEnqueueWriteBuffer(gpu.queue, copy, CL_TRUE, 0, upload_bytes, content, 0, NULL, NULL));
    } else {
        REQUIRE(!strcmp(mode, "backlog"));
        close_gate(&gpu);
        launch(gpu.queue, gpu.increment, count);
    }
    printf("%f\n", (now() - start) / count);
}
