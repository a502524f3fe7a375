/* ordering MODE: work whose order or end is out of the ordinary. */
#include "common.h"

static const size_t one = 1;

/* `twice` is enqueued first and made to run last. */
static void out_of_order(void) {
    struct gpu gpu = open_gpu(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = clCreateUserEvent(gpu.context, NULL), chain;
    CHECK(clEnqueueNDRangeKernel(gpu.queue, make_kernel(&gpu, "twice"), 1, NULL, &one, NULL, 1, &gate, NULL));
    CHECK(clEnqueueNDRangeKernel(gpu.queue, gpu.increment, 1, NULL, &one, NULL, 0, NULL, &chain));
    /* One variable is both the wait list and the new event. */
    for (int i = 1; i < 20; i++) CHECK(clEnqueueNDRangeKernel(gpu.queue, gpu.increment, 1, NULL, &one, NULL, 1, &chain, &chain));
    CHECK(clWaitForEvents(1, &chain));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(gpu.queue));
    printf("%d\n", first_int(&gpu));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    const char *mode = argv[1];
    if (!strcmp(mode, "out-of-order")) return out_of_order(), 0;
    struct gpu gpu = open_gpu(0);
    if (!strcmp(mode, "user-event")) {
        cl_event gate = close_gate(&gpu);
        launch(gpu.queue, gpu.increment, 30);
        usleep(20000);
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        printf("%d\n", first_int(&gpu));
    } else if (!strcmp(mode, "cancelled")) {
        cl_event gate = clCreateUserEvent(gpu.context, NULL);
        CHECK(clEnqueueNDRangeKernel(gpu.queue, gpu.increment, 1, NULL, &one, NULL, 1, &gate, NULL));
        launch(gpu.queue, gpu.increment, 3);
        printf("%d ", clSetUserEventStatus(gate, -5));
        printf("%d ", clFinish(gpu.queue));
        printf("%d\n", first_int(&gpu));
    } else if (!strcmp(mode, "backlog")) {
        close_gate(&gpu);
        launch(gpu.queue, gpu.increment, 250010);
    } else {
        REQUIRE(!strcmp(mode, "no-finish"));
        launch(gpu.queue, gpu.increment, 30);
        printf("%d\n", first_int(&gpu));
        close_gate(&gpu);
        launch(gpu.queue, gpu.increment, 4);
    }
}
