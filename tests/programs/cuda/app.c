// CUDA programs with known counts, chosen by the first argument. device.h says what the stand-in's kernels do.
#include <assert.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) assert(!(call))
#define SAXPY "_Z5saxpyIfLi4EEvPT_S1_"

enum { BYTES = 1 << 16, BIG = 4 << 20 };
static char pageable[BIG];
static void *device, *pinned;

cudaError_t cudaLaunchKernel_ptsz(const void *, dim3, dim3, void **, size_t, cudaStream_t);

static cudaError_t launch(const char *name, unsigned microseconds, cudaStream_t stream) {
    return cudaLaunchKernel(name, (dim3){microseconds, 1, 1}, (dim3){32, 1, 1}, (void *[]){&device}, 0, stream);
}

static cudaStream_t new_stream(void) {
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    return stream;
}

static void plain(void) {
    OK(cudaMemcpy(device, pageable, BYTES, cudaMemcpyHostToDevice));
    OK(cudaMemsetAsync(device, 0, 512, NULL));
    errno = EDOM;
    for (int i = 0; i < 50; i++)
        OK((i % 2 ? cudaLaunchKernel : cudaLaunchKernel_ptsz)(SAXPY, (dim3){5, 2, 3}, (dim3){8, 4, 2},
                                                              (void *[]){&device}, 100, NULL));
    assert(errno == EDOM);
    OK(cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDeviceToHost, NULL));
    OK(cudaDeviceSynchronize());
    printf("%u\n", *(unsigned *)pinned);
}

static void streams(void) {
    cudaStream_t streams[] = {new_stream(), new_stream()};
    cudaLaunchConfig_t runtime = {{200000, 1, 1}, {64, 1, 1}, 8, streams[0]};
    CUlaunchConfig driver = {200000, 1, 1, 128, 1, 1, 24, streams[1]};
    OK(cudaLaunchKernelExC(&runtime, "plain_c", (void *[]){&device}));
    OK(cuLaunchKernelEx(&driver, (CUfunction) "_Z29ncclDevKernel_AllReduce_Sum_fPv", (void *[]){&device}, NULL));
    OK(launch("longer", 1000000, streams[0]));
    assert(cudaStreamQuery(streams[0]) == cudaErrorNotReady);
    for (int i = 0; i < 2; i++) OK(cudaStreamSynchronize(streams[i]));
}

static void graphs(void) {
    cudaStream_t stream = new_stream();
    CUgraph graph;
    CUgraphExec ready;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cudaMemcpyAsync(device, pinned, 256, cudaMemcpyHostToDevice, stream));
    OK(cudaMemsetAsync(device, 0, 4, stream));
    for (int i = 0; i < 3; i++) OK(launch("node", 10, stream));
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiateWithFlags(&ready, graph, 0));
    for (int i = 0; i < 7; i++) OK(cuGraphLaunch(ready, stream));
    OK(cudaStreamSynchronize(stream));
}

static void memories(void) {
    void *other, *managed;
    OK(cudaSetDevice(1));
    OK(cudaMalloc(&other, 1000));
    OK(cudaMemcpyPeer(other, 1, device, 0, 1000));
    OK(cudaMemcpy(other, (char *)other + 500, 500, cudaMemcpyDeviceToDevice));
    OK(cudaMallocManaged(&managed, 4096, cudaMemAttachGlobal));
    OK(cudaLaunchKernel("touch", (dim3){5, 1, 1}, (dim3){1, 1, 1}, (void *[]){&managed}, 0, NULL));
    OK(cudaDeviceSynchronize());
    OK(cudaFree(managed) || cudaFree(NULL));
}

// The first two release their handles at once, as NVIDIA's samples do. The third has it again later, as NCCL does.
static void mappings(void) {
    CUmemAllocationProp place = {.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 1}};
    CUmemGenericAllocationHandle handle;
    for (int i = 1; i <= 3; i++) {
        OK(cuMemCreate(&handle, BIG, &place, 0) || cuMemMap(i * BIG, BIG, 0, handle, 0));
        if (i < 3) OK(cuMemRelease(handle));
    }
    OK(cuMemUnmap(BIG, 2 * BIG));
    OK(cuMemRetainAllocationHandle(&handle, (void *)(3ul * BIG)) || cuMemRelease(handle));
    OK(cuMemUnmap(3 * BIG, BIG) || cuMemRelease(handle));
}

static void mistakes(void) {
    void *none;
    assert(cudaMalloc(&none, 1ull << 40) == cudaErrorMemoryAllocation &&
           cudaGetLastError() == cudaErrorMemoryAllocation);
    assert(cudaLaunchKernel("wide", (dim3){1, 1, 1}, (dim3){2048, 1, 1}, NULL, 0, NULL) == cudaErrorInvalidValue);
    assert(cudaMemcpy(NULL, (void *)8, 100, cudaMemcpyDefault) == cudaErrorInvalidValue);
    assert(cuMemFree(8) == CUDA_ERROR_INVALID_VALUE);
    assert(cudaSetDevice(-3) == cudaErrorInvalidDevice);
}

