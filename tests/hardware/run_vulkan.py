"""Vulkan, on the first GPU or else on any device. Its structs are packed by hand, for 64-bit Linux."""

import struct
import sys
from ctypes import addressof, byref, c_float, c_int64, c_uint32, create_string_buffer
from typing import Any

from workload import Library, Steps

BYTES, PATTERN, CPU, TRANSFER_DESTINATION, VISIBLE_AND_COHERENT = 1 << 16, 0x12345678, 4, 2, 6
vk, steps = Library("libvulkan.so.1"), Steps()


def info(structure_type: int, layout: str = "", *members: int) -> Any:
    """The members that follow those given are zero."""
    return create_string_buffer(struct.pack("IP" + layout, structure_type, 0, *members), 256)


def create(name: str, *arguments: Any) -> c_int64:
    handle = c_int64()
    vk(name, *arguments, byref(handle))
    return handle


def query(name: str, *arguments: Any) -> bytes:
    answer = create_string_buffer(2048)
    vk.ask(name, *arguments, answer)
    return answer.raw


instance = create("vkCreateInstance", info(1), None)
gpus, found = (c_int64 * 16)(), c_uint32(16)
vk("vkEnumeratePhysicalDevices", instance, byref(found), gpus)
described = [(query("vkGetPhysicalDeviceProperties", gpu), gpu) for gpu in gpus[: found.value]]
if not described:
    sys.exit("there is no Vulkan device")
properties, gpu = min(described, key=lambda it: it[0][16] == CPU)
priority = c_float(1)
queue_info = info(2, "IIIP", 0, 0, 1, addressof(priority))
device, queue = create("vkCreateDevice", gpu, info(3, "IIP", 0, 1, addressof(queue_info)), None), c_int64()
vk.ask("vkGetDeviceQueue", device, 0, 0, byref(queue))

buffer = create("vkCreateBuffer", device, info(12, "IQI", 0, BYTES, TRANSFER_DESTINATION), None)
size, _, allowed = struct.unpack_from("QQI", query("vkGetBufferMemoryRequirements", device, buffer))
flags = struct.unpack_from("65I", query("vkGetPhysicalDeviceMemoryProperties", gpu))[1::2]
kind = next(it for it in range(32) if allowed >> it & 1 and flags[it] & VISIBLE_AND_COHERENT == VISIBLE_AND_COHERENT)
memory = create("vkAllocateMemory", device, info(5, "QI", size, kind), None)
vk("vkBindBufferMemory", device, buffer, memory, 0)
pool = create("vkCreateCommandPool", device, info(39), None)
commands = create("vkAllocateCommandBuffers", device, info(40, "qII", pool.value, 0, 1))
vk.calls.clear()  # The loader makes some of those itself.
vk("vkBeginCommandBuffer", commands, info(42))
vk.ask("vkCmdFillBuffer", commands, buffer, 0, BYTES, PATTERN)
vk("vkEndCommandBuffer", commands)
submission = info(4, "IPPIP", 0, 0, 0, 1, addressof(commands))
for _ in steps:
    vk("vkQueueSubmit", queue, 1, submission, 0)
    vk("vkQueueWaitIdle", queue)
is_right = c_uint32.from_address(create("vkMapMemory", device, memory, 0, BYTES, 0).value).value == PATTERN
vk.ask("vkDestroyCommandPool", device, pool, None)
vk.ask("vkDestroyBuffer", device, buffer, None)
vk.ask("vkFreeMemory", device, memory, None)
vk.ask("vkDestroyDevice", device, None)
name = properties[20:276].split(b"\0")[0].decode()
steps.finish(vk, name, is_right, work=[["vkQueueSubmit", "batch", None, steps.count]])
