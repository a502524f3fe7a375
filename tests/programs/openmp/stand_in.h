/* The tool's side of a stand-in OpenMP runtime, built against the real omp-tools.h. */
#pragma once
#include <dlfcn.h>
#include <omp-tools.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICE = 0, HOST = 1 };

static ompt_callback_t callbacks[64];
static ompt_data_t task, region;
static ompt_id_t operation;

#define CALLBACK(name, ...) ((ompt_callback_##name##_t)callbacks[ompt_callback_##name])(__VA_ARGS__)
#define TARGET(kind, endpoint, code) CALLBACK(target_emi, kind, endpoint, DEVICE, &task, NULL, &region, code)
#define SUBMIT(endpoint) CALLBACK(target_submit_emi, endpoint, &region, &operation, 1)
#define DATA(endpoint, type, ...) CALLBACK(target_data_op_emi, endpoint, NULL, &region, &operation, type, __VA_ARGS__)

static ompt_set_result_t set_callback(ompt_callbacks_t event, ompt_callback_t callback) {
    callbacks[event] = callback;
    return ompt_set_always;
}

static int get_task_info(int level, int *flags, ompt_data_t **data, ompt_frame_t **frame, ompt_data_t **team, int *number) {
    (void)level, (void)data, (void)frame, (void)team, (void)number;
    *flags = ompt_task_initial;
    return 2;
}

static ompt_interface_fn_t look_up(const char *name) {
    if (!strcmp(name, "ompt_get_task_info")) return (ompt_interface_fn_t)get_task_info;
    return strcmp(name, "ompt_set_callback") ? NULL : (ompt_interface_fn_t)set_callback;
}

/* Returns whether there is a tool. */
static int start_tool(void) {
    const char *path = getenv("OMP_TOOL_LIBRARIES");
    if (!path) return 0;
    ompt_start_tool_result_t *(*start)(unsigned, const char *) = dlsym(dlopen(path, RTLD_LAZY), "ompt_start_tool");
    ompt_start_tool_result_t *tool = start(202011, "stand-in");
    if (!tool || !tool->initialize(look_up, HOST, &tool->tool_data)) return 0;
    CALLBACK(device_initialize, DEVICE, "stand-in", NULL, NULL, NULL);
    return 1;
}
