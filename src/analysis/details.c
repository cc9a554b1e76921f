/* Figures that are shown and added to nothing: each core, and each meter and thermometer. */
#include <errno.h>

#include "analysis/inventory.h"
#include "base/array.h"

/* Sources list their cores in rising order, so the search goes on from the last one found. */
static struct core_result *find_core(struct host_result *result, unsigned number, size_t *hint)
{
    for (size_t tried = 0; tried < result->core_count; tried++) {
        *hint = (*hint + 1) % result->core_count;
        if (result->cores[*hint].number == number)
            return &result->cores[*hint];
    }
    struct core_result *core = ARRAY_ADD(result->cores, result->core_count);
    if (core)
        *core = (struct core_result){number, NAN, NAN, NAN};
    return core;
}

static int add_core(const struct inventory *inventory, const struct unit *unit,
                    struct host_result *result, size_t *hint)
{
    const char *digits = text_after(unit->device.name, "cpu");
    uint64_t number;
    if (!digits || !text_to_u64(digits, &number))
        return 0;
    struct core_result *core = find_core(result, (unsigned)number, hint);
    if (!core)
        return -ENOMEM;
    double busy = tally_amount(unit->tallies[METRIC_CPU_BUSY]) / (double)inventory->runtime_ns;
    figure_add(&core->util_pct, 100 * figure_clamp(busy, 0, 1));
    figure_add(&core->frequency_mhz, tally_mean(unit->tallies[METRIC_FREQUENCY]) / 1000);
    figure_add(&core->energy_j, energy_joules(unit->energy));
    return 0;
}

static int add_sensor(const struct unit *unit, struct host_result *result)
{
    double temp_max_c = tally_max(unit->tallies[METRIC_TEMPERATURE]) / 1000;
    if (!unit->meter && isnan(temp_max_c))
        return 0;
    struct sensor_result *sensor = ARRAY_ADD(result->sensors, result->sensor_count);
    if (!sensor)
        return -ENOMEM;
    *sensor = (struct sensor_result){.kind = unit->device.kind,
                                     .counted = unit->counted,
                                     .energy = unit->energy,
                                     .temp_max_c = temp_max_c};
    TEXT_COPY(sensor->source, unit->catalog->source);
    TEXT_COPY(sensor->name, unit->device.name);
    return 0;
}

int details_describe(const struct inventory *inventory, struct host_result *result)
{
    size_t hint = 0;
    EACH_UNIT (unit, inventory) {
        int rc = unit->device.kind == DEVICE_CORE       ? add_core(inventory, unit, result, &hint)
                 : unit->device.kind != DEVICE_GPU_PART ? add_sensor(unit, result)
                                                        : 0;
        if (rc < 0)
            return rc;
    }
    return 0;
}
