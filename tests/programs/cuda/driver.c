// Stands in for libcuda.so.1.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>

#include "device.h"

#define DRIVER(name, work, ...) TRACED(DRIVER, name, (&(name##_params){__VA_ARGS__}), work)
#define OK(statement) ((statement), CUDA_SUCCESS)

struct Tools standin_tools;
static __thread int depth;
static int is_started;
static CUmemGenericAllocationHandle last_handle;

static void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    if (standin_tools.notify) standin_tools.notify(domain, id, data);
}

void standin_enter(Call *call, CUpti_CallbackDomain domain, CUpti_CallbackId id, const char *name,
                   const void *parameters) {
    static _Atomic uint32_t issued;
    if (!depth++ || has_quirk("own_ids")) correlation = ++issued;
    standin_tools.names[domain][id] = name;
    *call = (Call){domain,
                   id,
                   {.callbackSite = CUPTI_API_ENTER,
                    .functionName = call->name,
                    .functionParams = parameters,
                    .context = current,
                    .correlationData = &call->shared,
                    .correlationId = correlation}};
    const char *release = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? strrchr(name, '_') : NULL;
    memcpy(call->name, name, release ? (size_t)(release - name) : strlen(name));
    notify(domain, id, &call->data);
}

int standin_leave(Call *call, int status) {
    call->data.callbackSite = CUPTI_API_EXIT, call->data.functionReturnValue = &status, call->data.context = current;
    notify(call->domain, call->id, &call->data);
    depth--;
    return status;
}

static void shut_down(void) { standin_tools.is_shut_down = 1; }

static void start(void) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path && *path ? dlopen(path, RTLD_NOW) : NULL;
    int (*inject)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (inject && inject() != 1) abort();
    atexit(shut_down);
    is_started = !has_quirk("no_device");
    if (is_started && !has_quirk("own_ids"))
        notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL);
}

