/* family MODE: launches 10 times, then forks, execs or closes every descriptor, and launches some more. */
#include "common.h"
#include <sys/wait.h>

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    const char *mode = argv[1];
    struct gpu gpu = open_gpu(0);
    launch(gpu.queue, gpu.increment, 10);
    CHECK(clFinish(gpu.queue));
    if (!strcmp(mode, "fork")) {
        /* The first child makes no call. The others use the parent's queue and kernel. */
        for (int child = 0; child <= 3; child++) {
            if (fork() == 0) {
                launch(gpu.queue, gpu.increment, child * 100);
                if (child) CHECK(clFinish(gpu.queue));
                exit(child);
            }
        }
        while (wait(NULL) > 0) {}
    } else if (!strcmp(mode, "exec")) {
        execl(argv[0], argv[0], "plain", NULL);
        REQUIRE(!"exec");
    } else if (!strcmp(mode, "close")) {
        for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
    }
    launch(gpu.queue, gpu.increment, 5);
    printf("%d\n", first_int(&gpu));
    return 0;
}
