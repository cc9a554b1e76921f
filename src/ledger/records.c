#include "ledger/records.h"

#define NONE LEDGER_UNKNOWN

#define PROFILED(id, key, ...) [QUANTITY_RATES + PROF_RATE_##id] = (key),

const char *const ledger_quantity_names[QUANTITY_COUNT + 1] = {
    [QUANTITY_POWER] = "power",
    [QUANTITY_UTIL] = "util",
    [QUANTITY_MEMORY] = "memory",
    [QUANTITY_TEMPERATURE] = "temperature",
    [QUANTITY_TX] = "tx",
    [QUANTITY_RX] = "rx",
    [QUANTITY_RESIDENT] = "memory_resident",
    [QUANTITY_CACHE] = "memory_cache",
    [QUANTITY_TX_PACKETS] = "tx_packets_per_s",
    [QUANTITY_RX_PACKETS] = "rx_packets_per_s",
    [QUANTITY_ERRORS] = "errors_per_min",
    PROF_EACH_RATE(PROFILED)};

const struct ledger_usage ledger_no_usage = {
    .cpu_ns = NONE,
    .mem_kib_s = NONE,
    .read_bytes = NONE,
    .write_bytes = NONE,
    .wait_ns = {NONE, NONE, NONE},
    .mem_peak_bytes = NONE,
    .gpu_mem_peak_bytes = NONE,
};

const struct ledger_gpu ledger_no_gpu = {
    .mem_total_bytes = NONE,
    .watched_ns = NONE,
    .busy_ns = NONE,
    .mem_busy_ns = NONE,
    .throttled_ns = NONE,
    .slowed_ns = NONE,
    .mem_kib_s = NONE,
    .mem_peak_bytes = NONE,
    .temp_max_c = NONE,
};

const struct ledger_job ledger_no_job = {
    .end_ms = NONE, .restart = NONE, .uid = NONE, .cpus = NONE, .mem_bytes = NONE};

void ledger_usage_add(struct ledger_usage *sum, const struct ledger_usage *term)
{
    sum->run_ns += term->run_ns;
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        energy_add(&sum->energy[i], term->energy[i]);
        sum->gap_ns[i] += term->gap_ns[i];
    }
    ledger_add(&sum->cpu_ns, term->cpu_ns);
    ledger_add(&sum->mem_kib_s, term->mem_kib_s);
    ledger_add(&sum->read_bytes, term->read_bytes);
    ledger_add(&sum->write_bytes, term->write_bytes);
    for (int i = 0; i < PRESSURE_COUNT; i++)
        ledger_add(&sum->wait_ns[i], term->wait_ns[i]);
    ledger_raise(&sum->mem_peak_bytes, term->mem_peak_bytes);
    ledger_raise(&sum->gpu_mem_peak_bytes, term->gpu_mem_peak_bytes);
}

void ledger_gpu_add(struct ledger_gpu *sum, const struct ledger_gpu *term)
{
    sum->shared |= term->shared;
    sum->held_ns += term->held_ns;
    energy_add(&sum->energy, term->energy);
    sum->gap_ns += term->gap_ns;
    ledger_add(&sum->watched_ns, term->watched_ns);
    ledger_add(&sum->busy_ns, term->busy_ns);
    ledger_add(&sum->mem_busy_ns, term->mem_busy_ns);
    ledger_add(&sum->throttled_ns, term->throttled_ns);
    ledger_add(&sum->slowed_ns, term->slowed_ns);
    ledger_add(&sum->mem_kib_s, term->mem_kib_s);
    ledger_raise(&sum->mem_peak_bytes, term->mem_peak_bytes);
    ledger_raise(&sum->temp_max_c, term->temp_max_c);
}

double ledger_coverage(const struct ledger_usage *usage)
{
    struct mean mean = {0};
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        double missed = usage->run_ns ? (double)usage->gap_ns[i] / (double)usage->run_ns : 0;
        if (usage->energy[i].basis || usage->gap_ns[i])
            mean_add(&mean, figure_clamp(1 - missed, 0, 1), 1);
    }
    return mean_value(mean);
}
