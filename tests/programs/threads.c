/* threads COUNT AT_ONCE LAUNCHES: each thread launches that often on a kernel of its own, and waits. */
#include "common.h"
#include <pthread.h>

static struct gpu gpu;
static long launches;

static void *work(void *unused) {
    cl_kernel kernel = make_kernel(&gpu, "increment");
    launch(gpu.queue, kernel, launches);
    CHECK(clFinish(gpu.queue));
    CHECK(clReleaseKernel(kernel));
    return unused;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    const int count = atoi(argv[1]), at_once = atoi(argv[2]);
    launches = atol(argv[3]);
    gpu = open_gpu(0);
    pthread_t threads[at_once];
    for (int started = 0; started < count; started += at_once) {
        for (int i = 0; i < at_once; i++) REQUIRE(!pthread_create(&threads[i], NULL, work, NULL));
        for (int i = 0; i < at_once; i++) REQUIRE(!pthread_join(threads[i], NULL));
    }
    printf("%d\n", first_int(&gpu));
}
