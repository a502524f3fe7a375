// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Passes clients' jobs through the kernel's own scheduler, which is what emits the gpu_scheduler events. */
#include <linux/wait_bit.h>

#include "standin.h"

/* How many jobs a ring holds. With more than one, a job's run event can come before the previous one's done event. */
#define CREDITS 2

static struct drm_gpu_scheduler schedulers[RINGS];
static struct workqueue_struct *workers[RINGS];
static atomic_t live_jobs;

static void free_client(struct kref *references) { kfree(container_of(references, struct client, references)); }

static struct dma_fence *run_job(struct drm_sched_job *base) {
    return hardware_run(container_of(base, struct job, base));
}

static void free_job(struct drm_sched_job *base) {
    struct job *job = container_of(base, struct job, base);
    drm_sched_job_cleanup(base);
    dma_fence_put(job->fence);
    kref_put(&job->client->references, free_client);
    kfree(job);
    if (atomic_dec_and_test(&live_jobs)) wake_up_var(&live_jobs);
}

static const struct drm_sched_backend_ops ops = {.run_job = run_job, .free_job = free_job};

static int start_ring(enum ring ring, struct device *device) {
    /* Of high priority, so that a ring does not run dry while the program under test has the CPU. */
    workers[ring] = alloc_ordered_workqueue("%s", WQ_HIGHPRI, ring_names[ring]);
    if (!workers[ring]) return -ENOMEM;
    const struct drm_sched_init_args args = {
        .ops = &ops, .submit_wq = workers[ring], .num_rqs = DRM_SCHED_PRIORITY_COUNT, .credit_limit = CREDITS,
        .timeout = MAX_SCHEDULE_TIMEOUT, .name = ring_names[ring], .dev = device,
    };
    const int error = drm_sched_init(&schedulers[ring], &args);
    if (error) destroy_workqueue(workers[ring]);
    return error;
}

static void stop_ring(enum ring ring) {
    drm_sched_fini(&schedulers[ring]);
    destroy_workqueue(workers[ring]);
}

int scheduler_start(struct device *device) {
    for (int ring = 0; ring < RINGS; ring++) {
        const int error = start_ring(ring, device);
        if (error) {
            while (ring--) stop_ring(ring);
            return error;
        }
    }
    return 0;
}

void scheduler_stop(void) {
    /* A killed client leaves jobs on the rings. */
    wait_var_event(&live_jobs, !atomic_read(&live_jobs));
    for (int ring = 0; ring < RINGS; ring++) stop_ring(ring);
}

struct client *client_open(u64 id) {
    struct client *client = kzalloc(sizeof *client, GFP_KERNEL);
    if (!client) return NULL;
    kref_init(&client->references);
    mutex_init(&client->lock);
    client->id = id;
    for (int ring = 0; ring < RINGS; ring++) {
        struct drm_gpu_scheduler *scheduler = &schedulers[ring];
        /* It fails only for a wrong argument, and keeps no pointer to a list of one. */
        WARN_ON(drm_sched_entity_init(&client->entities[ring], DRM_SCHED_PRIORITY_NORMAL, &scheduler, 1, NULL));
    }
    return client;
}

void client_close(struct client *client) {
    for (int ring = 0; ring < RINGS; ring++) {
        drm_sched_entity_destroy(&client->entities[ring]);
        dma_fence_put(client->last[ring]);
    }
    kref_put(&client->references, free_client);
}

int client_push(struct client *client, enum ring ring, u64 length_ns) {
    struct job *job = kzalloc(sizeof *job, GFP_KERNEL);
    if (!job) return -ENOMEM;
    *job = (struct job){.client = client, .ring = ring, .length_ns = length_ns};
    guard(mutex)(&client->lock);
    const int error = drm_sched_job_init(&job->base, &client->entities[ring], 1, client, client->id);
    if (error) {
        kfree(job);
        return error;
    }
    kref_get(&client->references);
    atomic_inc(&live_jobs);
    drm_sched_job_arm(&job->base);
    dma_fence_put(client->last[ring]);
    client->last[ring] = dma_fence_get(&job->base.s_fence->finished);
    drm_sched_entity_push_job(&job->base);
    return 0;
}

int client_wait(struct client *client) {
    long error = 0;
    for (int ring = 0; ring < RINGS && !error; ring++) {
        mutex_lock(&client->lock);
        struct dma_fence *last = dma_fence_get(client->last[ring]);
        mutex_unlock(&client->lock);
        if (last) error = dma_fence_wait(last, true);
        dma_fence_put(last);
    }
    return error;
}
