#include "analysis/advice/observe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/advice/evidence.h"

/* A hole in the readings must not be taken for a lull. */
#define LULL_COVERAGE 0.98

struct observer {
    const struct inventory *inventory;
    const struct load *load;
    const struct host_result *result;
    double *first, *second; /* room for a value in each of the load's bins */
};

bool observe_needs_timeline(const struct device *device, enum metric metric)
{
    if (device->kind == DEVICE_JOB)
        return metric == METRIC_READ_BYTES || metric == METRIC_WRITE_BYTES;
    return (device->kind == DEVICE_GPU || device->kind == DEVICE_GPU_PART) &&
           (metric == METRIC_UTIL || metric == METRIC_ENERGY || metric == METRIC_POWER);
}

static bool covers(const struct observer *observer, const struct tally *tally, double part)
{
    return tally && (double)tally->measured_ns >= part * (double)observer->inventory->runtime_ns;
}

static void fill(const struct observer *observer, const struct tally *tally, double *bins)
{
    memset(bins, 0, observer->load->count * sizeof *bins);
    if (tally_has_span(tally))
        timeline_sum_into(&tally->timeline, observer->inventory->runtime_ns, bins);
}

static struct stock stock_of(struct energy energy, double part)
{
    return (struct stock){part * energy_joules(energy), energy.basis == BASIS_MODELLED};
}

static void observe_gpu(const struct observer *observer, const struct unit *card,
                        const struct unit *unit, const struct gpu_result *card_row,
                        const struct gpu_result *row, struct gpu_evidence *gpu)
{
    const struct load *load = observer->load;
    const struct tally *util = unit->tallies[METRIC_UTIL];
    TEXT_COPY(gpu->name, row->device.name);
    TEXT_COPY(gpu->model, row->device.model);
    gpu->divided = unit != card || row->device.share_num != row->device.share_den;
    gpu->shared = observer->result->info.shares_gpus;
    gpu->util_pct = covers(observer, util, EVIDENCE_COVERAGE) ? tally_mean(util) : NAN;
    gpu->slowed_pct = 100 * card_row->slowed_s / observer->result->usage.runtime_s;
    gpu->temp_max_c = card_row->temp_max_c;
    gpu->mem_peak_bytes = row->mem_peak_bytes;
    gpu->mem_total_bytes = row->device.mem_total_bytes ? (double)row->device.mem_total_bytes : NAN;
    gpu->energy = stock_of(row->energy, 1);
    if (!covers(observer, util, LULL_COVERAGE))
        return;
    fill(observer, util, observer->first);
    fill(observer, card->meter, observer->second);
    double joules_per_uj = gpu->energy.joules / load_sum(load, observer->second);
    for (size_t i = 0; i < load->count; i++)
        lull_follow_gpu(&gpu->lull, load->span[i] / 1e9, joules_per_uj * observer->second[i],
                        observer->first[i] / load->span[i]);
}

/* A divided card counts by its parts. The result's rows are in the order of the units. */
static void observe_gpus(const struct observer *observer, struct host_evidence *host)
{
    const struct inventory *inventory = observer->inventory;
    const struct gpu_result *row = observer->result->gpus;
    host->gpu_count = 0;
    EACH_UNIT (card, inventory) {
        if (card->device.kind != DEVICE_GPU || !card->counted)
            continue;
        const struct gpu_result *card_row = row++;
        EACH_UNIT (part, inventory) {
            if (unit_is_part_of(inventory, part, card))
                observe_gpu(observer, card, part, card_row, row++, &host->gpus[host->gpu_count++]);
        }
        if (row == card_row + 1)
            observe_gpu(observer, card, card, card_row, card_row, &host->gpus[host->gpu_count++]);
    }
}

static double own_part(const struct load *load, const double *own_uj, const double *all_uj)
{
    double all = load_sum(load, all_uj);
    return all > 0 ? load_sum(load, own_uj) / all : NAN;
}

static void observe_energy(const struct observer *observer, struct host_evidence *host)
{
    const struct load *load = observer->load;
    const struct usage *usage = &observer->result->usage;
    bool shared = observer->result->sharing;
    host->energy[STOCK_CPU] = stock_of(usage->components[COMPONENT_CPU],
                                       shared ? own_part(load, load->own_cpu_uj, load->cpu_uj) : 1);
    host->energy[STOCK_DRAM] =
        stock_of(usage->components[COMPONENT_DRAM],
                 shared ? own_part(load, load->own_dram_uj, load->dram_uj) : 1);
    host->energy[STOCK_REST] =
        stock_of(usage->components[COMPONENT_OTHER], usage->held_node_s / usage->runtime_s);
}

