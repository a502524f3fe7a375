/* Usage: wasteful KIND faulty|repaired [ROUNDS]. Has the fault that KIND names, or its repair.
   Prints when each round of the loop began and ended, and the nanoseconds that it took. With ROUNDS it is timed with care. */
#include "common.h"

#include <sched.h>
#include <time.h>

#define NO_EVENTS 0, NULL, NULL

/* A round of the faults in transfers is short, so that on a busy machine some run without losing the processor. */
enum { LARGE = 16 << 20, MOVED = 4 << 20, PIECES = 256, JUNK = 64 << 20 };

static const char *SOURCE = "__kernel void churn(__global uint *a, uint n) {\n"
                            "    uint x = a[0];\n"
                            "    while (n--) x = x * x + 12345 + (x >> 7);\n"
                            "    a[0] = x + 1;\n"
                            "}\n";
/* Turns that take a few milliseconds. */
enum { LONG = 1500000 };

static struct gpu gpu;
static cl_kernel churn;
static char *host;
static cl_mem large;
static int is_faulty;
static volatile char *junk;
static long long untimed;

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Waking the driver's thread costs several times as much on another core, so a run that is timed keeps to one. */
static void stay_on_this_core(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    REQUIRE(!sched_setaffinity(0, sizeof cores, &cores));
}

static cl_kernel build(void) {
    cl_program program = clCreateProgramWithSource(gpu.context, 1, &SOURCE, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "churn", NULL);
    REQUIRE(kernel);
    return kernel;
}

static void compute(cl_mem buffer, cl_uint turns) {
    CHECK(clSetKernelArg(churn, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(churn, 1, sizeof turns, &turns));
    launch(gpu.queue, churn, 1);
}

/* A copy is several times as fast within the cache, which it may have left while it was being hashed. So a run that is
   timed empties the cache first, off the clock. */
static void cool_down(void) {
    if (!junk) return;
    CHECK(clFinish(gpu.queue));
    long long start = now();
    for (size_t at = 0; at < JUNK; at += 64) junk[at]++;
    untimed += now() - start;
}

static void duplicate_transfer(void) {
    for (int step = 0; step < 4; step++) {
        cool_down();
        if (is_faulty || step == 0) CHECK(clEnqueueWriteBuffer(gpu.queue, large, CL_TRUE, 0, MOVED, host, NO_EVENTS));
        compute(gpu.buffer, LONG / 30);
    }
}

static void round_trip(void) {
    for (int step = 0; step < 3; step++) {
        cool_down();
        if (is_faulty || step == 0) CHECK(clEnqueueWriteBuffer(gpu.queue, large, CL_TRUE, 0, MOVED, host, NO_EVENTS));
        compute(large, LONG / 30);
        cool_down();
        if (is_faulty || step == 2) CHECK(clEnqueueReadBuffer(gpu.queue, large, CL_TRUE, 0, MOVED, host, NO_EVENTS));
    }
}

static void small_transfers(void) {
    const size_t all = PIECES * 256, piece = is_faulty ? 256 : all;
    for (size_t at = 0; at < all; at += piece)
        CHECK(clEnqueueWriteBuffer(gpu.queue, large, CL_TRUE, at, piece, host + at, NO_EVENTS));
    compute(large, 1);
}

static void repeated_allocation(void) {
    cl_mem table = NULL;
    for (int step = 0; step < 12; step++) {
        if (!table) REQUIRE(table = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, LARGE, host, NULL));
        compute(table, LONG / 10);
        if (!is_faulty) continue;
        CHECK(clFinish(gpu.queue));
        CHECK(clReleaseMemObject(table));
        table = NULL;
    }
}

/* The gate keeps a slow host from starving the repaired loop. */
static void blocking_sync(void) {
    cl_event gate = is_faulty ? NULL : close_gate(&gpu);
    for (int step = 0; step < 1000; step++) {
        compute(gpu.buffer, LONG / 150);
        if (is_faulty) CHECK(clFinish(gpu.queue));
    }
    if (gate) CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
}

/* Like an interpreter, the host takes longer over a launch than the device does. */
static void launch_bound(void) {
    const int launches = is_faulty ? 1000 : 4;
    for (int step = 0; step < launches; step++) {
        for (long long start = now(); now() < start + 50000;) {}
        compute(gpu.buffer, LONG / launches);
    }
}

static void compile_in_loop(void) {
    for (int step = 0; step < 5; step++) {
        if (is_faulty) churn = build();
        compute(gpu.buffer, LONG);
        CHECK(clFinish(gpu.queue));
    }
}

static __attribute__((noinline)) void prepare_input(void) {
    for (long long start = now(); now() < start + 25000000;)
        for (volatile int turn = 0; turn < 100000; turn++) {}
}

/* The repair queues the steps before the host work, which does not need them. */
static void idle_gap(void) {
    for (int step = 0; step < 6; step++) {
        compute(gpu.buffer, 2 * LONG);
        if (!is_faulty) continue;
        CHECK(clFinish(gpu.queue));
        prepare_input();
    }
    for (int step = 0; step < 6 && !is_faulty; step++) prepare_input();
}

/* The repair sends the next part on a second queue. */
static void no_overlap(void) {
    cl_command_queue copies = is_faulty ? gpu.queue : clCreateCommandQueue(gpu.context, gpu.device, 0, NULL);
    cl_mem parts[] = {large, clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, LARGE, host, NULL)};
    cl_event gate = close_gate(&gpu), used[] = {gate, gate}, sent;
    for (int step = 0; step < 16; step++) {
        CHECK(clEnqueueWriteBuffer(copies, parts[step % 2], CL_FALSE, 0, LARGE, host, 1, &used[step % 2], &sent));
        CHECK(clEnqueueBarrierWithWaitList(gpu.queue, 1, &sent, NULL));
        compute(parts[step % 2], LONG * 2 / 3);
        CHECK(clEnqueueMarkerWithWaitList(gpu.queue, 0, NULL, &used[step % 2]));
    }
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
}

int main(int count, char **words) {
#define CASE(name) {#name, name}
    const struct {
        const char *kind;
        void (*run)(void);
    } cases[] = {
        CASE(duplicate_transfer), CASE(round_trip), CASE(small_transfers), CASE(repeated_allocation), CASE(blocking_sync),
        CASE(launch_bound), CASE(compile_in_loop), CASE(idle_gap), CASE(no_overlap),
    };
    REQUIRE(count >= 3 && (host = malloc(LARGE)));
    if (count > 3) {
        stay_on_this_core();
        REQUIRE(junk = calloc(JUNK, 1));
    }
    is_faulty = !strcmp(words[2], "faulty");
    memset(host, 1, LARGE);
    gpu = open_gpu(0);
    REQUIRE(large = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, LARGE, host, NULL));
    churn = build();
    compute(large, 1);
    CHECK(clFinish(gpu.queue));
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        if (strcmp(words[1], cases[index].kind)) continue;
        for (int rounds = count > 3 ? atoi(words[3]) : 1; rounds > 0; rounds--) {
            long long start = now();
            cases[index].run();
            CHECK(clFinish(gpu.queue));
            long long end = now();
            printf("%lld %lld %lld\n", start, end, end - start - untimed);
            untimed = 0;
        }
        return 0;
    }
    return 1;
}
