#include "format/sacct/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define MIB 1048576.0
#define NODE_MOST_W 50e3

void sacct_problem(const struct sacct_rows *rows, uint32_t line, const char *format, ...)
{
    char text[512];
    TEXT_FORMAT(text, format);
    rows->visitor->problem(rows->visitor->self, line, text);
}

void sacct_remark(const struct sacct_rows *rows, const char *format, ...)
{
    char text[1024];
    TEXT_FORMAT(text, format);
    if (rows->visitor->remark)
        rows->visitor->remark(rows->visitor->self, text);
}

static const char *cell(const struct sacct_row *row, enum sacct_field field)
{
    return row->cells[field] ? row->cells[field] : "";
}

static int64_t count_in(const struct sacct_row *row, enum sacct_field field)
{
    int64_t value;
    sacct_scan_count(cell(row, field), &value);
    return value;
}

static int64_t amount_in(const struct sacct_row *row, enum sacct_field field, double base)
{
    int64_t value;
    sacct_scan_amount(cell(row, field), base, 1, &value);
    return value;
}

static int64_t tres_in(const struct sacct_row *row, enum sacct_field field, const char *name)
{
    return sacct_tres(cell(row, field), name, 1024, 1);
}

/* Slurm writes 0 for much that it did not measure. */
static int64_t either(int64_t first, int64_t second)
{
    return first > 0 ? first : second > 0 ? second : SACCT_UNKNOWN;
}

static bool is_waiting(const char *state)
{
    return strcmp(state, "PENDING") == 0 || strcmp(state, "PD") == 0;
}

static bool is_going(const char *state)
{
    return is_waiting(state) || strcmp(state, "RUNNING") == 0 || strcmp(state, "SUSPENDED") == 0;
}

/* In the hour that clocks repeat, the elapsed time and the order of events tell which is meant. */
static void read_span(const struct sacct_row *row, int64_t not_before_s, struct sacct_use *use)
{
    int64_t starts[2], ends[2], least = INT64_MAX;
    sacct_scan_time(cell(row, FIELD_START), starts);
    sacct_scan_time(cell(row, FIELD_END), ends);
    for (int i = 0; i < 4; i++) {
        int64_t start = starts[i / 2], end = ends[i % 2];
        int64_t slack = start < 0 || end < 0 ? 0 : end - start;
        slack -= slack && use->elapsed_s > 0 ? use->elapsed_s : 0;
        int64_t misfit = (slack < 0 ? -4 * slack : slack) + (start < not_before_s - 60 ? 7200 : 0);
        if (misfit < least) {
            least = misfit;
            use->start_s = start;
            use->end_s = end;
        }
    }
}

static void read_times(const struct sacct_row *row, const char *state, int64_t not_before_s,
                       struct sacct_use *use)
{
    int64_t ms;
    sacct_scan_duration(cell(row, FIELD_ELAPSED), &ms);
    use->elapsed_s = count_in(row, FIELD_ELAPSED_RAW);
    if (use->elapsed_s < 0 && ms >= 0)
        use->elapsed_s = ms / 1000;
    read_span(row, not_before_s, use);
    if (is_going(state))
        use->end_s = SACCT_UNKNOWN;
    /* Before 22.05, a job that was cancelled while it waited has its end for a start. */
    if (is_waiting(state) ||
        (use->elapsed_s <= 0 && strcmp(cell(row, FIELD_NODE_LIST), "None assigned") == 0))
        use->start_s = SACCT_UNKNOWN;
    if (use->start_s < 0 && use->elapsed_s > 0 && use->end_s > use->elapsed_s)
        use->start_s = use->end_s - use->elapsed_s;
    if (!row->cells[FIELD_END] && !is_going(state) && use->start_s >= 0 && use->elapsed_s >= 0)
        use->end_s = use->start_s + use->elapsed_s;
    if (use->elapsed_s < 0 && use->start_s >= 0 && use->end_s >= use->start_s)
        use->elapsed_s = use->end_s - use->start_s;
}

static int64_t requested_memory(const struct sacct_row *row, const struct sacct_use *use)
{
    const char *text = cell(row, FIELD_REQ_MEM);
    int64_t bytes, times = strchr(text, 'c') ? use->cpus : strchr(text, 'n') ? use->nodes : 1;
    sacct_scan_amount(text, 1024, MIB, &bytes);
    return bytes < 0 || __builtin_mul_overflow(bytes, times, &bytes) ? SACCT_UNKNOWN : bytes;
}

