/* The series that CEEMS's recording rules read, under its names and labels. */
#include <ctype.h>
#include <stdio.h>

#include "agent/metrics/metrics.h"
#include "base/array.h"

enum unit_figure {
    UNIT_CPUS,
    UNIT_USER,
    UNIT_SYSTEM,
    UNIT_LIMIT,
    UNIT_USED,
    UNIT_RSS,
    UNIT_CACHE,
    UNIT_FIGURES
};

static const char *const unit_names[UNIT_FIGURES] = {
    [UNIT_CPUS] = "ceems_compute_unit_cpus",
    [UNIT_USER] = "ceems_compute_unit_cpu_user_seconds_total",
    [UNIT_SYSTEM] = "ceems_compute_unit_cpu_system_seconds_total",
    [UNIT_LIMIT] = "ceems_compute_unit_memory_total_bytes",
    [UNIT_USED] = "ceems_compute_unit_memory_used_bytes",
    [UNIT_RSS] = "ceems_compute_unit_memory_rss_bytes",
    [UNIT_CACHE] = "ceems_compute_unit_memory_cache_bytes",
};

struct writer {
    struct page *page;
    const struct books *books;
    struct labels labels;
};

/* The rules take irate, which the scrapes' own times would distort, or turn into 0 / 0. */
static void family(struct writer *writer, const char *name)
{
    bool counts = strcmp(name + strlen(name) - strlen("_total"), "_total") == 0;
    page_family(writer->page, name, counts ? "counter" : "gauge", "As in CEEMS.");
    writer->page->time_ms = counts ? (uint64_t)(writer->books->settled_unix_ns / NS_PER_MS) : 0;
}

static struct labels *of_host(struct writer *writer)
{
    return labels_set(&writer->labels, "hostname", writer->books->settings->host.name);
}

static struct labels *of_job(struct writer *writer, const struct job *job)
{
    labels_add(of_host(writer), "manager", "slurm");
    labels_add(&writer->labels, "uuid", job->record.id);
    return &writer->labels;
}

static uint64_t unit_figure(const struct books *books, const struct job *job,
                            enum unit_figure figure)
{
    const struct cgroup *group = &job->cgroup->group;
    const struct counter *cpu = &group->counters[CGROUP_CPU_NS];
    /* The total less one part can fall, which Prometheus would take for a reset. */
    bool has_parts = group->user_ns.valid && group->system_ns.valid;
    bool counts = group->gain[CGROUP_CPU_NS].valid;
    const struct reading figures[UNIT_FIGURES] = {
        [UNIT_CPUS] = {job->record.cpus, true},
        [UNIT_USER] = {has_parts ? group->user_ns.raw : cpu->raw, counts},
        [UNIT_SYSTEM] = {has_parts ? group->system_ns.raw : 0, counts},
        [UNIT_LIMIT] = {job->record.mem_bytes == LEDGER_UNKNOWN ? books->hardware.mem_total_bytes
                                                                : job->record.mem_bytes,
                        true},
        [UNIT_USED] = group->mem_bytes,
        [UNIT_RSS] = group->anon_bytes,
        [UNIT_CACHE] = group->cache_bytes,
    };
    return figures[figure].valid ? figures[figure].raw : LEDGER_UNKNOWN;
}

static void add_units(struct writer *writer)
{
    uint64_t count = 0;
    for (enum unit_figure figure = 0; figure < UNIT_FIGURES; figure++) {
        family(writer, unit_names[figure]);
        for (const struct job *job = writer->books->jobs; job; job = job->next) {
            if (!job_is_running(job) || !job->cgroup)
                continue;
            count += figure == UNIT_CPUS;
            page_sample(writer->page, of_job(writer, job), unit_figure(writer->books, job, figure),
                        figure == UNIT_USER || figure == UNIT_SYSTEM ? 9 : 0);
        }
    }
    family(writer, "ceems_compute_units");
    page_sample_by(writer->page, of_host(writer), "manager", "slurm", count, 0);
}

/* In millionths: less than all only under shards or MPS. */
static uint64_t part_held(const struct books *books, const struct job *job, size_t gpu)
{
    uint64_t own = job->gpu_portion ? job->gpu_portion : 1, all = 0;
    for (const struct job *other = books->jobs; other; other = other->next) {
        for (size_t i = 0; job_is_running(other) && i < other->holding_count; i++) {
            if (other->holdings[i].gpu == gpu)
                all += other->gpu_portion ? other->gpu_portion : 1;
        }
    }
    return 1000000 * own / (all ? all : 1);
}

static struct labels *of_gpu(struct writer *writer, const struct job *job, const struct gpu *gpu)
{
    const struct books *books = writer->books;
    char place[sizeof books->settings->host.name + 32];
    snprintf(place, sizeof place, "%s/gpu-%u", books->settings->host.name, gpu->device.slurm_index);
    struct labels *labels = of_job(writer, job);
    labels_add_number(labels, "index", gpu->device.slurm_index);
    labels_add(labels, "hindex", place);
    labels_add(labels, "gpuuuid", books->hardware.instruments[gpu->instrument].device.id);
    labels_add(labels, "gpuiid", gpu->device.instance);
    return labels;
}

