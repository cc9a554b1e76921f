/* The series that CEEMS's recording rules read, under its names and labels. */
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

static void family(struct writer *writer, const char *name)
{
    const char *end = name + strlen(name) - strlen("_total");
    page_family(writer->page, name, strcmp(end, "_total") == 0 ? "counter" : "gauge",
                "As in CEEMS.");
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
    uint64_t system_ns =
        group->system_ns.valid && group->system_ns.raw <= cpu->raw ? group->system_ns.raw : 0;
    const struct reading figures[UNIT_FIGURES] = {
        [UNIT_CPUS] = {job->record.cpus, true},
        [UNIT_USER] = {cpu->raw - system_ns, cpu->started},
        [UNIT_SYSTEM] = {system_ns, cpu->started},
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

/* The value is the job's part of the card, which the rules multiply the card's power by. */
static void add_gpu_flag(struct writer *writer, const struct job *job, const struct gpu *gpu)
{
    const struct books *books = writer->books;
    uint64_t own = job->gpu_portion ? job->gpu_portion : 1, all = 0;
    for (const struct job *other = books->jobs; other; other = other->next) {
        for (size_t i = 0; job_is_running(other) && i < other->holding_count; i++) {
            if (other->holdings[i].gpu == (size_t)(gpu - books->hardware.gpus))
                all += other->gpu_portion ? other->gpu_portion : 1;
        }
    }
    char place[sizeof books->settings->host.name + 32];
    snprintf(place, sizeof place, "%s/gpu-%u", books->settings->host.name, gpu->device.slurm_index);
    struct labels *labels = of_job(writer, job);
    labels_add_number(labels, "index", gpu->device.slurm_index);
    labels_add(labels, "hindex", place);
    labels_add(labels, "gpuuuid", books->hardware.instruments[gpu->instrument].device.id);
    page_sample(writer->page, labels,
                1000000 * own * gpu->device.share_num / ((all ? all : 1) * gpu->device.share_den),
                6);
}

static void add_node(struct writer *writer)
{
    const struct books *books = writer->books;
    const struct hardware *hardware = &books->hardware;
    uint64_t cpus = books->settings->host.cpu_count, used = metrics_tap(hardware->memory);
    family(writer, "ceems_cpu_count");
    page_sample(writer->page, of_host(writer), cpus, 0);
    family(writer, "ceems_cpu_seconds_total");
    if (books->total.cpu_ns != LEDGER_UNKNOWN) {
        uint64_t busy_ms = books->total.cpu_ns / NS_PER_MS,
                 all_ms = books->total.run_ns / NS_PER_MS * cpus;
        page_sample_by(writer->page, of_host(writer), "mode", "busy", busy_ms, 3);
        page_sample_by(writer->page, of_host(writer), "mode", "idle",
                       all_ms > busy_ms ? all_ms - busy_ms : 0, 3);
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
    EACH_INSTRUMENT(instrument, &writer->books->hardware)
    {
        if (!instrument->counted || instrument->device.kind != kind ||
            !instrument->draw.energy.basis)
            continue;
        labels_add_number(of_host(writer), "index", index++);
        page_sample(writer->page, &writer->labels, instrument->total_uj, 6);
    }
}

static void add_watts(struct writer *writer, const char *name, const char *source,
                      const char *label)
{
    const struct hardware *hardware = &writer->books->hardware;
    family(writer, name);
    EACH_INSTRUMENT(instrument, hardware)
    {
        if (!instrument->draw.working ||
            strcmp(hardware->feeds[instrument->feed]->name, source) != 0)
            continue;
        const struct meter_memory *memory = &instrument->meter.memory;
        const char *device = instrument->device.name;
        of_host(writer);
        if (label)
            labels_add(&writer->labels, label, strcmp(device, "dram") == 0 ? "memory" : device);
        page_sample(writer->page, &writer->labels,
                    (uint64_t)((memory->power_ns ? memory->power_w : memory->rate_w) * 1000 + 0.5),
                    3);
    }
}

void metrics_for_ceems(struct page *page, const struct books *books)
{
    struct writer writer = {page, books};
    add_units(&writer);
    family(&writer, "ceems_compute_unit_gpu_index_flag");
    for (const struct job *job = books->jobs; job; job = job->next) {
        for (size_t i = 0; job_is_running(job) && i < job->holding_count; i++) {
            if (job->holdings[i].gpu != NO_GPU)
                add_gpu_flag(&writer, job, &books->hardware.gpus[job->holdings[i].gpu]);
        }
    }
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
