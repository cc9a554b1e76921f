#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "server/api/shapes.h"
#include "server/store/curves/curves.h"

#define SILENT_MS INT64_C(3600000)
#define LATE_MS INT64_C(60000) /* by how much agents and the scheduler may disagree unremarked */
#define RECENT_S 120
#define MIB_BYTES 1048576.0

static bool is_lost(const struct job *job)
{
    return job->origin == JOB_FROM_AGENTS && job->running &&
           clock_unix_ms() - job->last_ms > SILENT_MS;
}

const char *job_state(const struct job *job)
{
    return is_lost(job) ? "UNKNOWN" : job->facts.state;
}

struct applying {
    struct rates *rates;
    struct impact impact;
};

static void apply_rates(void *self, const struct profile *profile)
{
    struct applying *applying = self;
    rates_apply(applying->rates, profile, &applying->impact);
}

struct impact job_impact(struct request *request, const struct job *job)
{
    struct applying applying = {request->rates};
    store_read_job_profile(request->store, job, apply_rates, &applying);
    return applying.impact;
}

double job_seen_part(const struct job *job)
{
    const struct job_facts *facts = &job->facts;
    if (!job->reporting)
        return 1;
    double nodes = (double)(facts->nodes > job->reporting ? facts->nodes : job->reporting);
    double due_ms = (double)job->reporting * (double)job_runtime_ms(job);
    double seen_ms = (double)figures_exact(&job->figures, SUM_RUN_NS) / 1e6;
    bool is_short = facts->end_ms >= 0 && due_ms - seen_ms > (double)(job->reporting * LATE_MS);
    return (double)job->reporting / nodes * (is_short ? seen_ms / due_ms : 1);
}

static void put_warnings(struct request *request, json_object *object, const struct job *job,
                         const struct impact *impact)
{
    struct text_list warnings = {0};
    double unknown_j = impact->energy_j - impact->carbon[0].known_j;
    if (job->origin == JOB_FROM_UPLOAD)
        text_list_addf(&warnings,
                       "Self-reported: no agent vouches for it, and no total includes it.");
    if (job->reporting && job->facts.nodes > job->reporting)
        text_list_addf(&warnings,
                       "Agents report only %" PRId64 " of its %" PRId64 " nodes; the others' "
                       "energy is missing.",
                       job->reporting, job->facts.nodes);
    else if (job_seen_part(job) < 1)
        text_list_addf(&warnings, "Agents saw %.0f%% of its run; the rest is missing.",
                       100 * job_seen_part(job));
    else if (job->partial)
        text_list_addf(&warnings, "An agent started while it ran, so some energy may be missing.");
    if (is_lost(job))
        text_list_addf(&warnings, "Its agents fell silent before it was seen to end.");
    if (unknown_j > 1e-9 * impact->energy_j)
        text_list_addf(&warnings, "%s has no factor yet for %.3g%% of the energy; %s stands in.",
                       request->rates->providers[0]->name, 100 * unknown_j / impact->energy_j,
                       site_fallback_provider(request->site)->title);
    json_put_texts(object, "warnings", &warnings);
    text_list_clear(&warnings);
}

static void put_peaks(json_object *object, const struct figures *figures)
{
    json_put_whole(object, "mem_peak_bytes", figures_real(figures, PEAK_MEM_BYTES));
    json_put_whole(object, "gpu_mem_peak_bytes", figures_real(figures, PEAK_GPU_MEM_BYTES));
}

static void put_facts(json_object *object, const struct job *job)
{
    const struct job_facts *facts = &job->facts;
    json_put_text(object, "id", job_public_id(job));
    json_put_text(object, "raw_id", facts->id);
    shape_count(object, "attempt", job->key);
    shape_count(object, "restart", facts->restart);
    json_put_text(object, "cluster", facts->cluster);
    json_put_text(object, "user", facts->user);
    json_put_text(object, "group", facts->group);
    json_put_text(object, "account", facts->account);
    json_put_text(object, "partition", facts->partition);
    json_put_text(object, "qos", facts->qos);
    json_put_text(object, "name", facts->name);
    json_put_text(object, "state", job_state(job));
    json_put_text(object, "exit_code", facts->exit_code);
    json_put_text(object, "node_list", facts->node_list);
    shape_time(object, "submit", facts->submit_ms);
    shape_time(object, "start", facts->start_ms);
    shape_time(object, "end", facts->end_ms);
    shape_count(object, "nodes", facts->nodes);
    shape_count(object, "cpus", facts->cpus);
    shape_count(object, "mem_bytes", facts->mem_bytes);
    shape_count(object, "gpus", facts->gpus);
}

void shape_job(struct request *request, json_object *object, const struct job *job)
{
    const struct figures *figures = &job->figures;
    struct impact impact = job_impact(request, job);
    double runtime_s = job_runtime_ms(job) < 0 ? NAN : (double)job_runtime_ms(job) / 1000;
    put_facts(object, job);
    json_put_text(object, "source",
                  job->reporting                   ? "agents"
                  : job->origin == JOB_FROM_UPLOAD ? "upload"
                                                   : "scheduler");
    json_put_bool(object, "self_reported", job->origin == JOB_FROM_UPLOAD);
    json_put_bool(object, "verified", job->verified);
    json_put_number(object, "runtime_s", runtime_s);
    shape_figures(object, figures);
    json_put_number(object, "coverage",
                    job_seen_part(job) * figures_ratio(figures, SUM_COVERED_NS, SUM_RUN_NS));
    json_put_number(object, "power_w", figures_joules(figures, PART_COUNT) / runtime_s);
    put_peaks(object, figures);
    shape_impact(object, request->rates, figures, &impact);
    put_warnings(request, object, job, &impact);
}

