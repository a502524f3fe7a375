/* Preloaded under qemu-user, which refuses a clone that sends no signal at exit. The recorder's helper is one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return next(number, number == SYS_clone && a == 0 ? SIGCHLD : a, b, c, d, e, f);
}
