/* Prints every answer that could show a program that its queues are being profiled. */
#include "common.h"
#include <semaphore.h>

static sem_t called_back;

static void show_times(cl_event event) {
    cl_ulong time = 0;
    const cl_int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
    printf("times: status %d, %s\n", status, time ? "given" : "untouched");
}

static void in_callback(cl_event event, cl_int status, void *unused) {
    show_times(event);
    sem_post(&called_back);
}

static void examine(const struct gpu *gpu, cl_command_queue queue) {
    const cl_command_queue_info names[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY};
    for (int name = 0; name < 2; name++) {
        cl_ulong words[8] = {0};
        size_t size = 99;
        printf("info: status %d,", clGetCommandQueueInfo(queue, names[name], sizeof words, words, &size));
        for (size_t i = 0; i < size / sizeof *words && i < 8; i++) printf(" %lx", words[i]);
        printf(" (%zu bytes)\n", size);
    }
    cl_event event, gate = clCreateUserEvent(gpu->context, NULL);
    CHECK(clEnqueueNDRangeKernel(queue, gpu->increment, 1, NULL, (size_t[]){1}, NULL, 1, &gate, &event));
    CHECK(clSetEventCallback(event, CL_COMPLETE, in_callback, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    sem_wait(&called_back);
    show_times(event);
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseCommandQueue(queue));
}

int main(void) {
    struct gpu gpu = open_gpu(0);
    sem_init(&called_back, 0, 0);
    const cl_queue_properties *lists[] = {
        NULL,
        (cl_queue_properties[]){0},
        (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
        (cl_queue_properties[]){CL_QUEUE_PROPERTIES, 0, 0},
        (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
    };
    examine(&gpu, clCreateCommandQueue(gpu.context, gpu.device, 0, NULL));
    examine(&gpu, clCreateCommandQueue(gpu.context, gpu.device, CL_QUEUE_PROFILING_ENABLE, NULL));
    for (int i = 0; i < 5; i++) examine(&gpu, clCreateCommandQueueWithProperties(gpu.context, gpu.device, lists[i], NULL));
}
