// For a machine without Python: runs a case with the kernel in a PTX file, and prints how many kernels ran.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 64, NODES = 5, ROUNDS = 100 };
static void *driver;

// Every argument of these functions is an integer or a pointer, so one signature serves them all.
static void call(const char *name, const intptr_t *a) {
    int (*function)(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t,
                    intptr_t) = dlsym(driver, name);
    int status = function ? function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]) : -1;
    if (status) exit(fprintf(stderr, "%s gives error %d\n", name, status) > 0);
}

#define CALL(name, ...) call(#name, (intptr_t[11]){__VA_ARGS__})
#define AT(variable) ((intptr_t)&(variable))

int main(int count, char **arguments) {
    static char text[4096];
    FILE *file = count == 3 ? fopen(arguments[2], "r") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file)) return 2;
    if (!(driver = dlopen("libcuda.so.1", RTLD_NOW))) return fputs("there is no libcuda.so.1\n", stderr) >= 0;

    intptr_t context, module, kernel, counter, streams[2], graph, ready, parameters[] = {AT(counter)};
    unsigned total = 0;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, AT(context), 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, AT(module), AT(text));
    CALL(cuModuleGetFunction, AT(kernel), module, (intptr_t)"_Z5countPj");
    CALL(cuMemAlloc_v2, AT(counter), sizeof total);
    CALL(cuMemcpyHtoD_v2, counter, AT(total), sizeof total);
    for (int i = 0; i < 2; i++) CALL(cuStreamCreate, AT(streams[i]), 0);

    int is_graph = !strcmp(arguments[1], "graphs"), lanes = strcmp(arguments[1], "streams") ? 1 : 2;
    if (is_graph) CALL(cuStreamBeginCapture_v2, streams[0], 0);
    for (int i = 0; i < (is_graph ? NODES : ROUNDS); i++)
        CALL(cuLaunchKernel, kernel, 1, 1, 1, THREADS, 1, 1, 0, streams[i % lanes], AT(parameters), 0);
    if (is_graph) {
        CALL(cuStreamEndCapture, streams[0], AT(graph));
        CALL(cuGraphInstantiateWithFlags, AT(ready), graph, 0);
        for (int i = 0; i < ROUNDS; i++) CALL(cuGraphLaunch, ready, streams[0]);
    }
    CALL(cuCtxSynchronize, 0);
    CALL(cuMemcpyDtoH_v2, AT(total), counter, sizeof total);
    return printf("%u\n", total / THREADS) < 0;
}
