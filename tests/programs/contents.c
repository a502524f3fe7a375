/* Moves the same 512 bytes in every way, and then others. Each copy is on a line of its own. */
#include "common.h"

#define NO_EVENTS 0, NULL, NULL

enum { BYTES = 512 };

static void CL_CALLBACK ignore(cl_event event, cl_int status, void *data) {}

int main(void) {
    static char packed[BYTES], padded[2 * BYTES + 64], back[BYTES], late[BYTES];
    const size_t zero[3] = {0}, box[3] = {32, 16, 1}, pixels[3] = {2, 16, 1};
    for (int at = 0; at < BYTES; at++) padded[64 + at / 32 * 64 + at % 32] = packed[at] = at % 101;
    struct gpu gpu = open_gpu(0);
    cl_command_queue queue = gpu.queue;
    cl_mem buffer = gpu.buffer, pinned = clCreateBuffer(gpu.context, CL_MEM_ALLOC_HOST_PTR, 3000, NULL, NULL);
    const cl_image_format four_floats = {CL_RGBA, CL_FLOAT};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 16};
    cl_mem image = clCreateImage(gpu.context, 0, &four_floats, &shape, NULL, NULL);
    char *shared = clSVMAlloc(gpu.context, 0, 2000, 0);

    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 8, BYTES, packed, NO_EVENTS));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 8, BYTES, back, NO_EVENTS));
    CHECK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, (size_t[]){4, 8, 0}, (size_t[]){0, 1, 0}, box, 128, 0, 64, 0, padded, NO_EVENTS));
    CHECK(clEnqueueWriteImage(queue, image, CL_TRUE, zero, pixels, 64, 0, padded + 64, NO_EVENTS));
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, zero, pixels, 0, 0, back, NO_EVENTS));
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared + 100, packed, BYTES, NO_EVENTS));
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, back, shared + 100, BYTES, NO_EVENTS));

    /* The read has brought nothing when its call returns, and its bytes are changed as soon as it is over. */
    cl_event gate = close_gate(&gpu), done;
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 8, BYTES, late, NO_EVENTS));
    CHECK(clEnqueueWriteBuffer(queue, pinned, CL_FALSE, 0, BYTES, late, NO_EVENTS));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    late[0]++;
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 8, BYTES, late, NO_EVENTS));

    gate = close_gate(&gpu);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 8, BYTES, back, 0, NULL, &done));
    CHECK(clSetEventCallback(done, CL_COMPLETE, ignore, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));

    CHECK(clRetainMemObject(image));
    CHECK(clReleaseMemObject(image));
    clSVMFree(gpu.context, shared);
    CHECK(clReleaseMemObject(pinned));
    CHECK(clReleaseMemObject(image));
}
