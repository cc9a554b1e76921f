#include "agent/books/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/log.h"
#include "agent/profile/profile.h"
#include "base/array.h"
#include "base/hostlist.h"
#include "ledger/message.h"
#include "ledger/stacks.h"
#include "source/cpu_list.h"
#include "source/source.h"

#define MAX_CPUS 65536

struct job *job_create(const char *id, unsigned curve_step_s)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->record = ledger_no_job;
    TEXT_COPY(job->record.id, id);
    job->total = job->now = job->shown = ledger_no_usage;
    job->until_ns = NOT_YET;
    job->mem_bytes = job->working_set_bytes = LEDGER_UNKNOWN;
    for (unsigned i = 0; i < ARRAY_LENGTH(job->trails); i++)
        trail_init(&job->trails[i], QUANTITY_POWER + i, "", curve_step_s);
    return job;
}

struct job_step *job_add_step(struct job *job, const char *id)
{
    struct job_step **link = &job->steps, *step = calloc(1, sizeof *step);
    if (!step)
        return NULL;
    while (*link)
        link = &(*link)->next;
    TEXT_COPY(step->total.id, id);
    step->total.end_ms = LEDGER_UNKNOWN;
    step->total.usage = step->now = ledger_no_usage;
    step->until_ns = NOT_YET;
    job->generation = 0;
    return *link = step;
}

void step_destroy(struct job_step *step)
{
    cgroup_probe_release(step->inquiry.probe);
    free(step);
}

void job_destroy(struct job *job)
{
    for (struct job_step *next; job->steps; job->steps = next) {
        next = job->steps->next;
        step_destroy(job->steps);
    }
    for (size_t i = 0; i < job->holding_count * TRAIL_COUNT; i++)
        trail_clear(&job->holdings[i / TRAIL_COUNT].trails[i % TRAIL_COUNT]);
    for (size_t i = 0; i < ARRAY_LENGTH(job->trails); i++)
        trail_clear(&job->trails[i]);
    cgroup_probe_release(job->inquiry.probe);
    schema_clear(&ledger_job_schema, &job->record);
    ledger_stacks_destroy(job->stacks);
    job_profile_destroy(job->profile);
    free(job->holdings);
    free(job->cpu_list);
    free(job);
}

/* The first of the variables, named with spaces between them, that is set. */
static bool get_text(const struct link_packet *variables, const char *names, char *value,
                     size_t size)
{
    for (char name[48]; *names; names += strspn(names, " ")) {
        int length = (int)strcspn(names, " ");
        snprintf(name, sizeof name, "%.*s", length, names);
        if (link_get(variables, name, value, size))
            return true;
        names += length;
    }
    return false;
}

#define GET_TEXT(names, array) get_text(variables, names, array, sizeof(array))

static uint64_t get_number(const struct link_packet *variables, const char *names, uint64_t most)
{
    char text[32];
    uint64_t value;
    return GET_TEXT(names, text) && text_to_u64(text, &value) && value <= most ? value
                                                                               : LEDGER_UNKNOWN;
}

/* SLURM_JOB_CPUS_PER_NODE is like "4(x2),3", in the order of the job's nodes. */
static uint64_t cpus_from_list(const struct link_packet *variables, const char *host)
{
    char counts[LINK_VALUE_BYTES], nodes[LINK_VALUE_BYTES], own[LEDGER_NAME_BYTES];
    if (!GET_TEXT("SLURM_JOB_CPUS_PER_NODE", counts))
        return LEDGER_UNKNOWN;
    uint64_t place = 0, count, repeats;
    if (strchr(counts, ',')) {
        struct text_list names = {0};
        if (GET_TEXT("SLURM_JOB_NODELIST", nodes))
            hostlist_expand(nodes, &names);
        host = GET_TEXT("SLURMD_NODENAME", own) ? own : host;
        while (place < names.count && strcmp(names.items[place], host) != 0)
            place++;
        place = place < names.count ? place : UINT64_MAX;
        text_list_clear(&names);
    }
    for (const char *at = counts; text_scan_u64(&at, &count); at += strspn(at, "),")) {
        at += strspn(at, "(x");
        if (!text_scan_u64(&at, &repeats))
            repeats = 1;
        if (place < repeats)
            return count && count <= MAX_CPUS ? count : LEDGER_UNKNOWN;
        place -= repeats;
    }
    return LEDGER_UNKNOWN;
}

