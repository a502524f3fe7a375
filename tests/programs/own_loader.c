/* Its own loader and driver, for systems that have neither. Four threads call clFlush 25,000 times each, and then one
 * clFinish takes 200 ms. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Places in the dispatch table. */
enum { FLUSH = 46, FINISH = 47, SLOTS, THREADS = 4 };
typedef int (*Function)(void *);
static const Function *layer;

static int flush(void *queue) { return 0; }
static int finish(void *queue) { return usleep(200000); }

static void *work(void *queue) {
    for (int count = 0; count < 25000; count++)
        if (layer[FLUSH](queue)) exit(1);
    return NULL;
}

int main(void) {
    static const Function driver[SLOTS] = {[FLUSH] = flush, [FINISH] = finish};
    void *library = dlopen(getenv("OPENCL_LAYERS"), RTLD_NOW);
    if (!library) return fprintf(stderr, "%s\n", dlerror()), 1;
    int (*init)(unsigned, const Function *, unsigned *, const Function **) = dlsym(library, "clInitLayer");
    unsigned slots;
    if (!init || init(SLOTS, driver, &slots, &layer)) return 1;

    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++) pthread_create(&threads[index], NULL, work, NULL);
    for (int index = 0; index < THREADS; index++) pthread_join(threads[index], NULL);
    return layer[FINISH](NULL);
}
