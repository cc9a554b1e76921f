/*
 * A simulated shared node on a made-up clock, for the agent's books: two sockets, memory, two GPUs
 * and a whole-node meter. Its cgroups are files in a scratch folder. It knows every job's true
 * share.
 */
#pragma once

#include <ftw.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/books/books.h"

#define SIM_CPUS 32
#define SIM_SOCKET_CPUS 16
#define SIM_GPUS 2
#define SIM_MEMORY_GB 128
#define SIM_RANGE_UJ UINT64_C(65532610987)
#define SIM_SCOPE "fs/cgroup/system.slice/slurmstepd.scope"
#define SIM_UNIX_OFFSET_NS (INT64_C(1700000000) * NS_PER_S)

#define SIM_SOCKET_IDLE_W 45.0
#define SIM_DRAM_IDLE_W 10.0
#define SIM_OTHER_W 80.0
#define SIM_GPU_IDLE_W 60.0

/* Their counters, in microjoules, in the order of the readings. */
enum sim_meter {
    SIM_SOCKET,
    SIM_DRAM = SIM_SOCKET + 2,
    SIM_GPU,
    SIM_METERS = SIM_GPU + SIM_GPUS
};

struct sim_job {
    unsigned id; /* 0: this place is free */
    unsigned first_cpu, cpus;
    int gpu; /* -1 for none */
    bool announced;
    double load, core_w, memory_gb, gb_w, gpu_w; /* load is the busy part of its CPUs */
    uint64_t cpu_us;
    double true_host_j, true_gpu_j;
};

struct sim {
    char folder[PATH_MAX];
    struct sysroot root;
    struct books_settings settings;
    struct books *books; /* NULL while the agent is away */
    int64_t time_ns, clock_error_ns;
    struct sim_job jobs[SIM_CPUS];
    double system_load; /* on the last CPU */
    bool has_node_meter, node_meter_has_gpus;
    bool v1;             /* of the cgroups */
    unsigned unreadable; /* 1 << meter */

    uint64_t energy_uj[SIM_METERS], start_uj[SIM_METERS], scope_us;
    double busy_s[SIM_CPUS], node_w, host_j, used_gb;
};

/* In version 1, a file's name begins with its hierarchy's. */
static inline void sim_path(const struct sim *sim, char path[PATH_MAX], unsigned job,
                            const char *name)
{
    int used = sim->v1 ? snprintf(path, PATH_MAX, "%s/fs/cgroup/%.*s/slurm%s", sim->folder,
                                  (int)strcspn(name, "."), name, job ? "/uid_1000" : "")
                       : snprintf(path, PATH_MAX, "%s/" SIM_SCOPE, sim->folder);
    if (job)
        used += snprintf(path + used, PATH_MAX - (size_t)used, "/job_%u", job);
    snprintf(path + used, PATH_MAX - (size_t)used, "/%s", name);
}

