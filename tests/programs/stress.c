/* stress crowd PROCESSES CALLS: each child makes its calls, and none ends before all have.
 * stress endless FILE: makes calls for ever, and keeps its pid and the number that have returned in that file. */
#include "common.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

static void call(cl_platform_id platform) {
    size_t size;
    CHECK(clGetPlatformInfo(platform, CL_PLATFORM_VERSION, 0, NULL, &size));
}

static void crowd(cl_platform_id platform, int processes, int calls) {
    int busy[2], status;
    REQUIRE(!pipe(busy));
    for (int child = 0; child < processes; child++) {
        if (fork()) continue;
        for (int i = 0; i < calls; i++) call(platform);
        close(busy[1]);
        _exit(read(busy[0], &status, 1));
    }
    close(busy[1]);
    while (processes--) REQUIRE(wait(&status) > 0 && status == 0);
}

static void endless(cl_platform_id platform, const char *path) {
    volatile unsigned long *shared = mmap(NULL, 16, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    REQUIRE(shared != MAP_FAILED);
    for (shared[0] = getpid();; shared[1]++) call(platform);
}

int main(int count, char **arguments) {
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    if (count == 4) crowd(platform, atoi(arguments[2]), atoi(arguments[3]));
    else endless(platform, arguments[2]);
}
