/* launches MODE: launches kernels in one of many ways. */
#include "twins.h"
#include <pthread.h>
#include <sys/resource.h>

static struct gpu gpu;

/* Launches 0, 2, 3 and 4 are of add, and 1 and 5 of mirror. */
static void kernels(void) {
    cl_kernel add = adder(&gpu, 1), all[2];
    CHECK(run(gpu.queue, add, 0, NULL, NULL));
    CHECK(clCreateKernelsInProgram(gpu.program, 2, all, NULL));
    char name[16];
    CHECK(clGetKernelInfo(all[0], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
    cl_kernel mirror = all[name[0] != 'm'];
    /* The kernels keep it. */
    CHECK(clReleaseProgram(gpu.program));
    CHECK(clSetKernelArg(mirror, 0, sizeof gpu.buffer, &gpu.buffer));
    CHECK(clSetKernelArg(mirror, 1, GROUP * sizeof(int), NULL));
    CHECK(run(gpu.queue, mirror, 0, NULL, NULL));
    CHECK(clRetainKernel(add));
    CHECK(clReleaseKernel(add));
    for (int n = 10; n <= 1000; n *= 10) {
        CHECK(clSetKernelArg(add, 1, sizeof n, &n));
        CHECK(run(gpu.queue, add, 0, NULL, NULL));
    }
    CHECK(run(gpu.queue, mirror, 0, NULL, NULL));
    CHECK(clReleaseKernel(add));
    show("kernels", &gpu);
}

/* Two launches of ITEMS, and one of a single work-item. */
static void arguments(void) {
    cl_kernel add = adder(&gpu, 1), clone = clCloneKernel(add, NULL);
    int *shared = clSVMAlloc(gpu.context, CL_MEM_READ_WRITE, ITEMS * sizeof(int), 0);
    REQUIRE(clone && shared);
    CHECK(clEnqueueSVMMemFill(gpu.queue, shared, &(int){7}, sizeof(int), ITEMS * sizeof(int), 0, NULL, NULL));
    CHECK(clSetKernelArgSVMPointer(add, 0, shared));
    CHECK(clSetKernelExecInfo(add, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof shared, &shared));
    CHECK(clSetKernelArg(add, 1, sizeof(int), &(int){20}));
    CHECK(run(gpu.queue, add, 0, NULL, NULL));
    CHECK(run(gpu.queue, clone, 0, NULL, NULL));
    CHECK(clEnqueueTask(gpu.queue, clone, 0, NULL, NULL));
    CHECK(clEnqueueSVMMap(gpu.queue, CL_TRUE, CL_MAP_READ, shared, ITEMS * sizeof(int), 0, NULL, NULL));
    printf("shared: %d\n", shared[ITEMS - 1]);
    show("clone", &gpu);
}

/* The first launch waits for the program, which waits for the second: any order that a tool added would hang. */
static void unordered(void) {
    cl_command_queue queue = clCreateCommandQueue(gpu.context, gpu.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_event gate = clCreateUserEvent(gpu.context, NULL), events[2];
    cl_kernel add = adder(&gpu, 1);
    cl_mem other = zeros(gpu.context, ITEMS);
    CHECK(run(queue, add, 1, &gate, &events[0]));
    CHECK(clSetKernelArg(add, 0, sizeof other, &other));
    CHECK(run(queue, add, 0, NULL, &events[1]));
    CHECK(clWaitForEvents(1, &events[1]));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    show("unordered", &gpu);
}

static void *launch_on_own_queue(void *sum) {
    struct gpu own = gpu;
    own.queue = clCreateCommandQueue(gpu.context, gpu.device, 0, NULL);
    own.buffer = zeros(gpu.context, ITEMS);
    cl_kernel add = adder(&own, *(int *)sum);
    for (int i = 0; i < 50; i++) CHECK(run(own.queue, add, 0, NULL, NULL));
    *(int *)sum = first_int(&own);
    return NULL;
}

static void threads(void) {
    pthread_t threads[4];
    int sums[4] = {1, 2, 3, 4};
    for (int i = 0; i < 4; i++) REQUIRE(!pthread_create(&threads[i], NULL, launch_on_own_queue, &sums[i]));
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL), printf("thread: %d\n", sums[i]);
}

/* PoCL 3.1's signatures. */
static void command_buffer(void) {
#define LOOK_UP(name) clGetExtensionFunctionAddressForPlatform(gpu.platform, name)
    void *(*create)(cl_uint, const cl_command_queue *, void *, void *) = LOOK_UP("clCreateCommandBufferKHR");
    cl_int (*record)(void *, void *, void *, cl_kernel, cl_uint, void *, size_t *, size_t *, cl_uint, void *, void *, void *) =
        LOOK_UP("clCommandNDRangeKernelKHR");
    cl_int (*finalize)(void *) = LOOK_UP("clFinalizeCommandBufferKHR");
    cl_int (*enqueue)(cl_uint, void *, void *, cl_uint, void *, void *) = LOOK_UP("clEnqueueCommandBufferKHR");
    cl_kernel add = adder(&gpu, 1);
    CHECK(run(gpu.queue, add, 0, NULL, NULL));
    void *commands = create(1, &gpu.queue, NULL, NULL);
    CHECK(record(commands, NULL, NULL, add, 1, NULL, &(size_t){ITEMS}, &(size_t){GROUP}, 0, NULL, NULL, NULL));
    CHECK(finalize(commands));
    CHECK(enqueue(0, NULL, commands, 0, NULL, NULL));
    CHECK(clFinish(gpu.queue));
    show("command buffer", &gpu);
}

/* It ends as soon as the device is done, and prints its peak memory in KiB. */
static void many(long count, size_t items, const char *ending) {
    gpu.buffer = zeros(gpu.context, items);
    cl_kernel add = adder(&gpu, 1);
    cl_event gate = strcmp(ending, "gate") ? NULL : close_gate(&gpu), last;
    while (count-- > 0)
        CHECK(clEnqueueNDRangeKernel(gpu.queue, add, 1, NULL, &items, &(size_t){GROUP}, 0, NULL, count ? NULL : &last));
    if (gate) CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(strcmp(ending, "event") ? clFinish(gpu.queue) : clWaitForEvents(1, &last));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

int main(int count, char **words) {
    gpu = open_bare();
    gpu.program = built(from_source(gpu.context, KERNELS), NULL);
    if (!strcmp(words[1], "kernels")) kernels();
    else if (!strcmp(words[1], "arguments")) arguments();
    else if (!strcmp(words[1], "unordered")) unordered();
    else if (!strcmp(words[1], "threads")) threads();
    else if (!strcmp(words[1], "command-buffer")) command_buffer();
    else many(atol(words[1]), atol(words[2]), words[3]);
}