/* Overwrites in place, and makes the folders on the way. */
PRINTF_LIKE(2, 3) static inline void sim_write(char *path, const char *format, ...)
{
    FILE *file = fopen(path, "r+");
    for (char *slash = path; !file && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    if (!file && !(file = fopen(path, "w")))
        abort();
    va_list args;
    va_start(args, format);
    vfprintf(file, format, args);
    va_end(args);
    fclose(file);
}

static inline int sim_unlink(const char *path, const struct stat *status, int type,
                             struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static inline void sim_add_meter(struct catalog *catalog, enum device_kind kind, const char *name)
{
    struct device *device = catalog_add_device(catalog, kind, name);
    device->slurm_index = kind == DEVICE_GPU ? (unsigned)(name[3] - '0') : 0;
    catalog_add_channel(catalog, METRIC_ENERGY, 1)->range = kind == DEVICE_GPU ? 0 : SIM_RANGE_UJ;
}

/* Starts the agent, from a state or afresh. */
static inline void sim_start_agent(struct sim *sim, const char *state)
{
    int64_t unix_ns = sim->time_ns + SIM_UNIX_OFFSET_NS + sim->clock_error_ns;
    sim->books = books_create(&sim->settings, unix_ns);
    if (!sim->books || (state && books_load(sim->books, state, sim->time_ns, unix_ns, NULL) < 0))
        abort();
    struct catalog catalog = {.source = "sim", .period_ns = sim->settings.period_ns};
    sim_add_meter(&catalog, DEVICE_CPU, "package-0");
    sim_add_meter(&catalog, DEVICE_CPU, "package-1");
    sim_add_meter(&catalog, DEVICE_DRAM, "dram");
    sim_add_meter(&catalog, DEVICE_GPU, "gpu0");
    sim_add_meter(&catalog, DEVICE_GPU, "gpu1");
    catalog_add_device(&catalog, DEVICE_SYSTEM, "system")->mem_total_bytes = (uint64_t)SIM_MEMORY_GB
                                                                             << 30;
    catalog_add_channel(&catalog, METRIC_MEM_USED, 1);
    catalog_add_channel(&catalog, METRIC_CPU_BUSY, 10 * NS_PER_MS);
    for (unsigned i = 0; i < SIM_CPUS; i++) {
        char name[16];
        snprintf(name, sizeof name, "cpu%u", i);
        catalog_add_device(&catalog, DEVICE_CORE, name);
        catalog_add_channel(&catalog, METRIC_CPU_BUSY, 10 * NS_PER_MS);
    }
    if (sim->has_node_meter) {
        catalog_add_device(&catalog, DEVICE_NODE, "node");
        catalog_add_channel(&catalog, METRIC_POWER, 1000000);
    }
    hardware_add(&sim->books->hardware, 0, &catalog, false);
    catalog_clear(&catalog);
}

static inline void sim_create(struct sim *sim, const char *scratch, int64_t period_ns)
{
    *sim = (struct sim){.time_ns = 1000 * NS_PER_S, .node_meter_has_gpus = true};
    snprintf(sim->folder, sizeof sim->folder, "%s/node.XXXXXX", scratch);
    if (!mkdtemp(sim->folder))
        abort();
    sim->root = (struct sysroot){sim->folder, sim->folder, sim->folder};
    sim->settings = (struct books_settings){.root = &sim->root,
                                            .host = {.name = "n1", .cpu_count = SIM_CPUS},
                                            .period_ns = period_ns,
                                            .push_period_ns = 30 * NS_PER_S,
                                            .socket_idle_w = NAN};
    char path[PATH_MAX + 64];
    for (unsigned i = 0; i < SIM_CPUS; i++) {
        snprintf(path, sizeof path, "%s/devices/system/cpu/cpu%u/topology/physical_package_id",
                 sim->folder, i);
        sim_write(path, "%u\n", i / SIM_SOCKET_CPUS);
    }
    for (unsigned i = 0; i < SIM_METERS; i++)
        sim->start_uj[i] = SIM_RANGE_UJ - UINT64_C(3000000000) * (i + 1);
}

static inline void sim_destroy(struct sim *sim)
{
    books_destroy(sim->books);
    nftw(sim->folder, sim_unlink, 8, FTW_DEPTH | FTW_PHYS);
}

/* Job 0 is the jobs' parent. */
static inline void sim_show_cpu(const struct sim *sim, unsigned job, unsigned long long cpu_us)
{
    char path[PATH_MAX];
    sim_path(sim, path, job, sim->v1 ? "cpuacct.usage" : "cpu.stat");
    if (sim->v1)
        sim_write(path, "%llu\n", cpu_us * 1000);
    else
        sim_write(path, "usage_usec %-20llu\n", cpu_us);
}

static inline void sim_show_job(const struct sim *sim, const struct sim_job *job)
{
    char path[PATH_MAX];
    sim_show_cpu(sim, job->id, job->cpu_us);
    sim_path(sim, path, job->id, sim->v1 ? "memory.usage_in_bytes" : "memory.current");
    sim_write(path, "%-20.0f\n", job->memory_gb * (1 << 30));
}

/* Every job goes on as it is for so long. A job's memory limit is in proportion to its CPUs. */
static inline void sim_advance(struct sim *sim, int64_t span_ns)
{
    double span_s = clock_seconds(span_ns), system_w = 6 * sim->system_load;
    double watts[SIM_METERS] = {SIM_SOCKET_IDLE_W, SIM_SOCKET_IDLE_W + system_w, SIM_DRAM_IDLE_W,
                                SIM_GPU_IDLE_W, SIM_GPU_IDLE_W};
    sim->busy_s[SIM_CPUS - 1] += sim->system_load * span_s;
    sim->used_gb = 0;
    for (struct sim_job *job = sim->jobs; job < sim->jobs + SIM_CPUS; job++) {
        if (!job->id)
            continue;
        for (unsigned cpu = job->first_cpu; cpu < job->first_cpu + job->cpus; cpu++) {
            sim->busy_s[cpu] += job->load * span_s;
            watts[SIM_SOCKET + cpu / SIM_SOCKET_CPUS] += job->load * job->core_w;
        }
        uint64_t cpu_us = (uint64_t)(job->load * job->cpus * span_s * 1e6 + 0.5);
        job->cpu_us += cpu_us;
        sim->scope_us += cpu_us;
        sim->used_gb += job->memory_gb;
        watts[SIM_DRAM] += job->memory_gb * job->gb_w;
        double at_rest_w =
            2 * SIM_SOCKET_IDLE_W + SIM_DRAM_IDLE_W + (sim->has_node_meter ? SIM_OTHER_W : 0);
        job->true_host_j +=
            span_s * (at_rest_w * job->cpus / SIM_CPUS + job->load * job->cpus * job->core_w +
                      job->memory_gb * job->gb_w);
        if (job->gpu >= 0)
            job->true_gpu_j += span_s * (watts[SIM_GPU + job->gpu] = job->gpu_w);
    }
    sim->node_w = SIM_OTHER_W;
    for (unsigned i = 0; i < SIM_METERS; i++) {
        sim->energy_uj[i] += (uint64_t)(watts[i] * span_s * 1e6 + 0.5);
        sim->node_w += i < SIM_GPU || sim->node_meter_has_gpus ? watts[i] : 0;
    }
    sim->time_ns += span_ns;
}

static inline void sim_tick(struct sim *sim)
{
    sim_show_cpu(sim, 0, sim->scope_us);
    for (const struct sim_job *job = sim->jobs; job < sim->jobs + SIM_CPUS; job++) {
        if (job->id)
            sim_show_job(sim, job);
    }
    struct reading readings[SIM_METERS + 3 + SIM_CPUS], *busy = &readings[SIM_METERS + 1];
    for (unsigned i = 0; i < SIM_METERS; i++) {
        uint64_t raw = sim->start_uj[i] + sim->energy_uj[i];
        readings[i] =
            (struct reading){i < SIM_GPU ? raw % SIM_RANGE_UJ : raw, !(sim->unreadable >> i & 1)};
    }
    readings[SIM_METERS] = (struct reading){(uint64_t)(sim->used_gb * (1 << 30)), true};
    *busy = (struct reading){0, true};
    for (unsigned i = 0; i < SIM_CPUS; i++) {
        busy[1 + i] = (struct reading){(uint64_t)(sim->busy_s[i] * 100 + 1e-6), true};
        busy->raw += busy[1 + i].raw;
    }
    busy[1 + SIM_CPUS] = (struct reading){(uint64_t)(sim->node_w + 0.5), sim->node_w > 0};
    hardware_feed(&sim->books->hardware, sim->time_ns, &(struct sample){0, readings});
    books_observe(sim->books, sim->time_ns);
    books_settle(sim->books, sim->time_ns, sim->time_ns + SIM_UNIX_OFFSET_NS + sim->clock_error_ns);
}

/* As Prolog and Epilog would; it takes effect at the next tick. */
static inline void sim_tell(struct sim *sim, const struct sim_job *job, bool starts,
                            int64_t time_ns)
{
    struct link_packet variables = {0};
    link_add_number(&variables, "SLURM_JOB_ID", job->id);
    link_add_number(&variables, "SLURM_JOB_CPUS_PER_NODE", job->cpus);
    if (job->gpu >= 0)
        link_add_number(&variables, "SLURM_JOB_GPUS", (uint64_t)job->gpu);
    if (job->announced &&
        books_notice(sim->books, &variables, starts, time_ns, time_ns < sim->time_ns) < 0)
        abort();
}

/* Takes the CPUs and the GPU, which must be free, and makes the cgroup. */
static inline struct sim_job *sim_begin(struct sim *sim, struct sim_job wanted)
{
    struct sim_job *job = &sim->jobs[wanted.first_cpu];
    *job = wanted;
    char path[PATH_MAX];
    sim_path(sim, path, job->id, "cpuset.cpus");
    sim_write(path, "%u-%u\n", job->first_cpu, job->first_cpu + job->cpus - 1);
    sim_show_job(sim, job);
    if (sim->books)
        sim_tell(sim, job, true, sim->time_ns);
    return job;
}

static inline void sim_end(struct sim *sim, struct sim_job *job)
{
    static const char *const hierarchies[] = {"cpuacct", "memory", "cpuset", "freezer"};
    for (int i = 0; i < (sim->v1 ? 4 : 1); i++) {
        char path[PATH_MAX];
        sim_path(sim, path, job->id, hierarchies[i]);
        *strrchr(path, '/') = '\0';
        nftw(path, sim_unlink, 8, FTW_DEPTH | FTW_PHYS);
    }
    if (sim->books)
        sim_tell(sim, job, false, sim->time_ns);
    job->id = 0;
}

/* A seeded generator (xorshift64), from 0 up to 1. */
static inline double sim_random(uint64_t *seed)
{
    *seed = (*seed ^ *seed << 13);
    *seed = (*seed ^ *seed >> 7);
    *seed = (*seed ^ *seed << 17);
    return (double)(*seed >> 11) / (double)(UINT64_C(1) << 53);
}

/* A job of 1 to 16 CPUs, busy, half busy or waiting. Its id is 0 if those CPUs are taken. */
static inline struct sim_job sim_random_job(const struct sim *sim, uint64_t *seed, unsigned id)
{
    static const double loads[] = {1, 1, 0.95, 0.5, 0.3, 0.05};
    struct sim_job job = {id, .cpus = 1U << (unsigned)(sim_random(seed) * 5), .announced = true};
    job.first_cpu = (unsigned)(sim_random(seed) * (SIM_CPUS - job.cpus + 1));
    job.gpu = (int)(sim_random(seed) * 3 * SIM_GPUS);
    job.load = loads[(int)(sim_random(seed) * 6)];
    job.core_w = 5 + 3 * sim_random(seed);
    job.memory_gb = job.cpus * (0.2 + 3 * sim_random(seed));
    job.gb_w = 0.05 + 0.2 * sim_random(seed);
    job.gpu_w = 70 + 300 * sim_random(seed);
    for (const struct sim_job *other = sim->jobs; other < sim->jobs + SIM_CPUS; other++) {
        if (other->id && other->first_cpu < job.first_cpu + job.cpus &&
            job.first_cpu < other->first_cpu + other->cpus)
            job.id = 0;
        if (job.gpu >= SIM_GPUS || (other->id && other->gpu == job.gpu))
            job.gpu = -1;
    }
    return job;
}

static inline const struct job *sim_booked(const struct sim *sim, unsigned id)
{
    char text[16];
    snprintf(text, sizeof text, "%u", id);
    return books_find(sim->books, text);
}

static inline double sim_host_j(const struct job *job)
{
    const struct energy *energy = job->total.energy;
    return (double)(energy[COMPONENT_CPU].uj + energy[COMPONENT_DRAM].uj +
                    energy[COMPONENT_OTHER].uj) /
           1e6;
}
