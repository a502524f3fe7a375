/* Overwrites the records that the probe has written, as a wild pointer might, and then goes on. */
#include "common.h"
#include <signal.h>

int main(void) {
    struct gpu gpu = open_gpu(0);
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < 100000; i++) CHECK(clFlush(gpu.queue));
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512], *start, *end;
    while (fgets(line, sizeof line, maps)) {
        if (strstr(line, "gpuscope-ring") && sscanf(line, "%p-%p", (void **)&start, (void **)&end) == 2 && end - start > 2 << 20)
            memset(start + (1 << 20), 0, 20000);
    }
    kill(getppid(), SIGCONT);
    launch(gpu.queue, gpu.increment, 3);
    printf("%d\n", first_int(&gpu));
}
