/* Does what each line of its input says and then answers, so that a test decides when things happen. */
#include "common.h"
#include <signal.h>
#include <sys/resource.h>

static volatile sig_atomic_t signals;

static void count_signal(int number) { signals++; }

static void die_in_callback(cl_program program, void *number) { raise(*(int *)number); }

int main(void) {
    struct gpu gpu = open_gpu(0);
    cl_kernel add = make_kernel(&gpu, "add");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setlinebuf(stdout);
    printf("%d\n", getpid());
    char order[16];
    int count;
    while (scanf("%15s %d", order, &count) == 2) {
        int answer = 0;
        if (!strcmp(order, "launch")) {
            launch(gpu.queue, gpu.increment, count);
            answer = first_int(&gpu);
        } else if (!strcmp(order, "call")) {
            /* Values that do not compress. */
            for (; answer < count; answer++) CHECK(clSetKernelArg(add, 1, sizeof(int), &(int){rand()}));
        } else if (!strcmp(order, "catch")) {
            sigaction(count, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART}, NULL);
        } else if (!strcmp(order, "descriptors")) {
            answer = setrlimit(RLIMIT_NOFILE, &(struct rlimit){count, count});
        } else if (!strcmp(order, "signals")) {
            answer = signals;
        } else if (!strcmp(order, "die")) {
            const char *source = "";
            signal(count, SIG_DFL);
            clBuildProgram(clCreateProgramWithSource(gpu.context, 1, &source, NULL, NULL), 0, NULL, NULL, die_in_callback, &count);
        } else {
            REQUIRE(!strcmp(order, "exit"));
            return count;
        }
        printf("%d\n", answer);
    }
}
