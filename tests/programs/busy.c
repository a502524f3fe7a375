/* Spends CPU time in known places. Each argument names one thing to do. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum { MS = 100 };

SPINNER(planted)
SPINNER(one_part)
SPINNER(three_parts)
SPINNER(in_thread)
SPINNER(in_child)
SPINNER(in_comparison)
SPINNER(in_handler)
SPINNER(at_bottom)

KEPT void middle(void) {
    planted(MS);
    NO_TAIL_CALL;
}

KEPT void outer(void) {
    middle();
    NO_TAIL_CALL;
}

KEPT void *helper(void *unused) {
    pthread_setname_np(pthread_self(), "helper");
    in_thread(MS);
    return unused;
}

KEPT void family(char *self) {
    pthread_t thread;
    pthread_create(&thread, NULL, helper, NULL);
    if (!fork()) in_child(MS), _exit(0);
    if (!fork()) execl(self, self, "planted", NULL), _exit(1);
    pthread_join(thread, NULL);
    while (wait(NULL) > 0) {}
}

KEPT int compare(const void *a, const void *b) {
    in_comparison(MS);
    return a < b;
}

KEPT void ask_the_time(void) {
    struct timespec now;
    for (long end = cpu_us() + 1000 * MS; cpu_us() < end;)
        for (int i = 0; i < 10000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT void handler(int number) {
    in_handler(MS);
    NO_TAIL_CALL;
}

KEPT void recurse(int depth) {
    volatile char room[512];
    room[0] = 0;
    depth ? recurse(depth - 1) : at_bottom(MS);
    room[1] = room[0];
}

/* The next library is likely to get the same addresses. */
KEPT void visit(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(long))dlsym(library, "run"))(MS);
    dlclose(library);
}

/* Counts its argument down, in a frame with a frame pointer. */
KEPT void generate(void) {
#ifdef __x86_64__
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#else
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400, 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif
    char path[32], *page = mmap(NULL, sizeof code, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    mprotect(page, sizeof code, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(page, page + sizeof code);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %zx generated code\n", (long)page, sizeof code);
    fclose(map);
    for (long end = cpu_us() + 1000 * MS; cpu_us() < end;) ((void (*)(long))page)(1000000);
}

int main(int count, char **words) {
    for (char **word = words + 1; *word; word++) {
        int pair[2] = {0};
        if (!strcmp(*word, "planted")) outer();
        else if (!strcmp(*word, "parts")) one_part(2 * MS), three_parts(6 * MS);
        else if (!strcmp(*word, "family")) family(words[0]);
        else if (!strcmp(*word, "sort")) qsort(pair, 2, sizeof *pair, compare);
        else if (!strcmp(*word, "time")) ask_the_time();
        else if (!strcmp(*word, "signal")) signal(SIGUSR1, handler), raise(SIGUSR1);
        else if (!strcmp(*word, "shallow")) recurse(10);
        else if (!strcmp(*word, "deep")) recurse(200);
        else if (!strcmp(*word, "generate")) generate();
        else if (!strcmp(*word, "pause")) puts("paused"), fflush(stdout), getchar();
        else visit(*word);
    }
    return 0;
}
