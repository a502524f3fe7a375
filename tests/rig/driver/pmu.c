// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Makes a whole-device PMU, with its files, from a table. */
#include <linux/module.h>

#include "standin.h"

#define MOST_FILES 40

struct text {
    struct device_attribute attribute;
    char name[48], content[48];
};

struct folder {
    struct attribute_group group;
    struct attribute *attributes[MOST_FILES + 1];
    struct text texts[MOST_FILES];
    int count;
};

static struct unit {
    struct pmu pmu;
    const struct counters *counters;
    struct folder top, format, events;
    const struct attribute_group *groups[4];
} units[3];
static int unit_count;

static u64 value(const struct counter *counter) {
    u64 tallies[TALLIES];
    hardware_read(tallies);
    return mul_u64_u64_div_u64(tallies[counter->tally], counter->rate, NSEC_PER_SEC) +
           mul_u64_u64_div_u64(tallies[ELAPSED], counter->base_rate, NSEC_PER_SEC);
}

/* Any CPU is accepted, as by Linux 7.2, so a tool that ignores cpumask counts double. */
static int event_init(struct perf_event *event) {
    if (event->attr.type != event->pmu->type) return -ENOENT;
    if (is_sampling_event(event) || event->cpu < 0 || event->attach_state & PERF_ATTACH_TASK) return -EINVAL;
    const struct unit *unit = container_of(event->pmu, struct unit, pmu);
    for (const struct counter *counter = unit->counters->events; counter->name || counter->config; counter++) {
        if (counter->config != event->attr.config) continue;
        event->pmu_private = (void *)counter;
        return 0;
    }
    return -ENOENT;
}

static void event_read(struct perf_event *event) {
    if (event->hw.state & PERF_HES_STOPPED) return;
    const struct counter *counter = event->pmu_private;
    const u64 now = value(counter);
    local64_add(now - local64_xchg(&event->hw.prev_count, now) + counter->per_read, &event->count);
}

static void event_start(struct perf_event *event, int flags) {
    local64_set(&event->hw.prev_count, value(event->pmu_private));
    event->hw.state = 0;
}

static void event_stop(struct perf_event *event, int flags) {
    event_read(event);
    event->hw.state = PERF_HES_STOPPED;
}

static int event_add(struct perf_event *event, int flags) {
    event->hw.state = PERF_HES_STOPPED;
    if (flags & PERF_EF_START) event_start(event, flags);
    return 0;
}

static ssize_t show(struct device *device, struct device_attribute *attribute, char *page) {
    return sysfs_emit(page, "%s\n", container_of(attribute, struct text, attribute)->content);
}

static void add_file(struct folder *folder, const char *name, const char *suffix, const char *content) {
    if (!content || WARN_ON(folder->count == MOST_FILES)) return;
    struct text *text = &folder->texts[folder->count];
    snprintf(text->name, sizeof text->name, "%s%s", name, suffix);
    strscpy(text->content, content);
    text->attribute = (struct device_attribute){.attr = {.name = text->name, .mode = 0444}, .show = show};
    folder->attributes[folder->count++] = &text->attribute.attr;
}

static const struct attribute_group *group(struct folder *folder, const char *name) {
    folder->group = (struct attribute_group){.name = name, .attrs = folder->attributes};
    return &folder->group;
}

int pmu_start(const struct counters *counters) {
    if (WARN_ON(unit_count == ARRAY_SIZE(units))) return -ENOSPC;
    struct unit *unit = &units[unit_count];
    /* Not 0, which is what a tool would guess. */
    add_file(&unit->top, "cpumask", "", "1");
    for (const struct field *field = counters->fields; field->name; field++) {
        add_file(&unit->format, field->name, "", field->bits);
    }
    for (const struct counter *counter = counters->events; counter->name || counter->config; counter++) {
        if (!counter->name) continue;
        char term[32];
        snprintf(term, sizeof term, counters->term, counter->config);
        add_file(&unit->events, counter->name, "", term);
        add_file(&unit->events, counter->name, ".unit", counter->unit);
        add_file(&unit->events, counter->name, ".scale", counter->scale);
    }
    unit->counters = counters;
    unit->groups[0] = group(&unit->top, NULL);
    unit->groups[1] = group(&unit->format, "format");
    unit->groups[2] = group(&unit->events, "events");
    unit->pmu = (struct pmu){
        .module = THIS_MODULE, .task_ctx_nr = perf_invalid_context, .capabilities = counters->capabilities,
        .attr_groups = unit->groups, .event_init = event_init, .add = event_add, .del = event_stop,
        .start = event_start, .stop = event_stop, .read = event_read,
    };
    const int error = perf_pmu_register(&unit->pmu, counters->name, -1);
    if (!error) unit_count++;
    return error;
}

void pmus_stop(void) {
    while (unit_count) perf_pmu_unregister(&units[--unit_count].pmu);
}