static void put_gpu(json_object *object, const struct item *gpu)
{
    const struct figures *figures = &gpu->figures;
    json_put_text(object, "uuid", gpu->label);
    json_put_text(object, "name", gpu->name);
    json_put_text(object, "model", gpu->note);
    json_put_bool(object, "shared", gpu->shared);
    json_put_number(object, "energy_j", figures_joules(figures, COMPONENT_GPU));
    json_put_text(object, "basis", basis_names[figures_basis(figures, COMPONENT_GPU)]);
    json_put_number(object, "power_w",
                    1e3 * figures_ratio(figures, SUM_ENERGY_UJ + COMPONENT_GPU, SUM_GPU_HELD_NS));
    json_put_number(object, "util_pct", figures_use_pct(figures, SUM_GPU_USED_NS));
    json_put_whole(object, "mem_peak_bytes", figures_real(figures, PEAK_GPU_MEM_BYTES));
    shape_count(object, "mem_total_bytes", gpu->mem_total_bytes);
    json_put_number(object, "throttled_s", figures_real(figures, SUM_GPU_THROTTLED_NS) / 1e9);
    json_put_number(object, "temp_max_c", figures_real(figures, PEAK_TEMP_C));
}

static void put_host(json_object *object, const struct items *own)
{
    struct figures figures = {0};
    items_total(own, &figures);
    json_put_text(object, "name", own->items[0].host);
    shape_count(object, "round", 0);
    json_put_number(object, "runtime_s", figures_real(&figures, SUM_RUN_NS) / 1e9);
    shape_figures(object, &figures);
    put_peaks(object, &figures);
    json_object *gpus = json_put_array(object, "gpus"), *nics = json_put_array(object, "nics");
    for (const struct item *item = own->items; item < own->items + own->count; item++) {
        if (item->kind == ITEM_GPU)
            put_gpu(json_add_object(gpus), item);
        if (item->kind != ITEM_NIC)
            continue;
        json_object *nic = json_add_object(nics);
        json_put_text(nic, "name", item->name);
        json_put_whole(nic, "tx_bytes", figures_real(&item->figures, SUM_TX_BYTES));
        json_put_whole(nic, "rx_bytes", figures_real(&item->figures, SUM_RX_BYTES));
    }
}

static void put_step(json_object *object, const struct item *step, const struct job *job)
{
    int64_t last_ms = step->end_ms >= 0 ? step->end_ms : job->last_ms;
    json_put_text(object, "id", step->name);
    json_put_text(object, "name", step->label);
    json_put_text(object, "state", step->note);
    shape_time(object, "start", step->start_ms);
    shape_time(object, "end", step->end_ms);
    json_put_number(object, "runtime_s",
                    step->start_ms >= 0 ? fmax(0, (double)(last_ms - step->start_ms) / 1000) : NAN);
    shape_figures(object, &step->figures);
    put_peaks(object, &step->figures);
}

void shape_job_parts(struct request *request, json_object *object, const struct job *job)
{
    struct items items = {0};
    store_read_job_items(request->store, job, &items);
    json_object *hosts = json_put_array(object, "hosts"), *steps = json_put_array(object, "steps");
    for (size_t first = 0, end; first < items.count; first = end) {
        const struct item *item = &items.items[first];
        for (end = first + 1;
             item->host[0] && end < items.count && strcmp(items.items[end].host, item->host) == 0;)
            end++;
        if (item->host[0])
            put_host(json_add_object(hosts), &(struct items){items.items + first, end - first});
        else if (item->kind == ITEM_STEP)
            put_step(json_add_object(steps), item, job);
    }
    items_clear(&items);
}

struct recent {
    double power_w, cpus, mem_bytes, gpu_mem_bytes;
    struct mean gpu_util;
};

static void add_recent(struct recent *recent, const struct plot_line *line)
{
    double value = plot_value(line, 0);
    if (line->quantity == QUANTITY_POWER)
        figure_add(&recent->power_w, value / 10);
    else if (line->quantity == QUANTITY_UTIL && line->device[0])
        mean_add(&recent->gpu_util, value, 1);
    else if (line->quantity == QUANTITY_UTIL)
        figure_add(&recent->cpus, value / 100);
    else if (line->quantity == QUANTITY_MEMORY && !isnan(value))
        figure_raise(line->device[0] ? &recent->gpu_mem_bytes : &recent->mem_bytes,
                     value * MIB_BYTES);
}

void shape_job_recent(struct request *request, json_object *object, const struct job *job)
{
    struct job_place *places;
    struct recent recent = {NAN, NAN, NAN, NAN};
    size_t count = store_find_job_places(request->store, job->key, &places);
    for (size_t i = 0; i < count; i++) {
        struct plot plot = {clock_unix_ms() / 1000 - RECENT_S, RECENT_S, 1};
        store_read_curves(request->store, places[i].node, places[i].part, &plot);
        for (size_t k = 0; k < plot.line_count; k++)
            add_recent(&recent, &plot.lines[k]);
        plot_clear(&plot);
    }
    free(places);
    json_object *now = json_put_object(object, "recent");
    json_put_number(now, "power_w", recent.power_w);
    json_put_number(now, "cpu_util_pct",
                    job->facts.cpus > 0 ? 100 * recent.cpus / (double)job->facts.cpus : NAN);
    json_put_number(now, "gpu_util_pct", mean_value(recent.gpu_util));
    json_put_whole(now, "mem_bytes", recent.mem_bytes);
    json_put_whole(now, "gpu_mem_bytes", recent.gpu_mem_bytes);
}