/* The rules use the SM counts only to weigh one card's slices, so their sizes serve as well. */
static void add_gpus(struct writer *writer, bool of_size)
{
    const struct books *books = writer->books;
    if (of_size)
        page_family(writer->page, "ceems_compute_unit_gpu_sm_count", "gauge",
                    "In proportion to the SMs, within one card; not their number.");
    else
        family(writer, "ceems_compute_unit_gpu_index_flag");
    for (const struct job *job = books->jobs; job; job = job->next) {
        for (size_t i = 0; job_is_running(job) && i < job->holding_count; i++) {
            size_t index = job->holdings[i].gpu;
            if (index == NO_GPU)
                continue;
            const struct gpu *gpu = &books->hardware.gpus[index];
            page_sample(writer->page, of_gpu(writer, job, gpu),
                        of_size ? gpu->device.share_num : part_held(books, job, index),
                        of_size ? 0 : 6);
        }
    }
}

static void add_node(struct writer *writer)
{
    const struct books *books = writer->books;
    const struct hardware *hardware = &books->hardware;
    uint64_t cpus = books->settings->host.cpu_count, used = metrics_tap(hardware->memory);
    family(writer, "ceems_cpu_count");
    page_sample(writer->page, of_host(writer), cpus, 0);
    family(writer, "ceems_cpu_per_core_count");
    page_sample(writer->page, of_host(writer), books->settings->threads_per_core, 0);
    family(writer, "ceems_cpu_seconds_total");
    if (books->total.cpu_ns != LEDGER_UNKNOWN) {
        uint64_t busy_ms = books->total.cpu_ns / NS_PER_MS,
                 all_ms = books->total.run_ns / NS_PER_MS * cpus;
        page_sample_by(writer->page, of_host(writer), "mode", "busy", busy_ms, 3);
        /* Busy time comes in steps, so on a full node the rest can fall, as at a reset. */
        static uint64_t idle_ms;
        idle_ms = all_ms > busy_ms + idle_ms ? all_ms - busy_ms : idle_ms;
        page_sample_by(writer->page, of_host(writer), "mode", "idle", idle_ms, 3);
    }
    if (used == LEDGER_UNKNOWN)
        return;
    family(writer, "ceems_meminfo_MemTotal_bytes");
    page_sample(writer->page, of_host(writer), hardware->mem_total_bytes, 0);
    family(writer, "ceems_meminfo_MemAvailable_bytes");
    page_sample(writer->page, of_host(writer), hardware->mem_total_bytes - used, 0);
}

static void add_rapl(struct writer *writer, const char *name, enum device_kind kind)
{
    uint64_t index = 0;
    family(writer, name);
    EACH_INSTRUMENT (instrument, &writer->books->hardware) {
        if (!instrument->counted || instrument->device.kind != kind ||
            !instrument->draw.energy.basis)
            continue;
        labels_add_number(of_host(writer), "index", index++);
        page_sample(writer->page, &writer->labels, instrument->total_uj, 6);
    }
}

/* As CEEMS spells a chassis: other signs than "_" become one, with any "_" beside them. */
static void spell(const char *id, char *to)
{
    while (*id) {
        size_t signs = 0;
        while (id[signs] && !isalnum((unsigned char)id[signs]))
            signs++;
        bool replaced = signs > strspn(id, "_");
        *to++ = (char)(replaced ? '_' : *id);
        id += replaced ? signs : 1;
    }
    *to = '\0';
}

static void add_watts(struct writer *writer, const char *name, const char *source,
                      const char *label)
{
    const struct hardware *hardware = &writer->books->hardware;
    family(writer, name);
    EACH_INSTRUMENT (instrument, hardware) {
        if (!instrument->draw.working ||
            strcmp(hardware->feeds[instrument->feed].name, source) != 0)
            continue;
        const struct meter_memory *memory = &instrument->meter.memory;
        char device[sizeof hardware->chassis];
        spell(strcmp(source, "redfish") == 0 ? hardware->chassis : instrument->device.name, device);
        of_host(writer);
        if (label)
            labels_add(&writer->labels, label, device);
        double watts = memory->power_ns >= memory->known_ns ? memory->power_w : memory->rate_w;
        page_sample(writer->page, &writer->labels, (uint64_t)(watts * 1000 + 0.5), 3);
    }
}

void metrics_for_ceems(struct page *page, const struct books *books)
{
    struct writer writer = {page, books};
    add_units(&writer);
    add_gpus(&writer, false);
    add_gpus(&writer, true);
    add_node(&writer);
    add_rapl(&writer, "ceems_rapl_package_joules_total", DEVICE_CPU);
    add_rapl(&writer, "ceems_rapl_dram_joules_total", DEVICE_DRAM);
    /* Release 0.11 renamed these two. */
    add_watts(&writer, "ceems_ipmi_dcmi_current_watts", "dcmi", NULL);
    add_watts(&writer, "ceems_ipmi_dcmi_power_current_watts", "dcmi", NULL);
    add_watts(&writer, "ceems_redfish_current_watts", "redfish", "chassis");
    add_watts(&writer, "ceems_redfish_power_current_watts", "redfish", "chassis");
    add_watts(&writer, "ceems_cray_pm_counters_power_watts", "cray_pm", "domain");
}
