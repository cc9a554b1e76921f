#include "server/store/waste/evidence.h"

#include <stdlib.h>
#include <string.h>

#include "server/store/internal.h"
#include "server/store/jobs/job_search.h"

/* By so much agents and the scheduler may disagree on any job's length. */
#define SLACK_S 60

static int exit_status_of(const struct job *job)
{
    const char *at = job->facts.exit_code;
    uint64_t status = 0, signal = 0;
    if (text_scan_u64(&at, &status) && *at++ == ':')
        text_scan_u64(&at, &signal);
    status = status || !signal ? status : 128 + signal;
    return status < 256 ? (int)status : 0;
}

static enum job_outcome outcome_of(const struct job *job)
{
    /* sacct may cut a state short. */
    static const struct {
        const char *start;
        enum job_outcome outcome;
    } states[] = {{"COMPLETED", OUTCOME_DONE},       {"ENDED", OUTCOME_DONE},
                  {"FAILED", OUTCOME_FAILED},        {"TIMEOUT", OUTCOME_TIMEOUT},
                  {"DEADLINE", OUTCOME_TIMEOUT},     {"OUT_OF_ME", OUTCOME_OUT_OF_MEMORY},
                  {"NODE_FAIL", OUTCOME_NODE_FAILED}};
    if (job->facts.end_ms < 0)
        return OUTCOME_RUNNING;
    if (job->origin == JOB_FROM_UPLOAD && exit_status_of(job))
        return outcome_of_status(exit_status_of(job));
    for (size_t i = 0; i < ARRAY_LENGTH(states); i++) {
        if (text_after(job->facts.state, states[i].start))
            return states[i].outcome;
    }
    return OUTCOME_STOPPED;
}

static struct stock stock_of(const struct figures *figures, unsigned part)
{
    return (struct stock){figures_joules(figures, part),
                          figures_basis(figures, part) == BASIS_MODELLED};
}

static void describe_gpu(const struct item *item, struct gpu_evidence *gpu)
{
    const struct figures *figures = &item->figures;
    TEXT_COPY(gpu->name, item->name);
    TEXT_COPY(gpu->model, item->note);
    gpu->divided = strchr(item->name, '.');
    gpu->shared = item->shared;
    if (figures_ratio(figures, SUM_GPU_OF_NS, SUM_GPU_HELD_NS) >= EVIDENCE_COVERAGE)
        gpu->util_pct = figures_use_pct(figures, SUM_GPU_USED_NS);
    gpu->slowed_pct = 100 * figures_ratio(figures, SUM_GPU_SLOWED_NS, SUM_GPU_HELD_NS);
    gpu->temp_max_c = figures_real(figures, PEAK_TEMP_C);
    gpu->mem_peak_bytes = figures_real(figures, PEAK_GPU_MEM_BYTES);
    gpu->mem_total_bytes = item->mem_total_bytes > 0 ? (double)item->mem_total_bytes : NAN;
    gpu->energy = stock_of(figures, COMPONENT_GPU);
}

/* After its GPUs. What they do not account for is another GPU's, of which no more is known. */
static void describe_energy(const struct figures *figures, struct host_evidence *host)
{
    struct stock *rest = &host->energy[STOCK_REST], unlisted = stock_of(figures, COMPONENT_GPU);
    host->energy[STOCK_CPU] = stock_of(figures, COMPONENT_CPU);
    host->energy[STOCK_DRAM] = stock_of(figures, COMPONENT_DRAM);
    for (size_t i = 0; i < host->gpu_count; i++)
        figure_add(&unlisted.joules, -host->gpus[i].energy.joules);
    host->unlisted_gpus = unlisted.joules > 1e-6 * figures_joules(figures, COMPONENT_GPU);
    const struct stock terms[] = {stock_of(figures, COMPONENT_OTHER),
                                  stock_of(figures, PART_UNSPLIT),
                                  host->unlisted_gpus ? unlisted : (struct stock){NAN}};
    for (size_t i = 0; i < ARRAY_LENGTH(terms); i++) {
        figure_add(&rest->joules, terms[i].joules);
        rest->modelled |= terms[i].modelled;
    }
}

/* The items are one host's: its whole, and then its GPUs. */
static struct host_evidence *describe_host(const struct item *items, size_t gpu_count)
{
    const struct figures *figures = &items->figures;
    struct host_evidence *host = host_evidence_create(items->host, gpu_count);
    if (!host)
        return NULL;
    host->runtime_s = figures_real(figures, SUM_RUN_NS) / 1e9;
    host->cpus = figures_ratio(figures, SUM_CPU_HELD_NS, SUM_RUN_NS);
    host->mem_bytes = 1024e9 * figures_ratio(figures, SUM_MEM_HELD_KIB_S, SUM_RUN_NS);
    if (figures_ratio(figures, SUM_CPU_OF_NS, SUM_CPU_HELD_NS) >= EVIDENCE_COVERAGE)
        host->cpu_s =
            figures_ratio(figures, SUM_CPU_USED_NS, SUM_CPU_OF_NS) * host->cpus * host->runtime_s;
    figure_add(&host->io_bytes, figures_real(figures, SUM_READ_BYTES));
    figure_add(&host->io_bytes, figures_real(figures, SUM_WRITE_BYTES));
    host->mem_peak_bytes = figures_real(figures, PEAK_MEM_BYTES);
    for (size_t i = 0; i < gpu_count; i++)
        describe_gpu(&items[1 + i], &host->gpus[i]);
    describe_energy(figures, host);
    return host;
}

