/* faults PAGES THREADS MS: each thread touches that many new pages, then runs for that much CPU time. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static long pages, ms;

static void *work(void *unused) {
    long size = sysconf(_SC_PAGESIZE);
    volatile char *memory = mmap(NULL, (pages + 1) * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, (pages + 1) * size, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++) memory[page * size] = 1;
    struct timespec used;
    do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < ms);
    return unused;
}

int main(int count, char **words) {
    pthread_t threads[16];
    if (count != 4 || atoi(words[2]) > 16) return 2;
    pages = atol(words[1]), ms = atol(words[3]);
    for (int index = 0; index < atoi(words[2]); index++) pthread_create(&threads[index], NULL, work, NULL);
    for (int index = 0; index < atoi(words[2]); index++) pthread_join(threads[index], NULL);
    return 0;
}
