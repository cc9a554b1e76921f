#include "report/columns.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"

static const char *units_celsius(char text[UNITS_TEXT], double degrees)
{
    if (isnan(degrees))
        return "-";
    snprintf(text, UNITS_TEXT, "%.0f C", degrees);
    return text;
}

#define USAGE(member) .offset = offsetof(struct usage, member)
#define GPU(member) .offset = offsetof(struct gpu_result, member)

const struct column usage_columns[] = {
    {"runtime_s", {"", "Runtime"}, units_duration, USAGE(runtime_s), .finds_outliers = true},
    {"energy_j",
     {"", "Energy"},
     units_energy,
     FIELD_ENERGY,
     USAGE(total),
     .csv_only = true,
     .finds_outliers = true},
    {"cpu_energy_j", .field = FIELD_ENERGY, USAGE(components[COMPONENT_CPU]), .csv_only = true},
    {"dram_energy_j", .field = FIELD_ENERGY, USAGE(components[COMPONENT_DRAM]), .csv_only = true},
    {"gpu_energy_j", .field = FIELD_ENERGY, USAGE(components[COMPONENT_GPU]), .csv_only = true},
    {"other_energy_j", .field = FIELD_ENERGY, USAGE(components[COMPONENT_OTHER]), .csv_only = true},
    {"coverage", USAGE(coverage)},
    {"own_energy_j", .field = FIELD_ENERGY, USAGE(own)},
    {"wall_energy_j", .field = FIELD_ENERGY, USAGE(wall)},
    {"power_w", .field = FIELD_POWER, USAGE(total)},
    {"cpu_power_w", {"CPU", "power"}, units_power, FIELD_POWER, USAGE(components[COMPONENT_CPU])},
    {"dram_power_w",
     {"DRAM", "power"},
     units_power,
     FIELD_POWER,
     USAGE(components[COMPONENT_DRAM])},
    {"gpu_power_w", {"GPU", "power"}, units_power, FIELD_POWER, USAGE(components[COMPONENT_GPU])},
    {"cpu_util_pct", {"CPU", "util"}, units_percent, USAGE(cpu_util_pct)},
    {"mem_peak_bytes", {"Peak host", "memory"}, units_bytes, USAGE(mem_peak_bytes), .whole = true},
    {"gpu_mem_peak_bytes",
     {"Peak GPU", "memory"},
     units_bytes,
     USAGE(gpu_mem_peak_bytes),
     .whole = true},
    {"disk_read_bytes", USAGE(disk_read_bytes), .whole = true},
    {"disk_write_bytes", USAGE(disk_write_bytes), .whole = true},
    {"command_cpu_s", USAGE(job_cpu_s)},
    {"command_mem_peak_bytes", USAGE(job_mem_peak_bytes), .whole = true},
    {"command_read_bytes", USAGE(job_read_bytes), .whole = true},
    {"command_write_bytes", USAGE(job_write_bytes), .whole = true},
    {0},
};

const struct column gpu_columns[] = {
    {"energy_j", {"", "Energy"}, units_energy, FIELD_ENERGY, GPU(energy), .finds_outliers = true},
    {"power_w", {"", "Power"}, units_power, GPU(power_w)},
    {"util_pct", {"", "Util"}, units_percent, GPU(util_pct), .finds_outliers = true},
    {"mem_util_pct", {"Memory", "util"}, units_percent, GPU(mem_util_pct)},
    {"mem_peak_bytes",
     {"Peak", "memory"},
     units_bytes,
     GPU(mem_peak_bytes),
     .whole = true,
     .finds_outliers = true},
    {"temp_max_c", {"Peak", "temp"}, units_celsius, GPU(temp_max_c), .finds_outliers = true},
    {"throttled_s", {"", "Throttled"}, units_duration, GPU(throttled_s)},
    {"clock_mhz", GPU(clock_mhz)},
    {"mem_last_bytes", GPU(mem_last_bytes), .whole = true},
    {"device_mem_peak_bytes", GPU(device_mem_peak_bytes), .whole = true},
    {"process_mem_peak_bytes", GPU(process_mem_peak_bytes), .whole = true},
    {0},
};

static const void *field_of(const struct column *column, const void *figures)
{
    return (const char *)figures + column->offset;
}

double column_value(const struct column *column, const void *figures)
{
    if (column->field == FIELD_NUMBER)
        return *(const double *)field_of(column, figures);
    double joules = energy_joules(*(const struct energy *)field_of(column, figures));
    if (column->field == FIELD_ENERGY)
        return joules;
    const struct usage *usage = figures;
    return usage->runtime_s > 0 ? joules / usage->runtime_s : NAN;
}

bool column_is_modelled(const struct column *column, const void *figures)
{
    return column->field != FIELD_NUMBER &&
           ((const struct energy *)field_of(column, figures))->basis == BASIS_MODELLED;
}

const char *number_for_programs(char text[UNITS_TEXT], double value, bool whole)
{
    int length = snprintf(text, UNITS_TEXT, whole && value < 1e20 ? "%.0f" : "%.15g", value);
    if (!whole && !strpbrk(text, ".e"))
        snprintf(text + length, UNITS_TEXT - (size_t)length, ".0");
    return text;
}

const char *time_for_programs(char text[UNITS_TEXT], int64_t unix_ns)
{
    int64_t fraction_ns = (unix_ns % NS_PER_S + NS_PER_S) % NS_PER_S;
    time_t seconds = (unix_ns - fraction_ns) / NS_PER_S;
    struct tm parts;
    size_t length = strftime(text, UNITS_TEXT, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(text + length, UNITS_TEXT - length, ".%06dZ", (int)(fraction_ns / 1000));
    return text;
}
