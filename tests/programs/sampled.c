/* In a process and in its child, one thread computes before its first call, and another after its last. */
#include "common.h"

#include <pthread.h>
#include <sys/wait.h>

#include "spin.h"

SPINNER(compute)

static void *call_first(void *unused) {
    cl_uint platforms;
    CHECK(clGetPlatformIDs(0, NULL, &platforms));
    compute(100);
    return unused;
}

int main(void) {
    pthread_t thread;
    pid_t child = fork();
    if (!child) compute(100);
    REQUIRE(!pthread_create(&thread, NULL, call_first, NULL));
    pthread_join(thread, NULL);
    compute(100);
    call_first(NULL);
    if (child) wait(NULL);
    return 0;
}
