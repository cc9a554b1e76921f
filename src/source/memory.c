/* The node's memory in use, page cache aside, from /proc/meminfo. */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "source/proc_file.h"
#include "source/source.h"

/* Sandboxes that imitate /proc may lack MemAvailable. */
static bool available_kib(const char *text, uint64_t *available)
{
    if (proc_file_field(text, "MemAvailable:", available))
        return true;
    uint64_t buffers = 0, cached = 0;
    proc_file_field(text, "Buffers:", &buffers);
    proc_file_field(text, "Cached:", &cached);
    if (!proc_file_field(text, "MemFree:", available))
        return false;
    *available += buffers + cached;
    return true;
}

ON_TICK static void memory_read(void *state, struct reading *out)
{
    const char *text = proc_file_read(state);
    uint64_t total, available;
    if (proc_file_field(text, "MemTotal:", &total) && available_kib(text, &available))
        out[0] = (struct reading){total - available, available <= total};
}

static void memory_close(void *state)
{
    proc_file_close(state);
    free(state);
}

static int memory_open(const struct source_context *context, struct catalog *catalog, void **state,
                       struct error *err)
{
    struct proc_file *file = malloc(sizeof *file);
    if (!file)
        return error_no_memory(err);
    int rc = proc_file_open(file, &context->root, "meminfo", err);
    if (rc < 0) {
        memory_close(file);
        return rc;
    }
    uint64_t total = 0;
    proc_file_field(proc_file_read(file), "MemTotal:", &total);
    catalog_add_device(catalog, DEVICE_SYSTEM, "memory")->mem_total_bytes = total * 1024;
    catalog_add_channel(catalog, METRIC_MEM_USED, 1024);
    *state = file;
    return 0;
}

const struct source_ops source_memory = {
    .name = "memory",
    .summary = "memory in use",
    .min_period_ns = 20 * NS_PER_MS,
    .open = memory_open,
    .read = memory_read,
    .close = memory_close,
};
