/* The client of the driver in driver/. It pushes jobs, and waits until they are done. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "driver/ioctls.h"

static const char usage[] =
    "usage: gpu-jobs [OPTION]...\n"
    "  --count N       how many jobs (10)\n"
    "  --ms MS         the length of each (5)\n"
    "  --ring RING     render or copy (render)\n"
    "  --gap MS        push a job every length + gap, not all at once\n"
    "  --duty PERCENT  push for ever, at the gap that fills this share of the time\n"
    "  --memory MIB    resident memory (0)\n"
    "  --delay MS      stay open for this long before the first job\n"
    "  --stay MS       and for this long after the last is done\n"
    "  --thread        push from a second thread, named submitter\n"
    "  --fdinfo        print the device's fdinfo when the jobs are done";

#define MS 1000000LL
#define SECOND (1000 * MS)

static int device;
static struct standin_job job = {.ring = RENDER, .length_ns = 5 * MS};
static long long count = 10, period_ns;
static double duty;

static long long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static void sleep_until(long long ns) {
    const struct timespec until = {ns / SECOND, ns % SECOND};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {}
}

static void *push_jobs(void *thread_name) {
    if (thread_name) prctl(PR_SET_NAME, thread_name);
    /* By the clock, so that one late job does not delay the rest. */
    const long long start = now_ns();
    for (long long i = 0; duty || i < count; i++) {
        if (period_ns) sleep_until(start + i * period_ns);
        if (ioctl(device, DRM_IOCTL_STANDIN_PUSH, &job)) err(1, "cannot push a job");
    }
    return NULL;
}

static void print_fdinfo(void) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", device);
    FILE *file = fopen(path, "r");
    if (!file) err(1, "%s", path);
    for (int byte; (byte = getc(file)) != EOF;) putchar(byte);
    fclose(file);
    fflush(stdout);
}

static double number(void) {
    char *end;
    const double value = strtod(optarg, &end);
    if (end == optarg || *end || !(value >= 0)) errx(2, "%s is no amount\n%s", optarg, usage);
    return value;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"count", 1, NULL, 'n'},  {"ms", 1, NULL, 'l'},     {"ring", 1, NULL, 'r'},  {"gap", 1, NULL, 'g'},
        {"duty", 1, NULL, 'p'},   {"memory", 1, NULL, 'm'}, {"delay", 1, NULL, 'd'}, {"stay", 1, NULL, 's'},
        {"thread", 0, NULL, 't'}, {"fdinfo", 0, NULL, 'f'}, {0},
    };
    long long gap_ns = -1, delay_ns = 0, stay_ns = 0;
    __u64 memory_bytes = 0;
    bool has_thread = false, has_fdinfo = false;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'n': count = number(); break;
        case 'l': job.length_ns = number() * MS + 0.5; break;
        case 'r': job.ring = !strcmp(optarg, "render") ? RENDER : !strcmp(optarg, "copy") ? COPY : RINGS; break;
        case 'g': gap_ns = number() * MS + 0.5; break;
        case 'p': duty = number(); break;
        case 'm': memory_bytes = number() * 1024 * 1024; break;
        case 'd': delay_ns = number() * MS; break;
        case 's': stay_ns = number() * MS; break;
        case 't': has_thread = true; break;
        case 'f': has_fdinfo = true; break;
        default: errx(2, "%s", usage);
        }
    }
    if (optind < argc || job.ring == RINGS || duty > 100) errx(2, "%s", usage);
    period_ns = duty ? job.length_ns * 100 / duty : gap_ns >= 0 ? job.length_ns + gap_ns : 0;

    if ((device = open("/dev/dri/renderD128", O_RDWR)) < 0) err(1, "/dev/dri/renderD128");
    if (ioctl(device, DRM_IOCTL_STANDIN_MEMORY, &memory_bytes)) err(1, "cannot set the memory");
    /* To push on time, whatever else runs. Only root gets the priority. */
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    prctl(PR_SET_TIMERSLACK, 1);
    sleep_until(now_ns() + delay_ns);
    pthread_t thread;
    if (!has_thread) {
        push_jobs(NULL);
    } else if (pthread_create(&thread, NULL, push_jobs, "submitter") || pthread_join(thread, NULL)) {
        errx(1, "cannot run a thread");
    }
    if (ioctl(device, DRM_IOCTL_STANDIN_WAIT)) err(1, "cannot wait");
    if (has_fdinfo) print_fdinfo();
    sleep_until(now_ns() + stay_ns);
}
