/* Functions that use a given amount of their thread's CPU time, whatever else the machine does. */
#pragma once
#include <time.h>

/* It stays a function of its own, and a call of it is never a jump. */
#define KEPT __attribute__((noinline))
#define NO_TAIL_CALL __asm__ volatile("")

static inline long cpu_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void churn(void) {
    for (long i = 0; i < 1000000; i++) __asm__ volatile("" : "+r"(i)); /* the hot line */
}

#define SPINNER(name) \
    KEPT void name(long ms) { \
        for (long end = cpu_us() + 1000 * ms; cpu_us() < end;) churn(); \
    }
