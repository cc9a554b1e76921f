/* RAPL through perf_event, for sites that permit this and not powercap. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "source/cpu_list.h"
#include "source/source.h"

#define PMU "/sys/bus/event_source/devices/power"

static const struct event {
    const char *file, *name;
    enum device_kind kind;
    bool per_package;
} events[] = {
    {"energy-pkg", "package", DEVICE_CPU, true},
    {"energy-ram", "dram", DEVICE_DRAM, true},
    {"energy-psys", "psys", DEVICE_DETAIL, false},
};

struct perf {
    int *fds;
    size_t count;
};

static void perf_close(void *state)
{
    struct perf *perf = state;
    for (size_t i = 0; i < perf->count; i++)
        close(perf->fds[i]);
    free(perf->fds);
    free(perf);
}

static bool describe(const struct sysroot *root, const struct event *event,
                     struct perf_event_attr *attr, uint64_t *counts_per_joule)
{
    char text[64];
    double joules;
    sysroot_read_text(root, text, sizeof text, PMU "/events/%s", event->file);
    const char *config = text_after(text, "event=");
    if (!config)
        return false;
    attr->config = strtoull(config, NULL, 0);
    sysroot_read_text(root, text, sizeof text, PMU "/events/%s.scale", event->file);
    if (!text_to_double(text, &joules) || joules < 1e-15 || joules > 1)
        return false;
    *counts_per_joule = (uint64_t)(1 / joules + 1e-3);
    return true;
}

static int add_counter(struct perf *perf, struct perf_event_attr *attr, unsigned cpu)
{
    long fd = syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return -errno;
    int *slot = ARRAY_ADD(perf->fds, perf->count);
    if (!slot) {
        close((int)fd);
        return -ENOMEM;
    }
    *slot = (int)fd;
    return 0;
}

/* The mask has one CPU for each package; any other CPU would count its package again. */
static int add_event(const struct sysroot *root, const struct event *event, uint32_t type,
                     const char *mask, struct catalog *catalog, struct perf *perf)
{
    struct perf_event_attr attr = {.type = type, .size = sizeof attr};
    uint64_t counts_per_joule;
    if (!describe(root, event, &attr, &counts_per_joule))
        return 0;
    unsigned package = 0;
    for (unsigned cpu, last; cpu_list_next(&mask, &cpu, &last);) {
        for (; cpu <= last; cpu++) {
            int rc = add_counter(perf, &attr, cpu);
            if (rc < 0)
                return event->kind == DEVICE_DETAIL ? 0 : rc;
            char name[32];
            snprintf(name, sizeof name, "%s-%u", event->name, package++);
            catalog_add_device(catalog, event->kind, event->per_package ? name : event->name)
                ->rank = RANK_PERF;
            catalog_add_channel(catalog, METRIC_ENERGY, 1000000)->scale_den = counts_per_joule;
            if (!event->per_package)
                return 0;
        }
    }
    return 0;
}

static int perf_open(const struct source_context *context, struct catalog *catalog, void **state,
                     struct error *err)
{
    const struct sysroot *root = &context->root;
    uint64_t type;
    char mask[1024];
    if (sysroot_read_u64(root, &type, PMU "/type") < 0 ||
        sysroot_read_text(root, mask, sizeof mask, PMU "/cpumask") < 0)
        return error_set(err, -ENODEV, "no \"power\" events in %s/bus/event_source", root->sys);
    struct perf *perf = calloc(1, sizeof *perf);
    if (!perf)
        return error_no_memory(err);
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < ARRAY_LENGTH(events); i++)
        rc = add_event(root, &events[i], (uint32_t)type, mask, catalog, perf);
    if (rc == 0 && perf->count) {
        *state = perf;
        return 0;
    }
    perf_close(perf);
    if (rc == 0)
        return error_set(err, -ENODEV, "no package or DRAM among the \"power\" events");
    catalog->unseen = 1U << DEVICE_CPU;
    if (rc == -EACCES || rc == -EPERM)
        TEXT_COPY(catalog->remedy, "ask an administrator to set kernel.perf_event_paranoid to 0");
    return error_set(err, rc, "perf_event_open: %s", strerror(-rc));
}

static void perf_read(void *state, struct reading *out)
{
    const struct perf *perf = state;
    for (size_t i = 0; i < perf->count; i++)
        out[i].valid = read(perf->fds[i], &out[i].raw, sizeof out[i].raw) == sizeof out[i].raw;
}

const struct source_ops source_perf = {
    .name = "perf",
    .summary = "CPU and DRAM energy (perf_event)",
    .fallback_for = "rapl",
    .open = perf_open,
    .read = perf_read,
    .close = perf_close,
};
