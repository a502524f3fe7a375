/* Moves memory in every way, each with a size of its own. */
#include "common.h"

#define NO_EVENTS 0, NULL, NULL

int main(void) {
    static char host[BUFFER_BYTES], other_host[BUFFER_BYTES];
    const size_t zero[3] = {0};
    const int pattern = 7;
    struct gpu gpu = open_gpu(0);
    cl_command_queue queue = gpu.queue;
    cl_mem buffer = gpu.buffer, other = clCreateBuffer(gpu.context, 0, BUFFER_BYTES, NULL, NULL);

    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 8, 100, host, NO_EVENTS));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 8, 200, host, NO_EVENTS));
    CHECK(clEnqueueCopyBuffer(queue, buffer, other, 0, 16, 300, NO_EVENTS));
    CHECK(clEnqueueFillBuffer(queue, buffer, &pattern, sizeof pattern, 0, 400, NO_EVENTS));
    CHECK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, zero, zero, (size_t[]){5, 3, 2}, 64, 0, 32, 0, host, NO_EVENTS));

    void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 500, NO_EVENTS, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
    mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, 600, NO_EVENTS, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));

    const cl_image_format four_floats = {CL_RGBA, CL_FLOAT};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
    cl_mem image = clCreateImage(gpu.context, 0, &four_floats, &shape, NULL, NULL);
    CHECK(clEnqueueWriteImage(queue, image, CL_TRUE, zero, (size_t[]){8, 7, 1}, 0, 0, host, NO_EVENTS));
    CHECK(clEnqueueCopyImageToBuffer(queue, image, buffer, zero, (size_t[]){3, 3, 1}, 0, NO_EVENTS));

    char *shared = clSVMAlloc(gpu.context, 0, BUFFER_BYTES, 0);
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared + 100, host, 700, NO_EVENTS));
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, shared, 800, NO_EVENTS));
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, other_host, 900, NO_EVENTS));
    clSVMFree(gpu.context, shared);

    CHECK(clEnqueueNDRangeKernel(queue, gpu.increment, 2, (size_t[]){1, 2}, (size_t[]){8, 6}, (size_t[]){4, 3}, NO_EVENTS));
    CHECK(clFinish(queue));
}
