/* Launches a kernel twice, and prints all that could give its twin away. */
#include "twins.h"
#include <dirent.h>

#define NUMBER(query, ...) ({ cl_uint n; CHECK(query(__VA_ARGS__, sizeof n, &n, NULL)); n; })
#define TEXT(query, ...) ({ static char text[4096]; CHECK(query(__VA_ARGS__, sizeof text, text, NULL)); text; })

static volatile int is_destroyed;

static void CL_CALLBACK note_end(cl_context context, void *unused) { is_destroyed = 1; }

static int descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

int main(void) {
    struct gpu gpu = open_bare();
    CHECK(clSetContextDestructorCallback(gpu.context, note_end, NULL));
    gpu.program = built(from_source(gpu.context, KERNELS), "-cl-kernel-arg-info");
    cl_kernel add = make_kernel(&gpu, "add");
    printf("with an argument unset: %d\n", run(gpu.queue, add, 0, NULL, NULL));
    CHECK(clSetKernelArg(add, 1, sizeof(int), &(int){5}));
    const cl_uint references = NUMBER(clGetContextInfo, gpu.context, CL_CONTEXT_REFERENCE_COUNT);

    cl_event event;
    CHECK(run(gpu.queue, add, 0, NULL, &event));
    printf("a third argument: %d\n", clSetKernelArg(add, 2, sizeof gpu.buffer, &gpu.buffer));
    printf("its name: %d\n", clGetKernelArgInfo(add, 2, CL_KERNEL_ARG_NAME, 0, NULL, &(size_t){0}));
    printf("a wrong size: %d\n", clSetKernelArg(add, 1, 1, "x"));
    printf("no queue: %d\n", run(NULL, add, 0, NULL, NULL));
    const size_t huge = 1 << 20;
    printf("huge groups: %d\n", clEnqueueNDRangeKernel(gpu.queue, add, 1, NULL, &huge, &huge, 0, NULL, NULL));
    printf("no dimension: %d\n", clEnqueueNDRangeKernel(gpu.queue, add, 0, NULL, &huge, NULL, 0, NULL, NULL));
    CHECK(run(gpu.queue, add, 1, &event, NULL));
    show("results", &gpu);
    printf("event: %x %d\n", NUMBER(clGetEventInfo, event, CL_EVENT_COMMAND_TYPE),
           NUMBER(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS));
    CHECK(clReleaseEvent(event));

    cl_program owner;
    CHECK(clGetKernelInfo(add, CL_KERNEL_PROGRAM, sizeof owner, &owner, NULL));
    printf("arguments: %u, the last %s\n", NUMBER(clGetKernelInfo, add, CL_KERNEL_NUM_ARGS),
           TEXT(clGetKernelArgInfo, add, 1, CL_KERNEL_ARG_NAME));
    printf("its own program and source: %d %d\n", owner == gpu.program,
           !strcmp(TEXT(clGetProgramInfo, owner, CL_PROGRAM_SOURCE), KERNELS));
    printf("options: %s\n", TEXT(clGetProgramBuildInfo, owner, gpu.device, CL_PROGRAM_BUILD_OPTIONS));
    printf("log: %s\n", TEXT(clGetProgramBuildInfo, owner, gpu.device, CL_PROGRAM_BUILD_LOG));
    printf("references: %u %u\n", NUMBER(clGetKernelInfo, add, CL_KERNEL_REFERENCE_COUNT),
           NUMBER(clGetProgramInfo, owner, CL_PROGRAM_REFERENCE_COUNT));
    /* The driver frees finished commands a little later, and keeps the buffer's last. */
    int added = 0;
    for (int i = 0; i < 2000; i++, usleep(5000))
        if ((added = NUMBER(clGetContextInfo, gpu.context, CL_CONTEXT_REFERENCE_COUNT) - references) <= 1) break;
    printf("the context has gained at most one: %d\n", added == 0 || added == 1);
    printf("descriptors: %d\n", descriptors());

    CHECK(clReleaseProgram(gpu.program));
    CHECK(clReleaseKernel(add));
    CHECK(clReleaseMemObject(gpu.buffer));
    CHECK(clReleaseCommandQueue(gpu.queue));
    CHECK(clReleaseContext(gpu.context));
    for (int i = 0; i < 2000 && !is_destroyed; i++) usleep(5000);
    printf("the context is gone: %d\n", is_destroyed);
}
