#include "analysis/result.h"

#include <stdlib.h>

#include "analysis/chart/profile.h"
#include "analysis/net/nics.h"
#include "analysis/power_track.h"
#include "analysis/regions/regions.h"

const char *const component_names[COMPONENT_COUNT] = {"cpu", "dram", "gpu", "other"};
const char *const basis_names[BASIS_MODELLED + 1] = {NULL, "counter", "integrated", "modelled"};

const struct usage usage_unknown = {
    .wall_error_pct = NAN,
    .coverage = NAN,
    .cpu_util_pct = NAN,
    .mem_peak_bytes = NAN,
    .gpu_mem_peak_bytes = NAN,
    .disk_read_bytes = NAN,
    .disk_write_bytes = NAN,
    .job_cpu_s = NAN,
    .job_mem_peak_bytes = NAN,
    .job_read_bytes = NAN,
    .job_write_bytes = NAN,
};

static void add_weighing(struct weighing *sum, struct weighing term)
{
    sum->covered += term.covered;
    sum->weighted += term.weighted;
}

static void add_host(struct usage *all, const struct usage *host)
{
    energy_add(&all->total, host->total);
    for (int i = 0; i < COMPONENT_COUNT; i++)
        energy_add(&all->components[i], host->components[i]);
    energy_add(&all->own, host->own);
    energy_add(&all->wall, host->wall);
    figure_raise(&all->wall_error_pct, host->wall_error_pct);
    energy_add(&all->charged, host->charged);
    add_weighing(&all->carbon, host->carbon);
    add_weighing(&all->price, host->price);
    all->held_node_s += host->held_node_s;
    figure_add(&all->disk_read_bytes, host->disk_read_bytes);
    figure_add(&all->disk_write_bytes, host->disk_write_bytes);
    figure_add(&all->job_cpu_s, host->job_cpu_s);
    figure_add(&all->job_read_bytes, host->job_read_bytes);
    figure_add(&all->job_write_bytes, host->job_write_bytes);
    figure_raise(&all->mem_peak_bytes, host->mem_peak_bytes);
    figure_raise(&all->gpu_mem_peak_bytes, host->gpu_mem_peak_bytes);
    figure_raise(&all->job_mem_peak_bytes, host->job_mem_peak_bytes);
}

struct usage usage_of_hosts(const struct host_result *hosts, size_t count)
{
    struct usage all = usage_unknown;
    struct mean coverage = {0}, util = {0};
    double round_s = 0;
    for (const struct host_result *host = hosts; host < hosts + count; host++) {
        const struct usage *usage = &host->usage;
        add_host(&all, usage);
        mean_add(&coverage, usage->coverage, usage->runtime_s);
        mean_add(&util, usage->cpu_util_pct, usage->runtime_s * host->info.cpu_count);
        figure_raise(&round_s, usage->runtime_s);
        if (host + 1 == hosts + count || host[1].round != host->round) {
            all.runtime_s += round_s;
            round_s = 0;
        }
    }
    all.coverage = mean_value(coverage);
    all.cpu_util_pct = mean_value(util);
    return all;
}

void host_result_clear(struct host_result *host)
{
    free(host->gpus);
    free(host->cores);
    free(host->sensors);
    regions_free(host->regions, host->region_count);
    network_result_free(host->network);
    profile_free(host->profile);
    if (host->tracks) {
        power_track_clear(&host->tracks->components);
        power_track_clear(&host->tracks->node);
        free(host->tracks);
    }
    free(host->evidence);
    if (host->own_track)
        power_track_clear(host->own_track);
    free(host->own_track);
    free(host->ranks);
    profiling_clear(&host->profiling);
    text_list_clear(&host->warnings);
    *host = (struct host_result){0};
}
