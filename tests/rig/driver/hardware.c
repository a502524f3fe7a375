// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Rings that run one job at a time, in order. A job's start and end are fixed when it arrives, so the tallies are
 * exact however late the timer fires. */
#include <linux/hrtimer.h>

#include "standin.h"

const char *const ring_names[RINGS] = {"render", "copy"};

/* Time spent busy: some in the past, and the latest stretch, whose end may be yet to come. */
struct busy {
    u64 earlier_ns, from_ns, until_ns;
};

static struct queue {
    struct list_head jobs;
    struct hrtimer timer;
    struct busy busy;
    u64 context, seqno;
} queues[RINGS];

static struct busy awake;
static u64 started_ns, finished;
static DEFINE_SPINLOCK(fence_lock);
/* Guards all of the above, and the clients' finished_ns. The clock is read under it, so that no tally steps back. */
static DEFINE_SPINLOCK(lock);

static void extend(struct busy *busy, u64 now, u64 until) {
    if (now > busy->until_ns) {
        busy->earlier_ns += busy->until_ns - busy->from_ns;
        busy->from_ns = now;
    }
    busy->until_ns = max(busy->until_ns, until);
}

static u64 so_far(const struct busy *busy, u64 now) {
    return busy->earlier_ns + min(now, busy->until_ns) - busy->from_ns;
}

static const char *driver_name(struct dma_fence *fence) { return KBUILD_MODNAME; }
static const char *timeline_name(struct dma_fence *fence) { return ring_names[fence->context - queues[0].context]; }
static const struct dma_fence_ops fence_ops = {.get_driver_name = driver_name, .get_timeline_name = timeline_name};

static void await_first(struct queue *queue) {
    const struct job *job = list_first_entry_or_null(&queue->jobs, struct job, link);
    if (job) hrtimer_start(&queue->timer, job->start_ns + job->length_ns, HRTIMER_MODE_ABS);
}

static enum hrtimer_restart finish_first(struct hrtimer *timer) {
    struct queue *queue = container_of(timer, struct queue, timer);
    guard(spinlock_irqsave)(&lock);
    struct job *job = list_first_entry(&queue->jobs, struct job, link);
    list_del(&job->link);
    job->client->finished_ns[job->ring] += job->length_ns;
    finished++;
    /* The signal lets the scheduler free the job. */
    struct dma_fence *fence = dma_fence_get(job->fence);
    dma_fence_signal(fence);
    dma_fence_put(fence);
    await_first(queue);
    return HRTIMER_NORESTART;
}

/* Returns a reference to the fence that is signalled at the job's end. The job keeps another. */
struct dma_fence *hardware_run(struct job *job) {
    struct queue *queue = &queues[job->ring];
    job->fence = kzalloc(sizeof *job->fence, GFP_KERNEL);
    if (!job->fence) return ERR_PTR(-ENOMEM);
    guard(spinlock_irqsave)(&lock);
    const u64 now = ktime_get_ns();
    job->start_ns = max(now, queue->busy.until_ns);
    extend(&queue->busy, now, job->start_ns + job->length_ns);
    extend(&awake, now, job->start_ns + job->length_ns);
    dma_fence_init(job->fence, &fence_ops, &fence_lock, queue->context, ++queue->seqno);
    list_add_tail(&job->link, &queue->jobs);
    if (list_is_singular(&queue->jobs)) await_first(queue);
    return dma_fence_get(job->fence);
}

void hardware_read(u64 tallies[TALLIES]) {
    guard(spinlock_irqsave)(&lock);
    const u64 now = ktime_get_ns();
    tallies[NOTHING] = 0;
    tallies[ELAPSED] = now - started_ns;
    tallies[RENDERING] = so_far(&queues[RENDER].busy, now);
    tallies[COPYING] = so_far(&queues[COPY].busy, now);
    tallies[AWAKE] = so_far(&awake, now);
    tallies[ASLEEP] = tallies[ELAPSED] - tallies[AWAKE];
    tallies[FINISHED] = finished;
}

u64 hardware_client_ns(const struct client *client, enum ring ring) {
    guard(spinlock_irqsave)(&lock);
    const u64 now = ktime_get_ns();
    u64 total = client->finished_ns[ring];
    const struct job *job;
    list_for_each_entry(job, &queues[ring].jobs, link) {
        if (job->client == client && now > job->start_ns) total += min(now - job->start_ns, job->length_ns);
    }
    return total;
}

void hardware_start(void) {
    const u64 context = dma_fence_context_alloc(RINGS);
    for (int ring = 0; ring < RINGS; ring++) {
        struct queue *queue = &queues[ring];
        INIT_LIST_HEAD(&queue->jobs);
        queue->context = context + ring;
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
        hrtimer_init(&queue->timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
        queue->timer.function = finish_first;
#else
        hrtimer_setup(&queue->timer, finish_first, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
#endif
    }
    started_ns = ktime_get_ns();
}

void hardware_stop(void) {
    for (int ring = 0; ring < RINGS; ring++) hrtimer_cancel(&queues[ring].timer);
}
