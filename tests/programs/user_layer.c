/* A layer of the user's own, which says that it was loaded and changes nothing. */
#include "common.h"

cl_int clGetLayerInfo(cl_uint name, size_t capacity, cl_uint *value, size_t *size) {
    if (name != 0x4240) return CL_INVALID_VALUE;
    if (value) *value = 100;
    if (size) *size = sizeof *value;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint slots, const void *target, cl_uint *slots_out, const void **table_out) {
    fputs("user layer\n", stderr);
    *slots_out = slots;
    *table_out = target;
    return CL_SUCCESS;
}