static void describe_allocation(struct job *job, const struct link_packet *variables, bool trusted,
                                const char *host)
{
    struct ledger_job *record = &job->record;
    uint64_t cpus = get_number(variables, "SLURM_CPUS_ON_NODE NCPUS", MAX_CPUS);
    if (cpus == LEDGER_UNKNOWN || !cpus)
        cpus = cpus_from_list(variables, host);
    if (trusted && cpus != LEDGER_UNKNOWN) {
        job->cpus_verified = true;
        record->cpus = job->cpu_list ? record->cpus : cpus;
    }
    /* In a step, the variable counts that step's CPUs. */
    if (!job->cpu_list && !job->cpus_verified)
        ledger_raise(&record->cpus, cpus);
    uint64_t mib = get_number(variables, "SLURM_MEM_PER_NODE", UINT32_MAX);
    uint64_t each = get_number(variables, "SLURM_MEM_PER_CPU", UINT32_MAX / MAX_CPUS * 16);
    if (mib == LEDGER_UNKNOWN && each != LEDGER_UNKNOWN && cpus != LEDGER_UNKNOWN)
        mib = each * cpus;
    if (record->mem_bytes == LEDGER_UNKNOWN && mib && mib != LEDGER_UNKNOWN)
        record->mem_bytes = mib << 20;
    uint64_t portion =
        get_number(variables, "SLURM_SHARDS_ON_NODE CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", MAX_CPUS);
    if (portion != LEDGER_UNKNOWN && (trusted || !job->gpu_portion))
        job->gpu_portion = portion;
}

void job_add_gpus(struct job *job, const char *list, bool by_slurm)
{
    char known[sizeof job->gpu_list + 2], wanted[128];
    while (*(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ", "), used = strlen(job->gpu_list);
        snprintf(known, sizeof known, ",%s,", job->gpu_list);
        snprintf(wanted, sizeof wanted, ",%.*s,", (int)length, list);
        if (!strstr(known, wanted) && used + length + 2 < sizeof job->gpu_list)
            snprintf(job->gpu_list + used, length + 2, "%s%.*s", used ? "," : "", (int)length,
                     list);
        list += length;
    }
    job->gpus_by_slurm |= by_slurm;
    job->generation = 0;
}

/*
 * In a step, SLURM_JOB_GPUS may be another node's. The runtimes' own variables count from 0 within
 * the job's device cgroup, so their indices are the node's only in a Prolog, or without Slurm.
 */
static void describe_gpus(struct job *job, const struct link_packet *variables, bool trusted)
{
    char list[LINK_VALUE_BYTES];
    bool in_step = !trusted && get_number(variables, "SLURM_STEP_ID",
                                          SLURM_FIRST_SPECIAL_STEP - 1) != LEDGER_UNKNOWN;
    bool is_slurms = trusted || GET_TEXT("SLURM_JOB_ID SLURM_JOBID", list);
    if ((!in_step && GET_TEXT("SLURM_JOB_GPUS", list)) || GET_TEXT("SLURM_STEP_GPUS", list))
        job_add_gpus(job, list, true);
    else if (GET_TEXT("CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES", list) &&
             (trusted || !is_slurms || text_after(list, "GPU-") || text_after(list, "MIG-")))
        job_add_gpus(job, list, is_slurms);
}

void job_describe(struct job *job, const struct link_packet *variables, bool trusted,
                  const char *host)
{
    struct ledger_job *record = &job->record;
    if (trusted || !record->name[0])
        GET_TEXT("SLURM_JOB_NAME PBS_JOBNAME LSB_JOBNAME", record->name);
    describe_allocation(job, variables, trusted, host);
    if (record->verified && !trusted)
        return;
    if (trusted && !record->verified)
        job->gpu_list[0] = record->user[0] = record->account[0] = record->partition[0] = '\0';
    record->verified = trusted;
    if (trusted)
        GET_TEXT("SLURM_JOB_USER", record->user);
    GET_TEXT("SLURM_JOB_ACCOUNT PBS_ACCOUNT LSB_PROJECT_NAME", record->account);
    GET_TEXT("SLURM_JOB_PARTITION PBS_QUEUE LSB_QUEUE", record->partition);
    GET_TEXT("SLURM_CLUSTER_NAME", record->cluster);
    if (trusted)
        GET_TEXT("SLURM_JOB_SLUID", job->sluid);
    uint64_t uid = get_number(variables, "SLURM_JOB_UID", UINT32_MAX);
    if (uid != LEDGER_UNKNOWN && (trusted || record->uid == LEDGER_UNKNOWN))
        record->uid = uid;
    record->restart =
        get_number(variables, "SLURM_JOB_RESTART_COUNT SLURM_RESTART_COUNT", UINT32_MAX);
    record->restart = record->restart == LEDGER_UNKNOWN ? 0 : record->restart;
    describe_gpus(job, variables, trusted);
    job->generation = 0;
}

