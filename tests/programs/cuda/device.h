// Two simulated GPUs. A kernel takes a microsecond for each block of its grid, and adds its threads to the counter that
// is its first argument. Copies go at 4 GB/s with pageable memory, and else at 10 GB/s.
#include <pthread.h>

#include "standin.h"

// The host cannot read a device's memory: its addresses are ours with one of these bits set.
#define ON_DEVICE(device) (1ull << (56 + (device)))
#define BEHIND(address) ((char *)((address) & (ON_DEVICE(0) - 1)))
#define COUNT(array) (sizeof array / sizeof *array)

typedef struct {
    CUpti_ActivityKind kind;
    const char *name;
    unsigned grid[3], block[3], shared, value;
    CUdeviceptr to, from;
    size_t bytes;
} Operation;

struct CUgraph_st {
    unsigned id, count;
    Operation nodes[64];
};

// A download reaches the host's memory only once the program has waited for it.
typedef struct Landing {
    struct Landing *next;
    void *to;
    size_t bytes;
    char data[];
} Landing;

struct CUstream_st {
    uint64_t busy_until;
    CUgraph capture;
    Landing *landings;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[] = {{0}, {1}};
// The first are the contexts' default streams.
static struct CUstream_st streams[64];
static unsigned stream_count = COUNT(contexts);
static struct {
    CUdeviceptr start;
    size_t bytes;
    CUpti_ActivityMemoryKind kind;
} regions[64];
static __thread CUcontext current;
static __thread uint32_t correlation;

static CUstream resolved(CUstream stream) { return stream ? stream : &streams[current->device]; }

static CUpti_ActivityMemoryKind memory_at(CUdeviceptr address) {
    for (unsigned i = 0; i < COUNT(regions); i++)
        if (address - regions[i].start < regions[i].bytes) return regions[i].kind;
    return CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

static int is_on_device(CUdeviceptr address) { return address >= ON_DEVICE(0); }

static CUresult allocate(CUdeviceptr *address, size_t bytes, CUpti_ActivityMemoryKind kind) {
    pthread_mutex_lock(&lock);
    unsigned i = 0;
    while (i < COUNT(regions) && regions[i].bytes) i++;
    int fits = i < COUNT(regions) && bytes < 1 << 30;
    if (fits) {
        *address = (CUdeviceptr)calloc(1, bytes) |
                   (kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE ? ON_DEVICE(current->device) : 0);
        regions[i].start = *address, regions[i].bytes = bytes, regions[i].kind = kind;
    }
    pthread_mutex_unlock(&lock);
    return fits ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult release(CUdeviceptr address) {
    pthread_mutex_lock(&lock);
    unsigned i = 0;
    while (i < COUNT(regions) && !(regions[i].bytes && regions[i].start == address)) i++;
    if (i < COUNT(regions)) regions[i].bytes = 0, free(BEHIND(address));
    pthread_mutex_unlock(&lock);
    return i < COUNT(regions) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static void land(CUstream stream) {
    for (Landing *landing; (landing = stream->landings); free(landing)) {
        memcpy(landing->to, landing->data, landing->bytes);
        stream->landings = landing->next;
    }
}

static CUresult await(CUstream stream) {
    pthread_mutex_lock(&lock);
    uint64_t end = stream->busy_until;
    land(stream);
    pthread_mutex_unlock(&lock);
    struct timespec time = {end / 1000000000, end % 1000000000};
    while (now_on(CLOCK_MONOTONIC) < end) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    return CUDA_SUCCESS;
}

static void report(Record record) {
    if (standin_tools.record) standin_tools.record(record);
}

static void migrate(CUpti_ActivityUnifiedMemoryCounterKind kind, CUdeviceptr address, uint64_t start) {
    int is_in = kind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
    report((Record){.migration = {.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                                  .counterKind = kind,
                                  .value = 4096,
                                  .start = start,
                                  .end = start + 500,
                                  .address = address,
                                  .srcId = is_in ? -1 : current->device,
                                  .dstId = is_in ? current->device : -1,
                                  .streamId = -1,
                                  .flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE}});
}

static void run(const Operation *op, CUstream stream, unsigned graph, unsigned node) {
    uint64_t now = now_on(CLOCK_MONOTONIC) + 2000, start = now > stream->busy_until ? now : stream->busy_until;
    CUpti_ActivityMemoryKind to = memory_at(op->to), from = memory_at(op->from);
    int is_pageable =
        op->from && (to == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || from == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
    uint64_t blocks = (uint64_t)op->grid[0] * op->grid[1] * op->grid[2];
    stream->busy_until = start + (op->name ? blocks * 1000 : 1000 + op->bytes / (is_pageable ? 4 : 10));
#define COMMON                                                                                                         \
    .start = start, .end = stream->busy_until, .deviceId = current->device, .contextId = 1 + current->device,          \
    .streamId = 7 + (stream - streams), .correlationId = correlation, .graphId = graph, .graphNodeId = node
#define MOVED .srcKind = from, .dstKind = to, .bytes = op->bytes
    if (op->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        *(uint32_t *)BEHIND(op->to) += blocks * op->block[0] * op->block[1] * op->block[2];
        report((Record){.kernel = {.kind = op->kind,
                                   COMMON,
                                   .name = op->name,
                                   .gridX = op->grid[0],
                                   .gridY = op->grid[1],
                                   .gridZ = op->grid[2],
                                   .blockX = op->block[0],
                                   .blockY = op->block[1],
                                   .blockZ = op->block[2],
                                   .registersPerThread = 32,
                                   .staticSharedMemory = 16,
                                   .dynamicSharedMemory = op->shared}});
        if (to == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED) {
            migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, op->to, start);
            migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, op->to, stream->busy_until - 500);
        }
        return;
    }
    if (op->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        memset(BEHIND(op->to), op->value, op->bytes);
        return report(
            (Record){.fill = {.kind = op->kind, COMMON, .value = op->value, .bytes = op->bytes, .memoryKind = to}});
    }
    land(stream);
    void *target = BEHIND(op->to);
    if (to == CUPTI_ACTIVITY_MEMORY_KIND_PINNED) {
        stream->landings = malloc(sizeof(Landing) + op->bytes);
        *stream->landings = (Landing){.to = target, .bytes = op->bytes};
        target = stream->landings->data;
    }
    memmove(target, BEHIND(op->from), op->bytes);
    if (is_on_device(op->to) && is_on_device(op->from) && (op->to ^ op->from) >= ON_DEVICE(0))
        return report((Record){.peer_copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                                             .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                             COMMON,
                                             MOVED,
                                             .srcDeviceId = op->from >= ON_DEVICE(1),
                                             .dstDeviceId = op->to >= ON_DEVICE(1)}});
    CUpti_ActivityMemcpyKind routes[2][2] = {{CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD},
                                             {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD}};
    report((Record){
        .copy = {.kind = op->kind, .copyKind = routes[is_on_device(op->from)][is_on_device(op->to)], COMMON, MOVED}});
}

static CUresult submit(Operation op, CUstream stream) {
    pthread_mutex_lock(&lock);
    stream = resolved(stream);
    if (stream->capture) stream->capture->nodes[stream->capture->count++] = op;
    else run(&op, stream, 0, 0);
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}
