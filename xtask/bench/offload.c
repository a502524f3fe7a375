/* offload MODE COUNT: does one thing COUNT times, and prints the wall-clock nanoseconds that each took.
   Built with OpenMP it uses the real runtime, and otherwise a stand-in that does nothing but call the tool. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double data[8];

#ifdef _OPENMP
static void prepare(void) {
#pragma omp target enter data map(alloc : data)
}

static void run(const char *mode, long count) {
    (void)mode;
    while (count-- > 0) {
#pragma omp target update to(data)
    }
}
#else
#include "../../tests/programs/openmp/stand_in.h"
#include <nvtx3/nvToolsExt.h>

static void ignore(void) {}

static void prepare(void) {
    nvtxInitialize(NULL);
    if (start_tool()) return;
    for (size_t i = 0; i < sizeof callbacks / sizeof *callbacks; i++) callbacks[i] = ignore;
}

__attribute__((noinline)) static void run(const char *mode, long count) {
    static const char *names[] = {"step", "exchange halos", "solve", "assemble the right-hand side"};
    const void *code = __builtin_return_address(0);
    for (long i = count * !strcmp(mode, "ranges"); i > 0; i--) nvtxRangePushA(names[i % 4]), nvtxRangePop();
    for (long i = count * !strcmp(mode, "parallel"); i > 0; i--) {
        CALLBACK(parallel_begin, &task, NULL, &region, 2, ompt_parallel_invoker_runtime, code);
        CALLBACK(parallel_end, &region, &task, ompt_parallel_invoker_runtime, code);
    }
    for (long i = count * !strcmp(mode, "kernels"); i > 0; i--) {
        TARGET(ompt_target, ompt_scope_begin, code);
        SUBMIT(ompt_scope_begin), SUBMIT(ompt_scope_end);
        TARGET(ompt_target, ompt_scope_end, code);
    }
    for (long i = count * !strcmp(mode, "copies"); i > 0; i--) {
        TARGET(ompt_target_update, ompt_scope_begin, code);
        DATA(ompt_scope_begin, ompt_target_data_transfer_to_device, data, HOST, data + 4, DEVICE, 32, code);
        DATA(ompt_scope_end, ompt_target_data_transfer_to_device, data, HOST, data + 4, DEVICE, 32, code);
        TARGET(ompt_target_update, ompt_scope_end, code);
    }
}
#endif

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const long count = atol(argv[2]);
    prepare();
    const double start = now();
    run(argv[1], count);
    printf("%f\n", (now() - start) / count);
}
