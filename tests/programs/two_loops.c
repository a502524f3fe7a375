/* Launches two kernels in turn, 200 times each. `fixed` makes 50,000 dependent steps, and `varied` as many as the
   argument says. */
#include "common.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    const char *source = "#define LOOP(name) __kernel void name(__global uint *a, int steps) { \\\n"
                         "    uint x = a[0]; while (steps--) x = (x ^ x >> 7) * 2654435761u + 1; a[0] = x; }\n"
                         "LOOP(fixed) LOOP(varied)\n";
    struct gpu gpu = open_gpu(0);
    REQUIRE(gpu.program = clCreateProgramWithSource(gpu.context, 1, &source, NULL, NULL));
    CHECK(clBuildProgram(gpu.program, 0, NULL, NULL, NULL, NULL));
    const cl_kernel kernels[] = {make_kernel(&gpu, "fixed"), make_kernel(&gpu, "varied")};
    const int steps[] = {50000, atoi(argv[1])};
    for (int turn = 0; turn < 400; turn++) {
        CHECK(clSetKernelArg(kernels[turn % 2], 1, sizeof(int), &steps[turn % 2]));
        launch(gpu.queue, kernels[turn % 2], 1);
        first_int(&gpu);
    }
}
