/* CPU time of the node and of each CPU, from /proc/stat. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/proc_file.h"
#include "source/source.h"

enum column {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    STEAL,
    COLUMNS
};

#define WHOLE_NODE UINT64_MAX

struct line {
    uint64_t cpu, busy, total;
};

struct cpu {
    struct proc_file stat;
    uint64_t highest_total;
    uint64_t *numbers; /* of the CPUs that have channels, rising */
    size_t count;
};

/* Guest time is left out: user and nice hold it already. */
static bool next_line(const char **cursor, struct line *line)
{
    const char *at = text_after(*cursor, "cpu");
    if (!at)
        return false;
    line->cpu = WHOLE_NODE;
    if (*at != ' ' && !text_scan_u64(&at, &line->cpu))
        return false;
    uint64_t ticks[COLUMNS] = {0};
    int found = 0;
    while (found < COLUMNS && text_scan_u64(&at, &ticks[found]))
        found++;
    line->busy = ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ];
    line->total = line->busy + ticks[IDLE] + ticks[IOWAIT] + ticks[STEAL];
    *cursor = proc_file_next_line(at);
    return found > IDLE;
}

ON_TICK static void cpu_read(void *state, struct reading *out)
{
    struct cpu *cpu = state;
    const char *text = proc_file_read(&cpu->stat);
    size_t index = 0;
    for (struct line line; next_line(&text, &line);) {
        if (line.cpu == WHOLE_NODE) {
            /* iowait can fall by a little, which is no reset. */
            if (line.total > cpu->highest_total)
                cpu->highest_total = line.total;
            out[0] = (struct reading){line.busy, true};
            out[1] = (struct reading){cpu->highest_total, true};
            continue;
        }
        while (index < cpu->count && cpu->numbers[index] < line.cpu)
            index++;
        if (index < cpu->count && cpu->numbers[index] == line.cpu)
            out[2 + index] = (struct reading){line.busy, true};
    }
}

static void cpu_close(void *state)
{
    struct cpu *cpu = state;
    proc_file_close(&cpu->stat);
    free(cpu->numbers);
    free(cpu);
}

static int cpu_open(const struct source_context *context, struct catalog *catalog, void **state,
                    struct error *err)
{
    struct cpu *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return error_no_memory(err);
    int rc = proc_file_open(&cpu->stat, &context->root, "stat", err);
    uint64_t tick_ns = (uint64_t)(NS_PER_S / sysconf(_SC_CLK_TCK));
    catalog_add_device(catalog, DEVICE_SYSTEM, "cpus");
    catalog_add_channel(catalog, METRIC_CPU_BUSY, tick_ns);
    catalog_add_channel(catalog, METRIC_CPU_TOTAL, tick_ns);

    const char *text = rc == 0 ? proc_file_read(&cpu->stat) : "";
    for (struct line line; next_line(&text, &line);) {
        if (line.cpu == WHOLE_NODE)
            continue;
        uint64_t *number = ARRAY_ADD(cpu->numbers, cpu->count);
        if (!number) {
            rc = error_no_memory(err);
            break;
        }
        *number = line.cpu;
        char name[32];
        snprintf(name, sizeof name, "cpu%u", (unsigned)line.cpu);
        catalog_add_device(catalog, DEVICE_CORE, name);
        catalog_add_channel(catalog, METRIC_CPU_BUSY, tick_ns);
    }
    if (rc < 0)
        cpu_close(cpu);
    else
        *state = cpu;
    return rc;
}

const struct source_ops source_cpu = {
    .name = "cpu",
    .summary = "CPU use, per core",
    .min_period_ns = 20 * NS_PER_MS,
    .open = cpu_open,
    .read = cpu_read,
    .close = cpu_close,
};
