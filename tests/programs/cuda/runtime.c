// Stands in for libcudart, on top of the driver. A kernel's address is its name.
#include "standin.h"

#define RUNTIME(name, work, ...)                                                                                       \
    cudaError_t status = start();                                                                                      \
    if (status) return status;                                                                                         \
    TRACED(RUNTIME, name, (&(name##_params){__VA_ARGS__}), remember(work))
#define ADDRESS(pointer) ((CUdeviceptr)(pointer))

typedef struct {
    char nothing;
} cudaDeviceSynchronize_v3020_params, cudaGetLastError_v3020_params;

static __thread cudaError_t last_error;

static int remember(int status) {
    if (status && status != cudaErrorNotReady) last_error = status;
    return status;
}

static CUresult choose(int device) {
    CUcontext context;
    return cuDevicePrimaryCtxRetain(&context, device) ?: cuCtxSetCurrent(context);
}

static cudaError_t start(void) {
    static __thread int has_context;
    return has_context++ ? cudaSuccess : (cudaError_t)(cuInit(0) ?: choose(0));
}

static CUresult launch(const void *name, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
    return cuLaunchKernel((CUfunction)name, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream,
                          arguments, NULL);
}

cudaError_t cudaGetLastError(void) { RUNTIME(cudaGetLastError_v3020, last_error, 0); }
cudaError_t cudaSetDevice(int device) { RUNTIME(cudaSetDevice_v3020, choose(device), device); }
cudaError_t cudaDeviceSynchronize(void) { RUNTIME(cudaDeviceSynchronize_v3020, cuCtxSynchronize(), 0); }
cudaError_t cudaMalloc(void **address, size_t bytes) {
    RUNTIME(cudaMalloc_v3020, cuMemAlloc((CUdeviceptr *)address, bytes), address, bytes);
}
cudaError_t cudaMallocHost(void **address, size_t bytes) {
    RUNTIME(cudaMallocHost_v3020, cuMemAllocHost(address, bytes), address, bytes);
}
cudaError_t cudaMallocManaged(void **address, size_t bytes, unsigned flags) {
    RUNTIME(cudaMallocManaged_v6000, cuMemAllocManaged((CUdeviceptr *)address, bytes, flags), address, bytes, flags);
}
cudaError_t cudaFree(void *address) { RUNTIME(cudaFree_v3020, address ? cuMemFree(ADDRESS(address)) : 0, address); }
cudaError_t cudaFreeHost(void *address) { RUNTIME(cudaFreeHost_v3020, cuMemFreeHost(address), address); }
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    RUNTIME(cudaMemcpy_v3020, cuMemcpy(ADDRESS(to), ADDRESS(from), bytes), to, from, bytes, kind);
}
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
    RUNTIME(cudaMemcpyAsync_v3020, cuMemcpyAsync(ADDRESS(to), ADDRESS(from), bytes, stream), to, from, bytes, kind,
            stream);
}
cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes) {
    RUNTIME(cudaMemcpyPeer_v4000, cuMemcpy(ADDRESS(to), ADDRESS(from), bytes), to, to_device, from, from_device, bytes);
}
cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    RUNTIME(cudaMemsetAsync_v3020, cuMemsetD8Async(ADDRESS(to), value, bytes, stream), to, value, bytes, stream);
}
cudaError_t cudaLaunchKernel(const void *name, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t stream) {
    RUNTIME(cudaLaunchKernel_v7000, launch(name, grid, block, arguments, shared, stream), name, grid, block, arguments,
            shared, stream);
}
cudaError_t cudaLaunchKernel_ptsz(const void *name, dim3 grid, dim3 block, void **arguments, size_t shared,
                                  cudaStream_t stream) {
    RUNTIME(cudaLaunchKernel_ptsz_v7000, launch(name, grid, block, arguments, shared, stream), name, grid, block,
            arguments, shared, stream);
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *shape, const void *name, void **arguments) {
    RUNTIME(cudaLaunchKernelExC_v11060,
            launch(name, shape->gridDim, shape->blockDim, arguments, shape->dynamicSmemBytes, shape->stream), shape,
            name, arguments);
}
cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    RUNTIME(cudaStreamCreate_v3020, cuStreamCreate(stream, 0), stream);
}
cudaError_t cudaStreamQuery(cudaStream_t stream) { RUNTIME(cudaStreamQuery_v3020, cuStreamQuery(stream), stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    RUNTIME(cudaStreamSynchronize_v3020, cuStreamSynchronize(stream), stream);
}
