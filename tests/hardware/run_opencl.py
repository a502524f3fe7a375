"""OpenCL, on the first GPU or else on any device."""

import sys
from ctypes import byref, c_char_p, c_int32, c_int64, c_uint32, create_string_buffer
from typing import Any

from workload import Library, Steps

GPU, ANY, DEVICE_NAME, ITEMS = 4, 0xFFFFFFFF, 0x102B, 256
SOURCE = b"kernel void count(global uint *counter) { atomic_inc(counter); }"
cl, steps = Library("libOpenCL.so.1"), Steps()


def create(name: str, *arguments: Any) -> Any:
    status = c_int32()
    handle = cl.ask(name, *arguments, byref(status), result=c_int64)
    if status.value:
        sys.exit(f"{name} gives status {status.value}")
    return handle


platforms, found, device = (c_int64 * 16)(), c_uint32(), c_int64()
cl.ask("clGetPlatformIDs", 16, platforms, byref(found))
choices = ((platform, kind) for kind in (GPU, ANY) for platform in platforms[: found.value])
if all(cl.ask("clGetDeviceIDs", platform, kind, 1, byref(device), None) for platform, kind in choices):
    sys.exit("there is no OpenCL device")
cl.calls.clear()  # A loader may answer those itself.
name = create_string_buffer(256)
cl("clGetDeviceInfo", device, DEVICE_NAME, 255, name, None)
context = create("clCreateContext", None, 1, byref(device), None, None)
queue = create("clCreateCommandQueue", context, device, 0)
program = create("clCreateProgramWithSource", context, 1, byref(c_char_p(SOURCE)), None)
cl("clBuildProgram", program, 0, None, None, None, None)
kernel = create("clCreateKernel", program, b"count")
counter, total = c_int64(create("clCreateBuffer", context, 1, 4, None)), c_uint32()
items = c_int64(1 << 22 if steps.case == "load" else ITEMS)
cl("clSetKernelArg", kernel, 0, 8, byref(counter))
cl("clEnqueueWriteBuffer", queue, counter, 1, 0, 4, byref(total), 0, None, None)
for _ in steps:
    cl("clEnqueueNDRangeKernel", queue, kernel, 1, None, byref(items), None, 0, None, None)
    if steps.case == "load":
        cl("clFinish", queue)
cl("clFinish", queue)
cl("clEnqueueReadBuffer", queue, counter, 1, 0, 4, byref(total), 0, None, None)
work = [
    ["clEnqueueWriteBuffer", "copy", "host_to_device", 1],
    ["clEnqueueNDRangeKernel", "kernel", "count", steps.count],
    ["clEnqueueReadBuffer", "copy", "device_to_host", 1],
]
steps.finish(cl, name.value.decode(), total.value == steps.count * ITEMS, work=work, queues=1)