/* If the node went on as before, the command may only have handed its work over. */
static bool node_calmed(const struct load *load, double lull_s)
{
    double spans[2] = {0}, busy[2] = {0}, own = 0, left_ns = lull_s * 1e9;
    for (size_t i = load->count; i-- > 0;) {
        bool in_lull = left_ns > load->span[i] / 2;
        left_ns -= load->span[i];
        spans[in_lull] += load->span[i];
        busy[in_lull] += load->busy[i];
        own += in_lull ? 0 : load->own[i];
    }
    double during = busy[1] / spans[1], half = own / spans[0] / 2;
    if (!(spans[0] > 0))
        return during < LAUNCHER_CPUS;
    return during <= half || during <= busy[0] / spans[0] - half;
}

static void find_lull(const struct observer *observer, const double *busy_ns,
                      struct host_evidence *host)
{
    const struct inventory *inventory = observer->inventory;
    const struct load *load = observer->load;
    bool shared = observer->result->sharing;
    const double *cpu_uj = shared ? load->own_cpu_uj : load->cpu_uj;
    const double *dram_uj = shared ? load->own_dram_uj : load->dram_uj;
    /* What has no course of its own is taken to be steady. */
    double steady_w = 0;
    figure_add(&steady_w, host->energy[STOCK_REST].joules / host->runtime_s);
    fill(observer, inventory_find(inventory, DEVICE_JOB, METRIC_READ_BYTES), observer->first);
    fill(observer, inventory_find(inventory, DEVICE_JOB, METRIC_WRITE_BYTES), observer->second);
    for (size_t i = 0; i < load->count; i++) {
        /* The last bin may be a sliver, in which the command's exit looks like work. */
        bool is_sliver = i && load->span[i] < load->span[0];
        double seconds = load->span[i] / 1e9, judged_s = is_sliver ? load->span[0] / 1e9 : seconds;
        lull_follow_host(&host->lull, seconds, (cpu_uj[i] + dram_uj[i]) / 1e6 + steady_w * seconds,
                         busy_ns[i] / 1e9 * seconds / judged_s,
                         (observer->first[i] + observer->second[i]) * seconds / judged_s);
    }
    if (busy_ns == load->own && load->has_busy && !node_calmed(load, host->lull.seconds))
        host->lull = (struct lull){0};
}

/* Where the job's processes may not all be the command's, the node's figures are the bound. */
static void observe_use(const struct observer *observer, struct host_evidence *host)
{
    const struct inventory *inventory = observer->inventory;
    const struct load *load = observer->load;
    const struct usage *usage = &observer->result->usage;
    const struct tally *own = inventory_find(inventory, DEVICE_JOB, METRIC_CPU_BUSY);
    const struct tally *node = inventory_find(inventory, DEVICE_SYSTEM, METRIC_CPU_BUSY);
    double own_s = covers(observer, own, EVIDENCE_COVERAGE) ? usage->job_cpu_s : NAN;
    double node_s = load->has_busy && covers(observer, node, EVIDENCE_COVERAGE)
                        ? load_sum(load, load->busy) / 1e9
                        : NAN;
    double most_s = LAUNCHER_CPUS * host->runtime_s;
    bool others_work = !(node_s - own_s < most_s);
    bool by_node = others_work && (host->whole_node || !(own_s >= most_s));
    host->cpu_s = by_node && !(isnan(node_s) && own_s >= most_s) ? node_s : own_s;
    host->mem_peak_bytes = by_node ? usage->mem_peak_bytes : usage->job_mem_peak_bytes;
    figure_add(&host->io_bytes, usage->job_read_bytes);
    figure_add(&host->io_bytes, usage->job_write_bytes);
    if (covers(observer, own, LULL_COVERAGE))
        find_lull(observer, load->own, host);
    else if (!own && load->has_busy && covers(observer, node, LULL_COVERAGE))
        find_lull(observer, load->busy, host);
}

static bool may_have_unlisted_gpus(const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->catalog_count; i++) {
        const struct catalog *catalog = inventory->catalogs[i];
        if (catalog->unseen & 1U << DEVICE_GPU && catalog->state > SOURCE_ABSENT)
            return true;
    }
    return false;
}

int observe_host(const struct inventory *inventory, const struct load *load,
                 struct host_result *result)
{
    const struct host_info *info = &result->info;
    double *room = calloc(2 * load->count, sizeof *room);
    struct host_evidence *host = room ? host_evidence_create(info->name, result->gpu_count) : NULL;
    if (host) {
        struct observer observer = {inventory, load, result, room, room + load->count};
        host->runtime_s = result->usage.runtime_s;
        unsigned cpus = info->scheduler[0] ? info->allocated_cpus : info->cpu_count;
        host->cpus = cpus ? (double)cpus : NAN;
        host->mem_bytes = info->allocated_mem_bytes ? (double)info->allocated_mem_bytes : NAN;
        host->whole_node = info->allocated_cpus && !host_info_part_of_node(info);
        host->unlisted_gpus = may_have_unlisted_gpus(inventory);
        observe_energy(&observer, host);
        observe_use(&observer, host);
        observe_gpus(&observer, host);
    }
    free(room);
    result->evidence = host;
    return host ? 0 : -ENOMEM;
}
