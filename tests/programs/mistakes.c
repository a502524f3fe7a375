/* Makes calls that fail, some with pointers that must not be followed, and prints what each gave. */
#include "common.h"
#include <errno.h>

#define SHOW(call) (errno = 1234, status = (call), printf("%d %d\n", status, errno))

int main(void) {
    struct gpu gpu = open_gpu(0);
    void *const unmapped = (void *)8;
    cl_event event = (cl_event)0x55;
    cl_int status;
    char data[8];
    for (int i = 0; i < 3; i++) SHOW(clSetKernelArg(gpu.increment, 9, 8, unmapped));
    SHOW(clEnqueueReadBuffer(gpu.queue, gpu.buffer, CL_TRUE, BUFFER_BYTES, 8, data, 0, NULL, &event));
    SHOW(clEnqueueNDRangeKernel(NULL, gpu.increment, 3, unmapped, unmapped, unmapped, 0, NULL, &event));
    SHOW(clGetDeviceIDs(gpu.platform, CL_DEVICE_TYPE_ALL, 0, NULL, NULL));
    SHOW(clFlush(gpu.queue));
    printf("%p %p\n", (void *)event, (void *)clCreateKernel(gpu.program, "no\033[2Jsuch", NULL));
    return 3;
}
