/* soak SECONDS: keeps making and dropping everything that a recording follows: threads, child processes, queues, kernels,
   buffers, frames and names. Prints its pid, and at the end how many launches it and its children made. */
#include "../../tests/programs/common.h"
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>

enum { STEPS = 20, CALLS = 5000, PAUSE_US = 20000, ROUNDS_PER_CHILD = 40 };

static struct gpu gpu;

static void *compute(void *unused) {
    static int grid[BUFFER_BYTES / sizeof(int)];
    cl_command_queue queue = clCreateCommandQueue(gpu.context, gpu.device, 0, NULL);
    cl_kernel add = make_kernel(&gpu, "add");
    for (int i = 0; i < CALLS; i++) CHECK(clSetKernelArg(add, 1, sizeof i, &i));
    for (int i = 0; i < STEPS; i++) {
        cl_mem buffer = clCreateBuffer(gpu.context, 0, sizeof grid, NULL, NULL);
        CHECK(clSetKernelArg(add, 0, sizeof buffer, &buffer));
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof grid, grid, 0, NULL, NULL));
        launch(queue, add, 1);
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof grid, grid, 0, NULL, NULL));
        CHECK(clReleaseMemObject(buffer));
    }
    CHECK(clReleaseKernel(add));
    CHECK(clReleaseCommandQueue(queue));
    return unused;
}

static void open_surface(void) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_NONE}, size[] = {EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE}, found;
    EGLConfig config;
    REQUIRE(eglInitialize(display, NULL, NULL) && eglChooseConfig(display, wanted, &config, 1, &found) && found);
    REQUIRE(eglBindAPI(EGL_OPENGL_API));
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    REQUIRE(eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, NULL, NULL)));
}

int main(int argc, char **argv) {
    gpu = open_gpu(0);
    if (argc == 1) return compute(NULL), 0;
    open_surface();
    printf("%d\n", getpid()), fflush(stdout);
    long launches = 0, round = 0;
    for (const time_t end = time(NULL) + atol(argv[1]); time(NULL) < end; round++) {
        char name[32];
        snprintf(name, sizeof name, "round %ld", round);
        nvtxRangePushA(name);
        pthread_t thread;
        REQUIRE(!pthread_create(&thread, NULL, compute, NULL) && !pthread_join(thread, NULL));
        launches += STEPS;
        glClear(GL_COLOR_BUFFER_BIT);
        REQUIRE(eglSwapBuffers(eglGetCurrentDisplay(), eglGetCurrentSurface(EGL_DRAW)));
        glFinish();
        nvtxRangePop();
        if (round % ROUNDS_PER_CHILD == 0) {
            int child, status;
            REQUIRE(!posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], NULL}, environ));
            REQUIRE(waitpid(child, &status, 0) == child && status == 0);
            launches += STEPS;
        }
        usleep(PAUSE_US);
    }
    printf("%ld\n", launches);
}