static void add_hosts(struct store *store, const struct items *items, struct job_evidence *evidence)
{
    for (size_t i = 0; i < items->count; i++) {
        size_t gpu_count = 0;
        if (items->items[i].kind != ITEM_WHOLE)
            continue;
        while (i + gpu_count + 1 < items->count && items->items[i + gpu_count + 1].kind == ITEM_GPU)
            gpu_count++;
        struct host_evidence *host = describe_host(&items->items[i], gpu_count);
        if (host)
            evidence->hosts[evidence->host_count++] = host;
        else
            store_no_memory(store);
    }
}

static void qualify_agents(struct store *store, const struct job *job,
                           struct job_evidence *evidence)
{
    bool whole_nodes = !DB_NUMBER(store->db, 0,
                                  "SELECT 1 FROM parts p JOIN nodes n ON n.key = p.node WHERE "
                                  "p.job = ? AND (p.cpus < n.cpus OR n.cpus < 0) LIMIT 1",
                                  INT(job->key));
    int64_t gpus = 0;
    evidence->incomplete = job->facts.nodes > job->reporting;
    for (size_t i = 0; i < evidence->host_count; i++) {
        struct host_evidence *host = evidence->hosts[i];
        host->whole_node = whole_nodes;
        gpus += (int64_t)host->gpu_count;
        /* Agents count the time for which a job was suspended, and the scheduler does not. */
        evidence->incomplete |=
            !(host->runtime_s >= EVIDENCE_COVERAGE * evidence->runtime_s &&
              EVIDENCE_COVERAGE * host->runtime_s <= evidence->runtime_s + SLACK_S);
    }
    evidence->hosts[0]->unlisted_gpus |= job->facts.gpus > gpus;
    if (job->origin == JOB_FROM_AGENTS && strchr(job->facts.id, '.'))
        evidence->scheduling = SCHEDULED_BY_OTHER;
    if (!evidence->incomplete)
        evidence_find_lulls(store, job->key, evidence);
}

/* Slurm sees only what it launched itself, and loses the children of a task that is killed. */
static void qualify_told(const struct job *job, const struct items *items,
                         struct job_evidence *evidence)
{
    struct host_evidence *host = evidence->hosts[0];
    double nodes = job->facts.nodes > 0 ? (double)job->facts.nodes : NAN;
    bool launched = nodes == 1;
    for (size_t i = 0; i < items->count; i++)
        launched |= items->items[i].kind == ITEM_STEP && strspn(items->items[i].name, "0123456789");
    evidence->averaged = nodes > 1;
    evidence->incomplete = evidence->outcome != OUTCOME_DONE || !launched;
    host->runtime_s = evidence->runtime_s;
    host->unlisted_gpus = job->facts.gpus != 0;
    host->cpus = job->facts.cpus > 0 ? (double)job->facts.cpus / nodes : NAN;
    host->mem_bytes = job->facts.mem_bytes > 0 ? (double)job->facts.mem_bytes / nodes : NAN;
    host->cpu_s = figures_exact(&job->figures, SUM_CPU_NS) > 0
                      ? figures_real(&job->figures, SUM_CPU_NS) / 1e9 / nodes
                      : NAN;
    host->io_bytes /= nodes;
    /* The peak may be one task's, and each CPU may have had a task. */
    host->mem_peak_bytes *= host->cpus;
}

/* A report has the command's own processes only, which may just have launched the work. */
static void qualify_upload(struct job_evidence *evidence)
{
    evidence->scheduling = evidence->hosts[0]->cpus > 0 ? SCHEDULED_BY_OTHER : SCHEDULED_BY_NONE;
    for (size_t i = 0; i < evidence->host_count; i++) {
        struct host_evidence *host = evidence->hosts[i];
        host->cpu_s = host->cpu_s >= LAUNCHER_CPUS * host->runtime_s ? host->cpu_s : NAN;
    }
}

void store_advise(struct store *store, const struct job *job, const struct advice_limits *limits,
                  struct advice_list *list)
{
    struct job_evidence evidence = {outcome_of(job), exit_status_of(job), SCHEDULED_BY_SLURM,
                                    (double)job_runtime_ms(job) / 1000};
    struct items items = {0};
    list->count = 0;
    if (evidence.runtime_s <= limits->min_runtime_s)
        return;
    store_read_job_items(store, job, &items);
    evidence.hosts = (struct host_evidence **)calloc(items.count + 1, sizeof(void *));
    if (evidence.hosts)
        add_hosts(store, &items, &evidence);
    else
        store_no_memory(store);
    if (evidence.host_count && job->reporting)
        qualify_agents(store, job, &evidence);
    else if (evidence.host_count && job->origin == JOB_FROM_UPLOAD)
        qualify_upload(&evidence);
    else if (evidence.host_count)
        qualify_told(job, &items, &evidence);
    advice_give(&evidence, limits, list);
    for (size_t i = 0; i < evidence.host_count; i++)
        free(evidence.hosts[i]);
    free((void *)evidence.hosts);
    items_clear(&items);
}