static void read_allocation(const struct sacct_row *row, struct sacct_use *use)
{
    enum sacct_field list = cell(row, FIELD_ALLOCATED)[0] ? FIELD_ALLOCATED : FIELD_REQUESTED;
    use->nodes = either(amount_in(row, FIELD_NODES, 1024), tres_in(row, list, "node"));
    use->nodes = either(tres_in(row, FIELD_ALLOCATED, "node"), use->nodes);
    const char *hosts = cell(row, FIELD_NODE_LIST);
    if (use->nodes < 0 && hosts[0] && !strpbrk(hosts, "[, "))
        use->nodes = 1;
    use->cpus = either(tres_in(row, FIELD_ALLOCATED, "cpu"), amount_in(row, FIELD_CPUS, 1024));
    use->cpus =
        either(use->cpus, either(tres_in(row, list, "cpu"), amount_in(row, FIELD_REQ_CPUS, 1024)));
    use->gpus = either(tres_in(row, list, "gres/gpu"), tres_in(row, FIELD_ALLOCATED_GRES, "gpu"));
    if (use->gpus < 0 && cell(row, list)[0])
        use->gpus = 0;
    use->tasks = amount_in(row, FIELD_TASKS, 1024);
    use->mem_bytes =
        either(sacct_tres(cell(row, list), "mem", 1024, MIB), requested_memory(row, use));
}

/* TRESUsageOut's "energy" is in watts, and TRESUsageInMax's is that of one node. */
static int64_t read_energy(const struct sacct_rows *rows, const struct sacct_row *row,
                           const struct sacct_use *use)
{
    int64_t joules = either(amount_in(row, FIELD_ENERGY_RAW, 1000),
                            sacct_tres(cell(row, FIELD_ALLOCATED), "energy", 1000, 1));
    joules = either(joules, sacct_tres(cell(row, FIELD_IN_TOTAL), "energy", 1000, 1));
    joules = either(joules, amount_in(row, FIELD_ENERGY, 1000));
    double nodes = use->nodes > 0 ? (double)use->nodes : 1e4;
    double seconds = use->elapsed_s >= 0 ? (double)use->elapsed_s + 60 : 1e7;
    if ((double)joules <= NODE_MOST_W * nodes * seconds && (double)joules < 1e13)
        return joules;
    sacct_problem(rows, row->line, "job %s: an energy of %" PRId64 " J cannot be, and is left out",
                  rows->job.id, joules);
    return SACCT_UNKNOWN;
}

static void read_use(const struct sacct_rows *rows, const struct sacct_row *row, const char *state,
                     int64_t not_before_s, struct sacct_use *use)
{
    read_times(row, state, not_before_s, use);
    read_allocation(row, use);
    use->energy_j = read_energy(rows, row, use);
    sacct_scan_duration(cell(row, FIELD_TOTAL_CPU), &use->cpu_ms);
    use->cpu_ms = either(use->cpu_ms, 0);
    use->read_bytes = tres_in(row, FIELD_IN_TOTAL, "fs/disk");
    use->write_bytes = tres_in(row, FIELD_OUT_TOTAL, "fs/disk");
    int64_t task = either(tres_in(row, FIELD_IN_MAX, "mem"), amount_in(row, FIELD_MAX_RSS, 1024));
    int64_t node = use->nodes > 0 ? tres_in(row, FIELD_IN_TOTAL, "mem") / use->nodes : 0;
    use->mem_peak_bytes = either(node > task ? node : task, 0);
    use->gpu_mem_peak_bytes = SACCT_UNKNOWN;
}

static void copy_until(char *to, size_t size, const char *from, const char *stops)
{
    snprintf(to, size, "%.*s", (int)strcspn(from, stops), from);
}

static void read_ids(const struct sacct_row *row, char id[64], char alias[64])
{
    const char *shown = cell(row, FIELD_JOB_ID), *raw = cell(row, FIELD_JOB_ID_RAW);
    copy_until(alias, 64, shown, ".");
    /* The tasks of an array that still wait have the array's own id. */
    copy_until(id, 64, raw[0] ? raw : shown, strchr(shown, '[') ? "_" : ".");
    if (strcmp(id, alias) == 0)
        alias[0] = '\0';
}

