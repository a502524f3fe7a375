"""CUDA through the driver alone."""

# ruff: noqa: FA100 (Python 3.6 has no such import)

from ctypes import addressof, byref, c_int64, c_uint32, create_string_buffer
from pathlib import Path
from typing import Any, List

from workload import Library, Steps

THREADS, NODES, BYTES = 64, 5, 1 << 20
cuda, steps = Library("libcuda.so.1"), Steps()
cuda("cuInit", 0)
cuda.calls.clear()  # It is under way when the probe is loaded.
name = create_string_buffer(256)
cuda("cuDeviceGetName", name, 255, 0)
cuda("cuCtxSetCurrent", cuda.make("cuDevicePrimaryCtxRetain", 0))
module = cuda.make("cuModuleLoadData", Path(__file__).with_name("count.ptx").read_bytes())
kernel = cuda.make("cuModuleGetFunction", module, b"_Z5countPj")
streams = [cuda.make("cuStreamCreate", 0) for _ in range(4 if steps.case == "streams" else 1)]

is_managed = steps.case == "managed"
counter = c_int64(cuda.make("cuMemAllocManaged", BYTES, 1) if is_managed else cuda.make("cuMemAlloc_v2", BYTES))
parameters = (c_int64 * 1)(addressof(counter))
blocks = 20_000 if steps.case == "load" else 4
work: List[Any] = []
if is_managed:
    total = c_uint32.from_address(counter.value)
    total.value = 0
else:
    total = c_uint32.from_address(cuda.make("cuMemAllocHost_v2", BYTES))
    cuda("cuMemcpyHtoD_v2", counter, bytes([1]) * BYTES, BYTES)
    cuda("cuMemsetD8Async", counter, 0, BYTES, streams[0])
    cuda("cuStreamSynchronize", streams[0])
    work += [["cuMemcpyHtoD", "copy", "host_to_device", 1], ["cuMemsetD8Async", "fill", None, 1]]


def launch(stream: int) -> None:
    cuda("cuLaunchKernel", kernel, blocks, 1, 1, THREADS, 1, 1, 0, stream, parameters, None)


if steps.case == "graphs":
    graph, kernels = c_int64(), steps.count * NODES
    cuda("cuStreamBeginCapture_v2", streams[0], 0)
    for _ in range(NODES):
        launch(streams[0])
    cuda("cuStreamEndCapture", streams[0], byref(graph))
    ready = cuda.make("cuGraphInstantiateWithFlags", graph, 0)
    for _ in steps:
        cuda("cuGraphLaunch", ready, streams[0])
    work.append(["cuGraphLaunch", "kernel", "count", kernels])
else:
    kernels = steps.count
    for step in steps:
        launch(streams[step % len(streams)])
        if steps.case == "load":
            cuda("cuCtxSynchronize")
    work.append(["cuLaunchKernel", "kernel", "count", kernels])

cuda("cuCtxSynchronize")
if not is_managed:
    cuda("cuMemcpyDtoH_v2", byref(total), counter, BYTES)
    work.append(["cuMemcpyDtoH", "copy", "device_to_host", 1])
is_right = total.value == kernels * blocks * THREADS
steps.finish(cuda, name.value.decode(), is_right, work=work, queues=len(streams), wait="cuCtxSynchronize")
