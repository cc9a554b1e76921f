/* How busy the node and the command were. */
#include <stdlib.h>

#include "analysis/inventory.h"
#include "base/clock.h"

/* The kernel counts the node's CPU time in hundredths of a second. */
#define SHORTEST_FOR_NODE_TIME_NS (100 * NS_PER_MS)

static bool fill(const struct inventory *inventory, const struct tally *tally, double *bins)
{
    if (tally_has_span(tally))
        timeline_sum_into(&tally->timeline, inventory->runtime_ns, bins);
    return tally_has_span(tally);
}

static void fill_cpu_time(const struct inventory *inventory, unsigned cpu_count, struct load *load)
{
    load->has_own =
        fill(inventory, inventory_find(inventory, DEVICE_JOB, METRIC_CPU_BUSY), load->own);
    if (!load->has_own || inventory->runtime_ns >= SHORTEST_FOR_NODE_TIME_NS) {
        load->has_busy =
            fill(inventory, inventory_find(inventory, DEVICE_SYSTEM, METRIC_CPU_BUSY), load->busy);
        fill(inventory, inventory_find(inventory, DEVICE_SYSTEM, METRIC_CPU_TOTAL), load->capacity);
    }
    for (size_t i = 0; i < load->count; i++) {
        if (load->capacity[i] <= 0) {
            load->capacity[i] = load->span[i] * cpu_count;
            load->busy[i] = load->own[i];
        }
        load->busy[i] = figure_clamp(load->busy[i], 0, load->capacity[i]);
    }
}

static void describe_usage(const struct inventory *inventory, const struct load *load,
                           struct usage *usage)
{
    double capacity = load_sum(load, load->capacity);
    if (capacity > 0 &&
        (load->has_busy ||
         (load->has_own && inventory_find(inventory, DEVICE_SYSTEM, METRIC_CPU_BUSY))))
        usage->cpu_util_pct = 100 * load_sum(load, load->busy) / capacity;
    usage->mem_peak_bytes = tally_max(inventory_find(inventory, DEVICE_SYSTEM, METRIC_MEM_USED));
    usage->disk_read_bytes =
        tally_amount(inventory_find(inventory, DEVICE_SYSTEM, METRIC_READ_BYTES));
    usage->disk_write_bytes =
        tally_amount(inventory_find(inventory, DEVICE_SYSTEM, METRIC_WRITE_BYTES));
    usage->job_cpu_s = tally_amount(inventory_find(inventory, DEVICE_JOB, METRIC_CPU_BUSY)) / 1e9;
    usage->job_mem_peak_bytes = tally_max(inventory_find(inventory, DEVICE_JOB, METRIC_MEM_PEAK));
    usage->job_read_bytes = tally_amount(inventory_find(inventory, DEVICE_JOB, METRIC_READ_BYTES));
    usage->job_write_bytes =
        tally_amount(inventory_find(inventory, DEVICE_JOB, METRIC_WRITE_BYTES));
}

double load_sum(const struct load *load, const double *series)
{
    double sum = 0;
    for (size_t i = 0; i < load->count; i++)
        sum += series[i];
    return sum;
}

struct load *load_create(const struct inventory *inventory, struct host_result *result)
{
    enum {
        SERIES = 10
    };
    int64_t width_ns;
    size_t count = timeline_bins_for(inventory->runtime_ns, &width_ns);
    struct load *load = calloc(1, sizeof *load + SERIES * count * sizeof(double));
    if (!load)
        return NULL;
    load->count = count;
    double **series[SERIES] = {&load->span,       &load->capacity,   &load->busy,   &load->own,
                               &load->memory,     &load->own_memory, &load->cpu_uj, &load->dram_uj,
                               &load->own_cpu_uj, &load->own_dram_uj};
    for (size_t i = 0; i < SERIES; i++)
        *series[i] = load->storage + i * count;
    for (size_t i = 0; i < count; i++)
        load->span[i] = (double)(i + 1 < count ? width_ns : inventory->runtime_ns % width_ns);

    fill_cpu_time(inventory, result->info.cpu_count, load);
    load->has_memory =
        fill(inventory, inventory_find(inventory, DEVICE_SYSTEM, METRIC_MEM_USED), load->memory);
    fill(inventory, inventory_find(inventory, DEVICE_JOB, METRIC_MEM_USED), load->own_memory);
    EACH_UNIT (unit, inventory) {
        if (unit->counted && unit->device.kind == DEVICE_CPU)
            fill(inventory, unit->meter, load->cpu_uj);
        else if (unit->counted && unit->device.kind == DEVICE_DRAM)
            fill(inventory, unit->meter, load->dram_uj);
    }
    describe_usage(inventory, load, &result->usage);
    return load;
}

struct cpu_time cpu_time_of(const struct inventory *inventory, const struct load *load)
{
    const struct tally *capacity = inventory_find(inventory, DEVICE_SYSTEM, METRIC_CPU_TOTAL);
    if (load->has_busy && tally_amount(capacity) > 0)
        return (struct cpu_time){inventory_find(inventory, DEVICE_SYSTEM, METRIC_CPU_BUSY),
                                 capacity};
    return (struct cpu_time){load->has_own ? inventory_find(inventory, DEVICE_JOB, METRIC_CPU_BUSY)
                                           : NULL};
}