static void start_job(struct sacct_rows *rows, const struct sacct_row *row)
{
    struct sacct_job *job = &rows->job;
    job->line = row->line;
    read_ids(row, job->id, job->alias);
    rows->without_raw_id += strpbrk(job->id, "_+") != NULL;
    TEXT_COPY(job->cluster, cell(row, FIELD_CLUSTER));
    TEXT_COPY(job->user, cell(row, FIELD_USER));
    rows->without_user += !job->user[0];
    TEXT_COPY(job->group, cell(row, FIELD_GROUP));
    TEXT_COPY(job->account, cell(row, FIELD_ACCOUNT));
    TEXT_COPY(job->partition, cell(row, FIELD_PARTITION));
    TEXT_COPY(job->qos, cell(row, FIELD_QOS));
    TEXT_COPY(job->name, cell(row, FIELD_NAME));
    TEXT_COPY(job->exit_code, cell(row, FIELD_EXIT_CODE));
    TEXT_COPY(job->folder, cell(row, FIELD_FOLDER));
    const char *hosts = cell(row, FIELD_NODE_LIST);
    TEXT_COPY(job->node_list, strcmp(hosts, "None assigned") == 0 ? "" : hosts);
    copy_until(job->state, sizeof job->state, cell(row, FIELD_STATE), " +");
    job->restart = count_in(row, FIELD_RESTARTS);
    job->uid = count_in(row, FIELD_UID);
    job->gid = count_in(row, FIELD_GID);
    job->billing = tres_in(row, FIELD_ALLOCATED, "billing");
    int64_t submits[2];
    sacct_scan_time(cell(row, FIELD_SUBMIT), submits);
    job->submit_s = submits[0];
    read_use(rows, row, job->state, job->submit_s, &job->use);
    job->energy_in_doubt = false;
    rows->has_job = true;
    rows->has_ended = !is_going(job->state);
}

/* The row of a requeued job's next attempt may have been unreadable. */
static bool is_of_this_attempt(const struct sacct_job *job, const struct sacct_step *step)
{
    return job->use.end_s < 0 || step->use.start_s <= job->use.end_s + 1;
}

static int add_step(struct sacct_rows *rows, const struct sacct_row *row, const char *step_id,
                    struct error *err)
{
    struct sacct_job *job = &rows->job;
    struct sacct_step step;
    char id[64], alias[64];
    read_ids(row, id, alias);
    bool follows = rows->has_job && strcmp(id, job->id) == 0;
    if (follows) {
        TEXT_COPY(step.id, step_id);
        TEXT_COPY(step.name, cell(row, FIELD_NAME));
        copy_until(step.state, sizeof step.state, cell(row, FIELD_STATE), " +");
        read_use(rows, row, step.state, job->use.start_s, &step.use);
        step.task_gpu_mem_bytes = either(tres_in(row, FIELD_IN_MAX, "gres/gpumem"), 0);
        if (step.use.gpus == 1 || (step.use.gpus < 0 && job->use.gpus == 1))
            step.use.gpu_mem_peak_bytes =
                either(tres_in(row, FIELD_IN_TOTAL, "gres/gpumem"), step.task_gpu_mem_bytes);
        else if (step.use.gpus > 1 && step.use.tasks >= step.use.gpus)
            step.use.gpu_mem_peak_bytes = step.task_gpu_mem_bytes;
    }
    if (!follows || !is_of_this_attempt(job, &step)) {
        if (strcmp(id, rows->stray) != 0)
            sacct_problem(rows, row->line, "the steps of job %s do not follow its row", id);
        TEXT_COPY(rows->stray, id);
        return 0;
    }
    struct sacct_step *kept = ARRAY_ADD(job->steps, job->step_count);
    if (!kept)
        return error_no_memory(err);
    *kept = step;
    return 0;
}

int sacct_rows_flush(struct sacct_rows *rows, struct error *err)
{
    struct sacct_job *job = &rows->job;
    if (!rows->has_job)
        return 0;
    sacct_add_up(job);
    /* Slurm learns what a step used only when it ends. */
    if (!rows->has_ended)
        job->use.energy_j = job->use.cpu_ms = SACCT_UNKNOWN;
    job->energy_in_doubt &= job->use.energy_j > 0;
    rows->in_doubt += job->energy_in_doubt;
    int rc = rows->visitor->job(rows->visitor->self, job, err);
    free(job->steps);
    job->steps = NULL;
    job->step_count = 0;
    rows->has_job = false;
    return rc;
}

int sacct_rows_add(struct sacct_rows *rows, const struct sacct_row *row, struct error *err)
{
    const char *id = cell(row, row->cells[FIELD_JOB_ID] ? FIELD_JOB_ID : FIELD_JOB_ID_RAW);
    const char *dot = strchr(id, '[') ? NULL : strchr(id, '.');
    if (dot)
        return add_step(rows, row, dot + 1, err);
    int rc = sacct_rows_flush(rows, err);
    if (rc == 0)
        start_job(rows, row);
    return rc;
}
