#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_events.h"

#if !defined(LTTNG_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_EVENTS_H
#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(bench, set_argument,
    LTTNG_UST_TP_ARGS(const void *, kernel, unsigned, index, size_t, size, const void *, value),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer_hex(uintptr_t, kernel, (uintptr_t)kernel)
        lttng_ust_field_integer(unsigned, index, index)
        lttng_ust_field_sequence(char, value, value, size_t, size)))

LTTNG_UST_TRACEPOINT_EVENT(bench, launch,
    LTTNG_UST_TP_ARGS(const void *, queue, const void *, kernel, unsigned, dimensions, const size_t *, global),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer_hex(uintptr_t, queue, (uintptr_t)queue)
        lttng_ust_field_integer_hex(uintptr_t, kernel, (uintptr_t)kernel)
        lttng_ust_field_sequence(size_t, global, global, unsigned, dimensions)))

LTTNG_UST_TRACEPOINT_EVENT(bench, leave,
    LTTNG_UST_TP_ARGS(int, status),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, status, status)))

#endif
#include <lttng/tracepoint-event.h>
