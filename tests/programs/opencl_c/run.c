/* run FILE[,FILE...] OPTIONS [KERNEL:WORK_ITEMS:GROUP_SIZE]...
 * Builds or links the files, and launches each kernel with (uint *out, uint *in), where out[i] is 0 and in[i] is i + 1.
 * Prints a line for each: the words of `out`, up to the last that is not 0. */
#include "../common.h"

enum { WORDS = 1 << 16, MOST_FILES = 4 };

static cl_program load(cl_context context, const char *path) {
    char *text = NULL;
    size_t room = 0;
    FILE *file = fopen(path, "r");
    REQUIRE(file && getdelim(&text, &room, 0, file) > 0);
    return from_source(context, text);
}

static cl_program build(cl_context context, char *paths, const char *options) {
    cl_program parts[MOST_FILES];
    cl_uint count = 0;
    while (paths && count < MOST_FILES) parts[count++] = load(context, strsep(&paths, ","));
    if (count == 1) return built(parts[0], options);
    for (cl_uint i = 0; i < count; i++) CHECK(clCompileProgram(parts[i], 0, NULL, options, 0, NULL, NULL, NULL, NULL));
    return clLinkProgram(context, 0, NULL, "", count, parts, NULL, NULL, NULL);
}

int main(int count, char **arguments) {
    static cl_uint in[WORDS], out[WORDS];
    struct gpu gpu = open_device(0);
    REQUIRE(gpu.program = build(gpu.context, arguments[1], arguments[2]));
    for (int i = 0; i < WORDS; i++) in[i] = i + 1;
    cl_mem input = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, sizeof in, in, NULL);

    for (int at = 3; at < count; at++) {
        char name[64];
        size_t items, group, used = WORDS;
        REQUIRE(sscanf(arguments[at], "%63[^:]:%zu:%zu", name, &items, &group) == 3);
        memset(out, 0, sizeof out);
        gpu.buffer = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, sizeof out, out, NULL);
        cl_kernel kernel = make_kernel(&gpu, name);
        CHECK(clSetKernelArg(kernel, 1, sizeof input, &input));
        CHECK(clEnqueueNDRangeKernel(gpu.queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
        CHECK(clEnqueueReadBuffer(gpu.queue, gpu.buffer, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));
        while (used > 0 && out[used - 1] == 0) used--;
        for (size_t i = 0; i < used; i++) printf("%u ", out[i]);
        puts("");
    }
    CHECK(clFinish(gpu.queue));
}