// Every copy but the last three has the same bytes.
static void contents(void) {
    cudaStream_t stream = new_stream(), other = new_stream();
    CUevent event;
    OK(cuEventCreate(&event, 0));
    memset(pageable, 7, BYTES);
    OK(cudaMemcpy(device, pageable, BYTES, cudaMemcpyHostToDevice));
    OK(cudaMemcpy(device, pageable, BYTES, cudaMemcpyDefault));
    OK(cuMemcpyDtoH(pageable + BYTES, (CUdeviceptr)device, BYTES));
    for (int way = 0; way < 3; way++) {
        memset(pinned, 0, BYTES);
        OK(cudaMemcpyAsync(pinned, device, BYTES, way ? cudaMemcpyDeviceToHost : cudaMemcpyDefault, stream));
        OK(cuEventRecord(event, stream) || cudaStreamSynchronize(other));
        // Long enough for the copy's record to come first.
        if (way == 0) usleep(300000);
        OK(way == 0   ? (int)cudaStreamSynchronize(stream)
           : way == 1 ? (int)cuEventSynchronize(event)
                      : (int)cudaDeviceSynchronize());
    }
    OK(cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost, stream));
    OK(cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyHostToDevice, stream));
    pageable[5]++;
    OK(cuMemcpyHtoD((CUdeviceptr)device, pageable, BYTES));
    OK(cudaDeviceSynchronize());
}

// Twice it learns of a download's end without a wait for its stream, and changes the memory before such a wait.
static void detours(void) {
    cudaStream_t stream = new_stream(), other = new_stream();
    CUevent event;
    void *managed;
    OK(cuEventCreate(&event, 0) || cudaMallocManaged(&managed, BYTES, cudaMemAttachGlobal));
    OK(cudaMemcpy(device, pageable, BYTES, cudaMemcpyHostToDevice));
    for (int way = 0; way < 2; way++) {
        OK(cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost, stream));
        if (way) OK(cudaMemcpy(pageable, device, BYTES, cudaMemcpyDeviceToHost));
        else OK(cuEventRecord(event, stream) || cuStreamWaitEvent(other, event, 0) || cudaStreamSynchronize(other));
        memset(pinned, 1, BYTES);
        OK(cudaDeviceSynchronize());
    }
    OK(cudaMemcpy(device, (char *)managed + 8, 8, cudaMemcpyDefault));
}

static void upload_loop(const void *host) {
    for (int i = 0; i < 40; i++) {
        OK(cudaMemcpyAsync(device, host, BIG, cudaMemcpyHostToDevice, NULL));
        OK(launch("step", 2000, NULL));
    }
    OK(cudaDeviceSynchronize());
}

static void *burst(void *count) {
    cudaStream_t stream = new_stream();
    for (long i = 0; i < (long)count; i++) OK(launch("small", 1, stream));
    OK(cudaStreamSynchronize(stream));
    return NULL;
}

static void threads(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) OK(pthread_create(&threads[i], NULL, burst, (void *)2500));
    for (int i = 0; i < 4; i++) OK(pthread_join(threads[i], NULL));
}

static void family(void) {
    int status;
    burst((void *)5);
    if (!fork()) exit(cudaGetLastError());
    assert(wait(&status) > 0 && status == 0);
    burst((void *)5);
}

// Answers each line of its input, as obedient.c does.
static void obey(void) {
    char order[16];
    int count;
    void *cupti = dlopen(getenv("GPUSCOPE_CUPTI"), RTLD_NOW);
    int (*is_traced)(void) = dlsym(cupti, "standin_is_traced");
    setlinebuf(stdout);
    printf("%d\n", getpid());
    while (scanf("%15s %d", order, &count) == 2) {
        if (!strcmp(order, "exit")) exit(count);
        if (!strcmp(order, "launch")) burst((void *)(long)count);
        if (!strcmp(order, "queue")) OK(launch("queued", count, NULL));
        if (!strcmp(order, "crash")) launch("crash", 1, NULL);
        for (int i = 0; !strcmp(order, "call") && i < count; i++) OK(cudaGetLastError());
        printf("%d\n", strcmp(order, "traced") ? count : is_traced());
    }
}

static void hasty(void) {
    burst((void *)3);
    OK(launch("endless", 4000000000, NULL));
    exit(0);
}

static void killed(void) {
    OK(launch("endless", 4000000000, NULL));
    OK(cudaMemcpyAsync(device, pinned, 8, cudaMemcpyDefault, NULL));
    raise(SIGKILL);
}

int main(int count, char **arguments) {
    assert(count == 2);
    OK(cudaMalloc(&device, BIG));
    OK(cudaMallocHost(&pinned, BIG));
#define IS(name) !strcmp(arguments[1], name)
    if (IS("plain")) plain();
    else if (IS("streams")) streams();
    else if (IS("graphs")) graphs();
    else if (IS("memories")) memories();
    else if (IS("mappings")) mappings();
    else if (IS("detours")) detours();
    else if (IS("mistakes")) mistakes();
    else if (IS("contents")) contents();
    else if (IS("pageable")) upload_loop(pageable);
    else if (IS("pinned")) upload_loop(pinned);
    else if (IS("threads")) threads();
    else if (IS("family")) family();
    else if (IS("hasty")) hasty();
    else if (IS("killed")) killed();
    else if (IS("obedient")) obey();
    else return 2;
    OK(cudaFreeHost(pinned));
    OK(cudaFree(device));
    return 0;
}
