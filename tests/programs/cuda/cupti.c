// Stands in for libcupti. It keeps to the rules in NVIDIA's headers, and aborts when its client breaks one.
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

#include "standin.h"

typedef struct Buffer {
    struct Buffer *next;
    uint8_t *data;
    size_t room, used;
    uint64_t last_end;
} Buffer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc subscriber;
static _Atomic char is_subscribed[8][2048], is_enabled[CUPTI_ACTIVITY_KIND_COUNT];
static char is_counted[CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT];
static CUpti_TimestampCallbackFunc timestamp;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
// Oldest first.
static Buffer *buffers;
static _Atomic size_t dropped;
static __thread int may_not_flush;

static size_t size_of(CUpti_ActivityKind kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return sizeof(Kernel);
    case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(Copy);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(PeerCopy);
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(Fill);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER: return sizeof(Migration);
    default: abort();
    }
}

static void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    int is_api = domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    may_not_flush += !is_api;
    if (is_subscribed[domain][id]) subscriber(NULL, domain, id, data);
    may_not_flush -= !is_api;
}

static void keep(Record record) {
    static int kernels;
    int is_migration = record.kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;
    if (!is_enabled[record.kind] || (is_migration && !is_counted[record.migration.counterKind]) || has_quirk("silent"))
        return;
    if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && ++kernels % 10 == 0) {
        if (has_quirk("drop")) return (void)dropped++;
        if (has_quirk("zero")) record.kernel.start = 0;
        if (has_quirk("reversed")) record.kernel.start = record.kernel.end + 1000;
        if (has_quirk("internal")) record.kernel.correlationId = 0;
#if CUDA_VERSION >= 12030
        CUpti_StateData state = {.notification = {CUPTI_ERROR_OUT_OF_MEMORY, "No memory is left.\n"}};
        if (has_quirk("fatal")) notify(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
#endif
    }
    pthread_mutex_lock(&lock);
    Buffer **last = &buffers;
    while (*last && ((*last)->next || (*last)->room - (*last)->used < sizeof record)) last = &(*last)->next;
    if (!*last) {
        size_t records;
        *last = calloc(1, sizeof(Buffer));
        request(&(*last)->data, &(*last)->room, &records);
        assert((*last)->data && (uintptr_t)(*last)->data % 8 == 0 && records == 0);
    }
    memcpy((*last)->data + (*last)->used, &record, size_of(record.kind));
    (*last)->used += size_of(record.kind);
    // Every kind has its times where a kernel has.
    if (record.kernel.end > (*last)->last_end) (*last)->last_end = record.kernel.end;
    pthread_mutex_unlock(&lock);
}

static void deliver(Buffer *buffer) {
    uint64_t lead = 0, now = 0;
    for (uint64_t attempt = 0, tightest = -1; attempt < 20; attempt++) {
        uint64_t before = now_on(CLOCK_MONOTONIC), stamp = timestamp ? timestamp() : now_on(CLOCK_REALTIME);
        now = now_on(CLOCK_MONOTONIC);
        if (now - before < tightest) tightest = now - before, lead = stamp - before - tightest / 2;
    }
    // As a mapping between two clocks would, it makes work seem to start before its call.
    if (has_quirk("early")) lead -= 3000000;
    for (uint8_t *at = buffer->data; at < buffer->data + buffer->used; at += size_of(((Record *)at)->kind)) {
        Kernel *times = (Kernel *)at;
        if (times->end > now || !times->start) times->start = times->end = 0;
        else times->start += lead, times->end += lead;
    }
    may_not_flush++;
    complete(NULL, 0, buffer->data, buffer->room, buffer->used);
    may_not_flush--;
    free(buffer);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    assert(!may_not_flush);
    if (standin_tools.is_shut_down) return CUPTI_ERROR_NOT_INITIALIZED;
    if (!complete) return CUPTI_ERROR_INVALID_OPERATION;
    for (;;) {
        pthread_mutex_lock(&lock);
        Buffer *first = buffers;
        int is_due = first && (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || first->last_end <= now_on(CLOCK_MONOTONIC));
        if (is_due) buffers = first->next;
        pthread_mutex_unlock(&lock);
        if (!is_due) return CUPTI_SUCCESS;
        deliver(first);
    }
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;
    if (next >= buffer + valid) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    *count = __atomic_exchange_n((size_t *)&dropped, 0, __ATOMIC_RELAXED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc lend,
                                           CUpti_BuffersCallbackCompleteFunc take) {
    request = lend, complete = take, standin_tools.record = keep;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function) {
    for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++) assert(!is_enabled[kind]);
    if (has_quirk("wall_clock")) return CUPTI_ERROR_NOT_SUPPORTED;
    timestamp = function;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *counters,
                                                       uint32_t count) {
    if (has_quirk("no_migrations")) return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
    for (uint32_t i = 0; i < count; i++) is_counted[counters[i].kind] = counters[i].enable;
    return CUPTI_SUCCESS;
}

// Any kind that it has no size for, such as the one that makes kernels run one at a time, aborts.
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    is_enabled[kind] = size_of(kind) > 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    is_enabled[kind] = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *unused) {
    if (subscriber || has_quirk("taken")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *handle = (CUpti_SubscriberHandle)&subscriber, subscriber = callback, standin_tools.notify = notify;
    return CUPTI_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *unused,
                              CUpti_SubscriberParams *more) {
    assert(more->structSize == CUpti_SubscriberParams_STRUCT_SIZE &&
           more->oldSubscriberSize >= CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN);
    if (has_quirk("taken")) snprintf(more->oldSubscriberName, more->oldSubscriberSize, "Nsight Systems");
    return cuptiSubscribe(handle, callback, unused);
}
#endif

CUptiResult cuptiEnableCallback(uint32_t is_on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    if (handle != (CUpti_SubscriberHandle)&subscriber || domain >= CUPTI_CB_DOMAIN_SIZE)
        return CUPTI_ERROR_INVALID_PARAMETER;
    is_subscribed[domain][id] = is_on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t is_on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
    CUptiResult result = CUPTI_SUCCESS;
    for (unsigned id = 0; id < sizeof *is_subscribed && !result; id++)
        result = cuptiEnableCallback(is_on, handle, domain, id);
    return result;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    return (*name = standin_tools.names[domain][id]) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    *text = result == CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED ? "CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED" : NULL;
    return *text ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device) { return *device = context->device, CUPTI_SUCCESS; }
CUptiResult cuptiGetVersion(uint32_t *version) {
    return *version = has_quirk("future") ? 140000 : CUPTI_API_VERSION, CUPTI_SUCCESS;
}

// For the tests, which cannot see otherwise that the probe has let go.
int standin_is_traced(void) {
    return is_subscribed[CUPTI_CB_DOMAIN_RUNTIME_API][1] || is_enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}
