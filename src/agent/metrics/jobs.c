#include <stdlib.h>

#include "agent/metrics/metrics.h"
#include "base/array.h"

/* A family whose samples are numbers in a struct: one, or several that a label tells apart. */
struct family {
    const char *name, *type, *help;
    size_t offset;
    unsigned decimals;
    bool while_running;
    const char *label;
    const char *words[3];
};

#define JOB(member) offsetof(struct job, member)
static const struct family job_families[] = {
    {"jobwatt_job_runtime_seconds_total", "counter", "Time for which the job is accounted.",
     JOB(total.run_ns), 9},
    {"jobwatt_job_cpus", "gauge", "CPUs allocated.", JOB(record.cpus)},
    {"jobwatt_job_memory_bytes", "gauge", "Memory in use, with page cache.", JOB(mem_bytes), 0,
     true},
    {"jobwatt_job_memory_peak_bytes", "gauge", "The most memory in use.",
     JOB(total.mem_peak_bytes)},
    {"jobwatt_job_io_bytes_total",
     "counter",
     "Block I/O.",
     JOB(total.read_bytes),
     0,
     false,
     "direction",
     {"read", "write"}},
    {"jobwatt_job_pressure_seconds_total",
     "counter",
     "Time in which some process was stalled.",
     JOB(total.wait_ns),
     9,
     false,
     "resource",
     {"cpu", "memory", "io"}},
};
_Static_assert(JOB(total.write_bytes) == JOB(total.read_bytes) + sizeof(uint64_t), "in a row");

#define GPU(member) offsetof(struct holding, member)
static const struct family gpu_families[] = {
    {"jobwatt_job_gpu_busy_seconds_total", "counter", "Time in which the GPU computed.",
     GPU(total.busy_ns), 9},
    {"jobwatt_job_gpu_memory_busy_seconds_total", "counter",
     "Time in which its memory was read or written.", GPU(total.mem_busy_ns), 9},
    {"jobwatt_job_gpu_memory_bytes", "gauge", "GPU memory in use.", GPU(mem_bytes), 0, true},
    {"jobwatt_job_gpu_memory_peak_bytes", "gauge", "The most GPU memory in use.",
     GPU(total.mem_peak_bytes)},
    {"jobwatt_job_gpu_temperature_peak_celsius", "gauge", "The GPU's highest temperature.",
     GPU(total.temp_max_c)},
};

struct listing {
    struct page *page;
    const struct job **jobs;
    size_t count;
    struct labels labels;
};

#define EACH_JOB(job, listing)                                               \
    for (const struct job *const *at = (listing)->jobs, *(job);              \
         at < (listing)->jobs + (listing)->count &&                          \
         labels_set(&(listing)->labels, "job_id", ((job) = *at)->record.id); \
         at++)

ON_TICK static void add_samples(struct listing *listing, const struct family *family,
                                const struct job *job, const void *record)
{
    const uint64_t *values = (const void *)((const char *)record + family->offset);
    if (family->while_running && !job_is_running(job))
        return;
    if (!family->label)
        page_sample(listing->page, &listing->labels, values[0], family->decimals);
    for (size_t i = 0; i < ARRAY_LENGTH(family->words) && family->words[i]; i++)
        page_sample_by(listing->page, &listing->labels, family->label, family->words[i], values[i],
                       family->decimals);
}

ON_TICK static void add_info(struct listing *listing)
{
    struct labels *labels = &listing->labels;
    page_family(listing->page, "jobwatt_job_running", "gauge",
                "1 while the job runs, then 0 for two minutes.");
    EACH_JOB (job, listing) {
        const struct ledger_job *record = &job->record;
        if (record->uid != LEDGER_UNKNOWN)
            labels_add_number(labels, "uid", record->uid);
        labels_add(labels, "user", record->user);
        labels_add(labels, "account", record->account);
        labels_add(labels, "partition", record->partition);
        page_sample_by(listing->page, labels, "verified", record->verified ? "yes" : "no",
                       job_is_running(job), 0);
    }
}

ON_TICK static void add_energy(struct listing *listing)
{
    struct page *page = listing->page;
    struct labels *labels = &listing->labels;
    page_family(page, "jobwatt_job_energy_joules_total", "counter",
                "The job's share of the node's energy.");
    EACH_JOB (job, listing) {
        for (int i = 0; i < COMPONENT_COUNT; i++)
            page_sample_by(page, labels, "component", component_names[i],
                           metrics_energy(job->total.energy[i]), 6);
    }
    page_family(page, "jobwatt_job_coverage_ratio", "gauge",
                "Part of the time in which its meters were read.");
    EACH_JOB (job, listing) {
        double coverage = ledger_coverage(&job->total);
        page_sample(page, labels, isnan(coverage) ? LEDGER_UNKNOWN : (uint64_t)(coverage * 1e4), 4);
    }
    page_family(page, "jobwatt_job_cpu_seconds_total", "counter",
                "CPU time of the job's processes.");
    EACH_JOB (job, listing) {
        uint64_t cpu_ns = job->total.cpu_ns;
        ledger_add(&cpu_ns, job->cpu_before_ns ? job->cpu_before_ns : LEDGER_UNKNOWN);
        page_sample(page, labels, cpu_ns, 9);
    }
}

/* With no family, their energy. */
static void add_gpus(struct listing *listing, const struct family *family)
{
    struct labels *labels = &listing->labels;
    for (size_t k = 0; k < listing->count; k++) {
        const struct job *job = listing->jobs[k];
        for (size_t i = 0; i < job->holding_count; i++) {
            const struct holding *holding = &job->holdings[i];
            labels_add(labels_set(labels, "job_id", job->record.id), "gpu", holding->total.name);
            labels_add(labels, "uuid", holding->total.uuid);
            if (family)
                add_samples(listing, family, job, holding);
            else
                page_sample(listing->page, labels, metrics_energy(holding->total.energy), 6);
        }
    }
}

ON_TICK void metrics_of_jobs(struct page *page, const struct books *books)
{
    struct listing listing;
    listing.page = page;
    listing.jobs = NULL;
    listing.count = 0;
    for (const struct job *job = books->jobs; job; job = job->next) {
        /* Of two attempts only the later is shown, since their labels are the same. */
        if (!job_is_running(job) && books_find(books, job->record.id) != job)
            continue;
        if (!ARRAY_ADD(listing.jobs, listing.count))
            page->failed = true;
        else
            listing.jobs[listing.count - 1] = job;
    }
    if (!listing.jobs)
        return;
    add_info(&listing);
    add_energy(&listing);
    for (const struct family *family = job_families;
         family < job_families + ARRAY_LENGTH(job_families); family++) {
        page_family(page, family->name, family->type, family->help);
        EACH_JOB (job, &listing)
            add_samples(&listing, family, job, job);
    }
    page_family(page, "jobwatt_job_gpu_energy_joules_total", "counter",
                "The job's share of one GPU's energy.");
    add_gpus(&listing, NULL);
    for (const struct family *family = gpu_families;
         family < gpu_families + ARRAY_LENGTH(gpu_families); family++) {
        page_family(page, family->name, family->type, family->help);
        add_gpus(&listing, family);
    }
    free((void *)listing.jobs);
}
