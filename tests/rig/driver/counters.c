// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The PMUs, with the names, fields and units of the real ones. */
#include "standin.h"

#define ACTUAL_MHZ 600
#define REQUESTED_MHZ 900

/* The rate at which a counter equals its tally. */
#define SAME NSEC_PER_SEC

const struct counters i915_counters = {
    .name = "i915", .term = "config=0x%llx",
    .fields = (const struct field[]){{"i915_eventid", "config:0-20"}, {}},
    .events = (const struct counter[]){
        {"rcs0-busy", 0x0000, "ns", .tally = RENDERING, .rate = SAME},
        {"rcs0-wait", 0x0001, "ns"},
        {"rcs0-sema", 0x0002, "ns"},
        {"bcs0-busy", 0x1000, "ns", .tally = COPYING, .rate = SAME},
        {"bcs0-wait", 0x1001, "ns"},
        {"bcs0-sema", 0x1002, "ns"},
        {"actual-frequency", 0x100000, "M", .base_rate = ACTUAL_MHZ},
        {"requested-frequency", 0x100001, "M", .base_rate = REQUESTED_MHZ},
        {"interrupts", 0x100002, .tally = FINISHED, .rate = SAME},
        {"rc6-residency", 0x100003, "ns", .tally = ASLEEP, .rate = SAME},
        {"software-gt-awake-time", 0x100004, "ns", .tally = AWAKE, .rate = SAME},
        {},
    },
};

#define XE_TICKS 19200000
#define XE_COPY (1 << 20)

const struct counters xe_counters = {
    .name = "xe_0000_00_02.0", .term = "event=0x%02llx",
    .fields = (const struct field[]){
        {"event", "config:0-11"}, {"engine_instance", "config:12-19"}, {"engine_class", "config:20-27"},
        {"function", "config:44-59"}, {"gt", "config:60-63"}, {},
    },
    .events = (const struct counter[]){
        {"gt-c6-residency", 0x01, "ms", .tally = ASLEEP, .rate = MSEC_PER_SEC},
        {"engine-active-ticks", 0x02, .tally = RENDERING, .rate = XE_TICKS},
        {"engine-total-ticks", 0x03, .base_rate = XE_TICKS},
        {NULL, XE_COPY | 0x02, .tally = COPYING, .rate = XE_TICKS},
        {NULL, XE_COPY | 0x03, .base_rate = XE_TICKS},
        {"gt-actual-frequency", 0x04, "MHz", .per_read = ACTUAL_MHZ},
        {"gt-requested-frequency", 0x05, "MHz", .per_read = REQUESTED_MHZ},
        {},
    },
};

#define WATT (1ULL << 32)
#define JOULES "Joules", "2.3283064365386962890625e-10"

const struct counters power_counters = {
    .name = "power", .term = "event=0x%02llx", .capabilities = PERF_PMU_CAP_NO_EXCLUDE,
    .fields = (const struct field[]){{"event", "config:0-7"}, {}},
    .events = (const struct counter[]){
        {"energy-pkg", 0x02, JOULES, .base_rate = 20 * WATT},
        {"energy-gpu", 0x04, JOULES, .tally = RENDERING, .rate = 10 * WATT, .base_rate = 2 * WATT},
        {},
    },
};

/* It counts cache lines. */
#define MIB (1024 * 1024 / 64)
#define MEBIBYTES "MiB", "6.103515625e-5"

const struct counters imc_counters = {
    .name = "uncore_imc", .term = "event=0x%02llx", .capabilities = PERF_PMU_CAP_NO_EXCLUDE,
    .fields = (const struct field[]){{"event", "config:0-7"}, {}},
    .events = (const struct counter[]){
        {"data_reads", 0x01, MEBIBYTES, .base_rate = 1000 * MIB},
        {"data_writes", 0x02, MEBIBYTES, .base_rate = 500 * MIB},
        {},
    },
};

const struct counters ddr_counters = {
    .name = "imx8_ddr0", .term = "event=0x%02llx", .capabilities = PERF_PMU_CAP_NO_EXCLUDE,
    .fields = (const struct field[]){
        {"event", "config:0-7"}, {"axi_id", "config1:0-15"}, {"axi_mask", "config1:16-31"}, {},
    },
    .events = (const struct counter[]){
        {"read-cycles", 0x2a, .base_rate = 10000000},
        {"write-cycles", 0x2b, .base_rate = 5000000},
        {"axid-read", 0x41, .base_rate = 160000000},
        {"axid-write", 0x42, .base_rate = 80000000},
        {},
    },
};
