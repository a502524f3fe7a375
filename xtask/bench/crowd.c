/* crowd: 2,000 processes of 25 descriptors each, of which 20 wake ten times a second. For each line of input, one
 * that has slept all along opens /dev/dri/renderD128, and its pid is printed. They end with the input. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PROCESSES = 2000, DESCRIPTORS = 25, RESTLESS = 20 };

static void open_gpu(int signal) { open("/dev/dri/renderD128", O_RDONLY); }

int main(void) {
    static pid_t children[PROCESSES];
    signal(SIGUSR1, open_gpu);
    for (int i = 3; i < DESCRIPTORS; i++) open("/dev/null", O_RDONLY);
    for (int i = 0; i < PROCESSES; i++) {
        if ((children[i] = fork()) < 0) return perror("fork"), 1;
        if (children[i]) continue;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;) i < RESTLESS ? usleep(100000) : pause();
    }
    setlinebuf(stdout);
    puts("ready");
    for (int i = RESTLESS; i < PROCESSES && getchar() != EOF; i++) {
        kill(children[i], SIGUSR1);
        printf("%d\n", children[i]);
    }
}
