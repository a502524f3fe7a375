/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the driver's files share. */
#pragma once
#include <drm/gpu_scheduler.h>
#include <linux/perf_event.h>
#include <linux/version.h>

#include "ioctls.h"

/* Where Intel's integrated GPUs sit. Ours is a platform device of that name. */
#define ADDRESS "0000:00:02.0"

extern const char *const ring_names[RINGS];

/* An open file of the device. Its jobs may outlive it, and each holds a reference. */
struct client {
    struct kref references;
    u64 id, memory_bytes, finished_ns[RINGS];
    struct mutex lock;
    struct drm_sched_entity entities[RINGS];
    struct dma_fence *last[RINGS];
};

struct job {
    struct drm_sched_job base;
    struct client *client;
    enum ring ring;
    u64 start_ns, length_ns;
    struct list_head link;
    struct dma_fence *fence;
};

/* What the hardware tallies since it was started: nanoseconds, but for the count of FINISHED jobs. */
enum tally { NOTHING, ELAPSED, RENDERING, COPYING, AWAKE, ASLEEP, FINISHED, TALLIES };

/* hardware.c */
void hardware_start(void);
void hardware_stop(void);
struct dma_fence *hardware_run(struct job *job);
void hardware_read(u64 tallies[TALLIES]);
u64 hardware_client_ns(const struct client *client, enum ring ring);

/* scheduler.c */
int scheduler_start(struct device *device);
void scheduler_stop(void);
struct client *client_open(u64 id);
void client_close(struct client *client);
int client_push(struct client *client, enum ring ring, u64 length_ns);
int client_wait(struct client *client);

/* device.c */
int device_start(struct device *parent, const char *name);
void device_stop(void);

/* An event. It counts `rate` per 10^9 of its tally, `base_rate` per second, and `per_read` at each read. */
struct counter {
    const char *name; /* Without one it can be opened, but is not listed. */
    u64 config;
    const char *unit, *scale;
    enum tally tally;
    u64 rate, base_rate, per_read;
};

struct field {
    const char *name, *bits;
};

/* A PMU. Both lists end with an empty entry. */
struct counters {
    const char *name, *term; /* The term is how an event's file spells its config. */
    int capabilities;
    const struct field *fields;
    const struct counter *events;
};

/* counters.c */
extern const struct counters i915_counters, xe_counters, power_counters, imc_counters, ddr_counters;

/* pmu.c */
int pmu_start(const struct counters *counters);
void pmus_stop(void);
