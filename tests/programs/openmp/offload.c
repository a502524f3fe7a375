/* Offloads in the way that its argument names. The tests find lines by the words in their comments. */
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { N = 1 << 19, SMALL = 1000, STEPS = 20 };
static double a[N], b[SMALL], c[SMALL];

__attribute__((noinline)) static void scale(void) {
#pragma omp target teams distribute parallel for num_teams(1) map(to : b) map(from : c) /* SCALE */
    for (int i = 0; i < SMALL; i++) c[i] = 2 * b[i];
}

static int mixed(void) {
    for (int step = 0; step < 3; step++) b[1] = step, scale();
#pragma omp target data map(tofrom : a[0 : 5000]) device(1) /* DATA */
    {
#pragma omp target update to(a[0 : 100]) device(1) /* UPDATE */
#pragma omp target device(1) map(a[0 : 5000]) /* SET */
        a[0] = 7;
    }
    void *memory = omp_target_alloc(640, 0); /* ALLOC */
    omp_target_memcpy(memory, a, 320, 0, 0, 0, omp_get_initial_device());
    omp_target_free(memory, 0);
    return c[1] == 4 && a[0] == 7;
}

static int later(void) {
    for (int step = 0; step < 4; step++) {
#pragma omp target nowait map(b) depend(inout : b[0]) /* NOWAIT */
        b[0] += 1;
    }
#pragma omp taskwait
    return b[0] == 4;
}

static int on_host(void) {
    for (int step = 0; step < 5; step++) {
#pragma omp parallel num_threads(2) /* PARALLEL */
        usleep(2000);
    }
    return 1;
}

static double input[N];

__attribute__((noinline)) static void relax(void) {
    for (int step = 0; step < STEPS; step++) {
#pragma omp target map(to : input) map(tofrom : a) /* RELAX */
        for (int i = 0; i < N; i += 8) a[i] += input[i];
    }
}

static int loop(int is_resident) {
    for (int i = 0; i < N; i++) input[i] = i;
#pragma omp target data map(to : input) map(tofrom : a) if (is_resident)
    relax();
    return a[8] == 8 * STEPS;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "mixed")) return !mixed();
    if (!strcmp(mode, "nowait")) return !later();
    if (!strcmp(mode, "parallel")) return !on_host();
    if (!strcmp(mode, "wasteful") || !strcmp(mode, "resident")) return !loop(mode[0] == 'r');
    if (!strcmp(mode, "open")) puts(dlopen("libomp.so", RTLD_LAZY) ? "found" : "not found");
}
