/* Stands in for libEGL.so.1, and passes all on to it but what FAULT names. crash, abort and exit do that in glHint, on a
 * thread that takes no signals. uptime makes each timestamp a day later than the one before. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static void *find(const char *name) {
    void *(*lookup)(const char *) = dlsym(dlopen("libEGL.so", RTLD_NOW), "eglGetProcAddress");
    return lookup(name);
}

static int is(const char *fault) { return !strcmp(getenv("FAULT"), fault); }

static void *fail(void *nowhere) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (is("abort")) abort();
    if (is("exit")) exit(0);
    *(volatile int *)nowhere = 1;
    return NULL;
}

static void hint(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, fail, NULL);
    pthread_join(thread, NULL);
}

static void (*get_result)(unsigned, unsigned, uint64_t *);

static void get_late_result(unsigned query, unsigned name, uint64_t *result) {
    static uint64_t days;
    get_result(query, name, result);
    if (*result > 1000000) *result += ++days * 86400000000000;
}

void *eglGetProcAddress(const char *name) {
    if (!strcmp(name, "glHint")) return hint;
    if (strcmp(name, "glGetQueryObjectui64v") || !is("uptime")) return find(name);
    get_result = find(name);
    return get_late_result;
}
