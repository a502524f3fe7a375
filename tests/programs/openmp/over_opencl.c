/* A stand-in OpenMP runtime that works as LLVM's does on a GPU: through another API, which it waits for only at the end of
   a region, and with a pool of memory. */
#include "../common.h"
#include "stand_in.h"

static struct gpu gpu;
static int numbers[BUFFER_BYTES / sizeof(int)];

__attribute__((noinline)) static void run_region(void) {
    static cl_mem pooled;
    const void *code = __builtin_return_address(0);
    const size_t bytes = sizeof numbers;
    TARGET(ompt_target, ompt_scope_begin, code);
    DATA(ompt_scope_begin, ompt_target_data_alloc, numbers, HOST, NULL, DEVICE, bytes, code);
    if (!pooled) REQUIRE(pooled = clCreateBuffer(gpu.context, 0, bytes, NULL, NULL));
    DATA(ompt_scope_end, ompt_target_data_alloc, numbers, HOST, pooled, DEVICE, bytes, code);

    DATA(ompt_scope_begin, ompt_target_data_transfer_to_device, numbers, HOST, pooled, DEVICE, bytes, code);
    CHECK(clEnqueueWriteBuffer(gpu.queue, pooled, CL_TRUE, 0, bytes, numbers, 0, NULL, NULL));
    DATA(ompt_scope_end, ompt_target_data_transfer_to_device, numbers, HOST, pooled, DEVICE, bytes, code);

    cl_event gate = close_gate(&gpu);
    SUBMIT(ompt_scope_begin);
    CHECK(clSetKernelArg(gpu.increment, 0, sizeof pooled, &pooled));
    launch(gpu.queue, gpu.increment, 1);
    SUBMIT(ompt_scope_end);

    DATA(ompt_scope_begin, ompt_target_data_transfer_from_device, pooled, DEVICE, numbers, HOST, bytes, code);
    CHECK(clEnqueueReadBuffer(gpu.queue, pooled, CL_FALSE, 0, bytes, numbers, 0, NULL, NULL));
    DATA(ompt_scope_end, ompt_target_data_transfer_from_device, pooled, DEVICE, numbers, HOST, bytes, code);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(gpu.queue));

    DATA(ompt_scope_begin, ompt_target_data_delete, pooled, DEVICE, NULL, -1, 0, code);
    DATA(ompt_scope_end, ompt_target_data_delete, pooled, DEVICE, NULL, -1, 0, code);
    TARGET(ompt_target, ompt_scope_end, code);
}

int main(void) {
    REQUIRE(start_tool());
    gpu = open_gpu(0);
    for (volatile int step = 0; step < 3; step++) run_region(); /* REGION */
    REQUIRE(numbers[0] == 3);
}
