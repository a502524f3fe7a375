/* builds MODE: builds programs in one of many ways, and launches the kernel of each. */
#include "twins.h"
#include <sys/stat.h>

static struct gpu gpu;

static void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "w");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
}

static void write_text(const char *path, const char *text) { write_file(path, text, strlen(text)); }

static void try(cl_program program, const char *name) {
    gpu.program = program;
    cl_kernel kernel = make_kernel(&gpu, name);
    CHECK(run(gpu.queue, kernel, 0, NULL, NULL));
    show(name, &gpu);
    CHECK(clReleaseKernel(kernel));
}

/* By the time of the launches, the program is in another folder and its headers have changed or gone. */
static void includes(void) {
    mkdir("work", 0700), mkdir("work/headers", 0700);
    REQUIRE(!chdir("work"));
    write_text("headers/step.h", "int step_size(void) {\n    return 3;\n}\n");
    write_text("headers/named.h", "#define STEP 50\n");
    cl_program plain = from_source(gpu.context, "#include \"step.h\"\n"
                                                "__kernel void plain(__global int *a) { a[get_global_id(0)] += step_size(); }");
    cl_program named = from_source(gpu.context, "#include HEADER\n"
                                                "__kernel void named(__global int *a) { a[get_global_id(0)] += STEP; }");
    built(plain, "-I headers"), built(named, "-Iheaders -DHEADER=<named.h>");
    REQUIRE(!unlink("headers/step.h"));
    write_text("headers/named.h", "#define STEP 900\n");
    REQUIRE(!chdir(".."));
    try(plain, "plain"), try(named, "named");
}

static void options(void) {
    cl_program program = from_source(gpu.context, "__kernel void chosen(__global int *a) {\n"
                                                  "#if __OPENCL_C_VERSION__ == 110 && defined cl_khr_fp64\n"
                                                  "    a[get_global_id(0)] += STEP;\n"
                                                  "#else\n"
                                                  "    a[get_global_id(0)] -= STEP;\n"
                                                  "#endif\n"
                                                  "}\n");
    try(built(program, "-cl-std=CL1.1 -D STEP=100 -Werror"), "chosen");
    try(built(program, "-cl-std=CL1.2 -D STEP=1"), "chosen");
}

static void linked(void) {
    cl_program header = from_source(gpu.context, "int twice(int n);\n"), parts[] = {
        from_source(gpu.context, "#include \"twice.h\"\n"
                                 "__kernel void linked(__global int *a) { a[get_global_id(0)] += twice(STEP); }"),
        from_source(gpu.context, "int twice(int n) {\n    return 2 * n;\n}\n"),
    };
    CHECK(clCompileProgram(parts[0], 0, NULL, "-DSTEP=21", 1, &header, &(const char *){"twice.h"}, NULL, NULL));
    CHECK(clCompileProgram(parts[1], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program program = clLinkProgram(gpu.context, 0, NULL, NULL, 2, parts, NULL, NULL, NULL);
    CHECK(clReleaseProgram(header) | clReleaseProgram(parts[0]) | clReleaseProgram(parts[1]));
    try(program, "linked");
}

static void devices(void) {
    cl_device_id devices[2];
    CHECK(clGetContextInfo(gpu.context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL));
    gpu.program = built(from_source(gpu.context, KERNELS), NULL);
    cl_kernel add = adder(&gpu, 1);
    for (int i = 0; i < 4; i++) {
        gpu.queue = clCreateCommandQueue(gpu.context, devices[i % 2], 0, NULL);
        CHECK(run(gpu.queue, add, 0, NULL, NULL));
        show("device", &gpu);
    }
}

/* Keeps its binary in a file, as programs do to start faster. */
static void cached(void) {
    static unsigned char binary[1 << 22];
    unsigned char *address = binary;
    FILE *file = fopen("cached.bin", "r");
    size_t size = file ? fread(binary, 1, sizeof binary, file) : 0;
    const char *source = "__kernel void cached(__global int *a) {\n    a[get_global_id(0)] += 8;\n}\n";
    cl_program program = file ? clCreateProgramWithBinary(gpu.context, 1, &gpu.device, &size, (void *)&address, NULL, NULL)
                              : from_source(gpu.context, source);
    try(built(program, NULL), "cached");
    if (file) return;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    REQUIRE(size <= sizeof binary);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof address, &address, NULL));
    write_file("cached.bin", binary, size);
}

int main(int count, char **words) {
    gpu = open_bare();
    if (!strcmp(words[1], "includes")) includes();
    else if (!strcmp(words[1], "options")) options();
    else if (!strcmp(words[1], "linked")) linked();
    else if (!strcmp(words[1], "devices")) devices();
    else cached();
}
