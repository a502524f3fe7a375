/* A user's own OMPT tool. */
#include <omp-tools.h>
#include <stdio.h>

static int initialize(ompt_function_lookup_t look_up, int host, ompt_data_t *data) {
    (void)look_up, (void)host, (void)data;
    puts("the user's tool runs");
    return 1;
}

static void finalize(ompt_data_t *data) { (void)data; }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    (void)version, (void)runtime;
    static ompt_start_tool_result_t result = {initialize, finalize, {0}};
    return &result;
}