static CUresult started(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return is_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static CUresult known(CUdevice device) {
    return !is_started                          ? CUDA_ERROR_NOT_INITIALIZED
           : (unsigned)device < COUNT(contexts) ? CUDA_SUCCESS
                                                : CUDA_ERROR_INVALID_DEVICE;
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream, int is_async) {
    if (!to || !from) return CUDA_ERROR_INVALID_VALUE;
    submit((Operation){CUPTI_ACTIVITY_KIND_MEMCPY, .to = to, .from = from, .bytes = bytes}, stream);
    int is_staged =
        memory_at(to) == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || memory_at(from) == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    return is_async && !is_staged ? CUDA_SUCCESS : await(resolved(stream));
}

static CUresult launch(CUfunction function, const CUlaunchConfig *shape, void **arguments) {
    if (!strcmp((char *)function, "crash")) raise(SIGKILL);
    if (shape->blockDimX > 1024) return CUDA_ERROR_INVALID_VALUE;
    return submit((Operation){CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                              (char *)function,
                              {shape->gridDimX, shape->gridDimY, shape->gridDimZ},
                              {shape->blockDimX, shape->blockDimY, shape->blockDimZ},
                              shape->sharedMemBytes,
                              .to = *(CUdeviceptr *)arguments[0]},
                  shape->hStream);
}

static CUresult replay(CUgraph graph, CUstream stream) {
    pthread_mutex_lock(&lock);
    for (unsigned node = 0; node < graph->count; node++)
        run(&graph->nodes[node], resolved(stream), graph->id, node + 1);
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

static CUgraph new_graph(void) {
    static _Atomic unsigned graphs;
    CUgraph graph = calloc(1, sizeof *graph);
    graph->id = ++graphs;
    return graph;
}

static CUresult await_all(void) {
    for (unsigned i = 0; i < COUNT(streams); i++) await(&streams[i]);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) { DRIVER(cuInit, started(), flags); }
CUresult cuDriverGetVersion(int *version) { DRIVER(cuDriverGetVersion, OK(*version = CUDA_VERSION), version); }
CUresult cuDeviceGetCount(int *count) { DRIVER(cuDeviceGetCount, known(0) ?: OK(*count = COUNT(contexts)), count); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    DRIVER(cuDeviceGet, known(ordinal) ?: OK(*device = ordinal), device, ordinal);
}
CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
    DRIVER(cuDeviceGetName, known(device) ?: OK(snprintf(name, room, "Stand-in %d", device)), name, room, device);
}
CUresult cuDeviceGetPCIBusId(char *address, int room, CUdevice device) {
    DRIVER(cuDeviceGetPCIBusId, device ? CUDA_ERROR_NOT_SUPPORTED : OK(snprintf(address, room, "0000:C1:00.0")),
           address, room, device);
}
// From CUDA 13 the header renames it, while the driver keeps both.
#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { return OK(memset(uuid, 0xa0 + device, sizeof *uuid)); }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    DRIVER(cuThreadExchangeStreamCaptureMode, OK(*mode = 0), mode);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    DRIVER(cuDevicePrimaryCtxRetain, known(device) ?: OK(*context = &contexts[device]), context, device);
}
CUresult cuCtxSetCurrent(CUcontext context) { DRIVER(cuCtxSetCurrent, OK(current = context), context); }
CUresult cuCtxSynchronize(void) { TRACED(DRIVER, cuCtxSynchronize, NULL, await_all()); }

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    DRIVER(cuModuleLoadData, OK(*module = (CUmodule)strdup(image)), module, image);
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    DRIVER(cuModuleGetFunction,
           strstr((char *)module, name) ? OK(*function = (CUfunction)strdup(name)) : CUDA_ERROR_NOT_FOUND, function,
           module, name);
}
CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void **arguments, void **extra) {
    CUlaunchConfig shape = {gx, gy, gz, bx, by, bz, shared, stream};
    DRIVER(cuLaunchKernel, launch(function, &shape, arguments), function, gx, gy, gz, bx, by, bz, shared, stream,
           arguments, extra);
}
CUresult cuLaunchKernelEx(const CUlaunchConfig *shape, CUfunction function, void **arguments, void **extra) {
    DRIVER(cuLaunchKernelEx, launch(function, shape, arguments), shape, function, arguments, extra);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    DRIVER(cuMemAlloc_v2, allocate(address, bytes, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE), address, bytes);
}
CUresult cuMemAllocHost_v2(void **address, size_t bytes) {
    DRIVER(cuMemAllocHost_v2, allocate((CUdeviceptr *)address, bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED), address,
           bytes);
}
CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
    DRIVER(cuMemAllocManaged, allocate(address, bytes, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED), address, bytes, flags);
}
// Handles and mappings are only numbers.
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *place,
                     unsigned long long flags) {
    DRIVER(cuMemCreate, OK(*handle = last_handle += 64), handle, bytes, place, flags);
}
CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
    DRIVER(cuMemMap, CUDA_SUCCESS, address, bytes, offset, handle, flags);
}
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address) {
    DRIVER(cuMemRetainAllocationHandle, OK(*handle = last_handle), handle, address);
}
CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) { DRIVER(cuMemUnmap, CUDA_SUCCESS, address, bytes); }
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { DRIVER(cuMemRelease, CUDA_SUCCESS, handle); }
CUresult cuMemFree_v2(CUdeviceptr address) { DRIVER(cuMemFree_v2, release(address), address); }
CUresult cuMemFreeHost(void *address) { DRIVER(cuMemFreeHost, release((CUdeviceptr)address), address); }
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    DRIVER(cuMemcpy, copy(to, from, bytes, NULL, 0), to, from, bytes);
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    DRIVER(cuMemcpyAsync, copy(to, from, bytes, stream, 1), to, from, bytes, stream);
}
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    DRIVER(cuMemcpyHtoD_v2, copy(to, (CUdeviceptr)from, bytes, NULL, 0), to, from, bytes);
}
CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    DRIVER(cuMemcpyDtoH_v2, copy((CUdeviceptr)to, from, bytes, NULL, 0), to, from, bytes);
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    Operation fill = {CUPTI_ACTIVITY_KIND_MEMSET, .to = to, .value = value, .bytes = bytes};
    DRIVER(cuMemsetD8Async, submit(fill, stream), to, value, bytes, stream);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    DRIVER(cuStreamCreate, OK(*stream = &streams[__sync_fetch_and_add(&stream_count, 1)]), stream, flags);
}
CUresult cuStreamSynchronize(CUstream stream) { DRIVER(cuStreamSynchronize, await(resolved(stream)), stream); }
CUresult cuStreamQuery(CUstream stream) {
    DRIVER(cuStreamQuery,
           now_on(CLOCK_MONOTONIC) < resolved(stream)->busy_until ? CUDA_ERROR_NOT_READY : await(resolved(stream)),
           stream);
}
// An event is the stream that it was recorded in.
CUresult cuEventCreate(CUevent *event, unsigned flags) {
    DRIVER(cuEventCreate, OK(*event = malloc(sizeof(CUstream))), event, flags);
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
    DRIVER(cuEventRecord, OK(*(CUstream *)event = resolved(stream)), event, stream);
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    DRIVER(cuStreamWaitEvent, await(*(CUstream *)event), stream, event, flags);
}
CUresult cuEventSynchronize(CUevent event) { DRIVER(cuEventSynchronize, await(*(CUstream *)event), event); }

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    DRIVER(cuStreamBeginCapture_v2, OK(stream->capture = new_graph()), stream, mode);
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    DRIVER(cuStreamEndCapture, OK((*graph = stream->capture, stream->capture = NULL)), stream, graph);
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags) {
    DRIVER(cuGraphInstantiateWithFlags, OK(*ready = (CUgraphExec)graph), ready, graph, flags);
}
CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    DRIVER(cuGraphLaunch, replay((CUgraph)graph, stream), graph, stream);
}