void job_take_limits(struct job *job, const struct cgroup_limits *limits, unsigned node_cpus)
{
    if (limits->mem_bytes.valid && limits->mem_bytes.raw)
        job->record.mem_bytes = limits->mem_bytes.raw;
    unsigned count = cpu_list_count(limits->cpus);
    /* A set that was merely inherited from the node says nothing of the job. */
    if (!count || (!limits->cpus_assigned && count >= node_cpus) ||
        (job->cpu_list && strcmp(job->cpu_list, limits->cpus) == 0))
        return;
    free(job->cpu_list);
    job->cpu_list = strdup(limits->cpus);
    job->record.cpus = count;
    job->generation = 0;
}

static void match_cores(struct job *job, const struct hardware *hardware)
{
    memset(job->socket_cores, 0, sizeof job->socket_cores);
    const char *list = job->cpu_list ? job->cpu_list : "";
    for (unsigned cpu, last; cpu_list_next(&list, &cpu, &last);) {
        for (; cpu <= last && cpu < hardware->core_count; cpu++)
            job->socket_cores[hardware->cores[cpu].socket] += hardware->cores[cpu].busy != NULL;
    }
}

void job_add_holding(struct job *job, const struct ledger_gpu *total, size_t gpu,
                     unsigned curve_step_s)
{
    struct holding *holding = ARRAY_ADD(job->holdings, job->holding_count);
    if (!holding)
        return;
    *holding = (struct holding){*total, ledger_no_gpu, gpu, LEDGER_UNKNOWN, LEDGER_UNKNOWN};
    for (unsigned i = 0; i < TRAIL_COUNT; i++)
        trail_init(&holding->trails[i], QUANTITY_POWER + i, total->name, curve_step_s);
}

static void hold(struct job *job, const struct hardware *hardware, size_t index)
{
    const struct device *device = &hardware->gpus[index].device;
    for (size_t i = 0; i < job->holding_count; i++) {
        if (strcmp(job->holdings[i].total.name, device->name) == 0) {
            job->holdings[i].gpu = index;
            return;
        }
    }
    struct ledger_gpu total = ledger_no_gpu;
    TEXT_COPY(total.uuid, device->id[0] ? device->id : device->name);
    TEXT_COPY(total.name, device->name);
    TEXT_COPY(total.model, device->model);
    if (device->mem_total_bytes)
        total.mem_total_bytes = device->mem_total_bytes;
    job_add_holding(job, &total, index, hardware->curve_step_s);
}

static void match_step(struct job_step *step, const struct job *job,
                       const struct hardware *hardware)
{
    bool held[LEDGER_MAX_DEVICES] = {0};
    gres_resolve(hardware, job->gres_files, step->gpu_list, held);
    step->holdings = 0;
    for (size_t i = 0; i < job->holding_count && i < 64; i++)
        step->holdings |= (uint64_t)(job->holdings[i].gpu != NO_GPU && held[job->holdings[i].gpu])
                          << i;
}

void job_match(struct job *job, const struct hardware *hardware, bool holds_all)
{
    if (job->generation == hardware->generation)
        return;
    job->generation = hardware->generation;
    match_cores(job, hardware);
    bool held[LEDGER_MAX_DEVICES] = {0};
    job->lacks_gpus =
        !gres_resolve(hardware, job->gpus_by_slurm ? job->gres_files : "", job->gpu_list, held);
    if (job->lacks_gpus)
        log_once("a job holds GPUs (%.200s) that are not all among the %zu seen here",
                 job->record.verified ? job->gpu_list : "by its environment", hardware->gpu_count);
    for (size_t i = 0; i < job->holding_count; i++)
        job->holdings[i].gpu = NO_GPU;
    for (size_t i = 0; i < hardware->gpu_count; i++) {
        if (held[i] || holds_all)
            hold(job, hardware, i);
    }
    job->doubts_gpus = job->gpu_list[0] && !holds_all && !hardware_slices_hold(hardware);
    for (struct job_step *step = job->steps; step; step = step->next)
        match_step(step, job, hardware);
}
