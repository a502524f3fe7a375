"""OpenGL through EGL, on the first device that works without a display."""

import sys
from ctypes import byref, c_char_p, c_float, c_int32, c_int64, c_uint32
from typing import Any, Callable

from workload import Library, Steps

NONE, PLATFORM_DEVICE, OPENGL_API, SURFACE_TYPE, RENDERABLE_TYPE = 0x3038, 0x313F, 0x30A2, 0x3033, 0x3040
RED_SIZE, WIDTH, HEIGHT, PBUFFER_BIT, OPENGL_BIT = 0x3024, 0x3057, 0x3056, 1, 8
RENDERER, COLOR_BUFFER_BIT, RGBA, UNSIGNED_BYTE = 0x1F01, 0x4000, 0x1908, 0x1401
egl, steps = Library("libEGL.so.1", success=1), Steps()


def extension(name: str, result: Any = None) -> Callable[..., Any]:
    address = egl.ask("eglGetProcAddress", name.encode(), result=c_int64) or sys.exit(f"there is no {name}")
    return lambda *arguments: egl.ask(name, *arguments, result=result, address=address)


def attributes(*words: int) -> Any:
    return (c_int32 * (len(words) + 1))(*words, NONE)


devices, found, config = (c_int64 * 16)(), c_int32(), c_int64()
extension("eglQueryDevicesEXT")(16, devices, byref(found))
open_display = extension("eglGetPlatformDisplayEXT", c_int64)
displays = (open_display(PLATFORM_DEVICE, device, None) for device in devices[: found.value])
display = next((it for it in displays if it and egl.ask("eglInitialize", it, None, None)), None)
if display is None:
    sys.exit("there is no EGL device")
egl("eglBindAPI", OPENGL_API)
wanted = attributes(SURFACE_TYPE, PBUFFER_BIT, RENDERABLE_TYPE, OPENGL_BIT, RED_SIZE, 8)
egl("eglChooseConfig", display, wanted, byref(config), 1, byref(found))
side = 4096 if steps.case == "load" else 64
surface = egl.ask("eglCreatePbufferSurface", display, config, attributes(WIDTH, side, HEIGHT, side), result=c_int64)
context = egl.ask("eglCreateContext", display, config, None, None, result=c_int64)
egl("eglMakeCurrent", display, surface, surface, context)
name = extension("glGetString", c_char_p)(RENDERER).decode()
clear, finish, read, pixel = extension("glClear"), extension("glFinish"), extension("glReadPixels"), c_uint32()
extension("glClearColor")(c_float(1), c_float(0), c_float(0), c_float(1))
egl.calls.clear()
for step in steps:
    clear(COLOR_BUFFER_BIT)
    if step == 0:
        read(0, 0, 1, 1, RGBA, UNSIGNED_BYTE, byref(pixel))
    egl("eglSwapBuffers", display, surface)
    finish()
egl("eglMakeCurrent", display, None, None, None)
del egl.calls["eglMakeCurrent"]
steps.finish(egl, name, pixel.value & 0xFFFFFF == 0xFF, frames=steps.count)
