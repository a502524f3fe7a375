/* kernels FILE.spv [KERNEL WORK_ITEMS]...
 * Launches kernels of OpenCL IL in groups of 64, and prints what the program can see of each. */
#include "../common.h"

int main(int argc, char **argv) {
    enum { WORDS = 16384 };
    static cl_uint data[WORDS];
    static char code[1 << 20], again[sizeof code];
    size_t size = fread(code, 1, sizeof code, fopen(argv[1], "rb")), group = 64;
    struct gpu gpu = open_device(0);
    gpu.program = built(clCreateProgramWithIL(gpu.context, code, size, NULL), NULL);
    for (int at = 2; at + 1 < argc; at += 2) {
        for (int i = 0; i < WORDS; i++) data[i] = i < WORDS / 2 ? 0 : i;
        gpu.buffer = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
        cl_kernel kernel = make_kernel(&gpu, argv[at]);
        size_t work_items = atol(argv[at + 1]);
        cl_uint hash = 0, arguments;
        CHECK(clSetKernelArg(kernel, 1, 4, &(cl_uint){1}));
        CHECK(clSetKernelArg(kernel, 2, 4, &(cl_uint){1000}));
        CHECK(clEnqueueNDRangeKernel(gpu.queue, kernel, 1, NULL, &work_items, &group, 0, NULL, NULL));
        CHECK(clEnqueueReadBuffer(gpu.queue, gpu.buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
        CHECK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL));
        CHECK(clGetProgramInfo(gpu.program, CL_PROGRAM_IL, sizeof again, again, NULL));
        for (int i = 0; i < WORDS; i++) hash = hash * 31 + data[i];
        printf("%s %08x %u %d\n", argv[at], hash, arguments, memcmp(code, again, size));
    }
}
