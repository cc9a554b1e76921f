/* Writes finished jobs' GPU figures into their AdminComment, for those who use only sacct. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "server/slurm/client.h"
#include "server/slurm/poll.h"
#include "server/store/jobs/job_search.h"

#define CURSOR "sacctmgr/commented_ms"
#define PAGE 500
/* In that many periods sacct has told of a job's end, and its agents have sent their last. */
#define SETTLING_PERIODS 3

struct comment {
    int64_t end_ms;
    char job[STORE_NAME_BYTES + 8], cluster[STORE_NAME_BYTES + 8], text[128];
};

struct batch {
    int64_t after_ms, until_ms;
    struct comment *comments;
    size_t count;
    bool failed;
};

/* sacctmgr makes the text lower case, and spoils quotes. */
static bool compose(const struct job *job, char *text, size_t size)
{
    const struct figures *figures = &job->figures;
    double peak_mib = figures_real(figures, PEAK_GPU_MEM_BYTES) / (1 << 20);
    double util = figures_use_pct(figures, SUM_GPU_USED_NS);
    int length = snprintf(text, size, "AdminComment=");
    if (!isnan(peak_mib))
        length +=
            snprintf(text + length, size - (size_t)length, "gpu_mem_peak_mib=%.0f ", peak_mib);
    if (!isnan(util))
        length += snprintf(text + length, size - (size_t)length, "gpu_util_pct=%.0f ", util);
    if (job->partial || job->reporting < job->facts.nodes || job->running)
        length += snprintf(text + length, size - (size_t)length, "partial=yes ");
    text[length - 1] = '\0';
    return !isnan(peak_mib) || !isnan(util);
}

/* sacctmgr changes an id's latest attempt, and takes a bare array's id for all its tasks. */
static void consider(void *self, const struct job *job)
{
    struct batch *batch = self;
    const struct job_facts *facts = &job->facts;
    const char *id = job_public_id(job);
    struct comment comment = {facts->end_ms};
    if (facts->end_ms <= batch->after_ms || facts->end_ms > batch->until_ms ||
        job->origin != JOB_FROM_SCHEDULER || !job->reporting || id[strspn(id, "0123456789_+")] ||
        strcmp(facts->state, "REQUEUED") == 0 || !compose(job, comment.text, sizeof comment.text))
        return;
    snprintf(comment.job, sizeof comment.job, "JobID=%s", id);
    snprintf(comment.cluster, sizeof comment.cluster, "Cluster=%s", facts->cluster);
    struct comment *added = ARRAY_ADD(batch->comments, batch->count);
    if (added)
        *added = comment;
    batch->failed |= !added;
}

static int compare_ends(const void *left, const void *right)
{
    const struct comment *a = left, *b = right;
    return (a->end_ms > b->end_ms) - (a->end_ms < b->end_ms);
}

static int find(struct store *store, struct batch *batch, struct error *err)
{
    char after[JOB_CURSOR_BYTES] = "", next[JOB_CURSOR_BYTES];
    store_begin_reading(store);
    batch->after_ms = store_get_number(store, CURSOR, batch->after_ms);
    struct job_search search = {.from_ms = batch->after_ms,
                                .to_ms = batch->until_ms + 1,
                                .without_uploads = true,
                                .limit = PAGE};
    while (batch->after_ms < batch->until_ms && (!search.after || after[0])) {
        next[0] = '\0';
        store_find_jobs(store, &search, consider, batch, next);
        search.after = memcpy(after, next, sizeof after);
    }
    int rc = store_commit(store, err);
    if (batch->count)
        qsort(batch->comments, batch->count, sizeof *batch->comments, compare_ends);
    return rc == 0 && batch->failed ? error_no_memory(err) : rc;
}

static int call(const struct slurm_poll *poll, struct task_run *run, const char *const *argv,
                struct error *err)
{
    char *output = NULL;
    int rc =
        client_run(argv, poll->setup.settings[SLURM_TIMEOUT].number, run->stopping, &output, err);
    if (rc == 0)
        free(output);
    return rc;
}

int write_comments(void *state, struct task_run *run, struct error *err)
{
    struct slurm_poll *poll = state;
    const char *program = poll->setup.settings[SLURM_SACCTMGR].text;
    double lag_ms = 1000 * SETTLING_PERIODS * poll->setup.settings[SLURM_PERIOD].number;
    int64_t now = clock_unix_ms();
    /* After an outage, the agents' messages and sacct's rows must first have time to arrive. */
    if (!poll->comments_since_ms)
        poll->comments_since_ms = now;
    struct batch batch = {poll->comments_since_ms, now - (int64_t)lag_ms};
    if (batch.until_ms < poll->comments_since_ms)
        return 0;
    int rc = find(run->store, &batch, err), refused = 0;
    for (size_t i = 0; rc == 0 && i < batch.count; i++) {
        const struct comment *comment = &batch.comments[i];
        const char *modify[] = {program,       "-i",         "modify",         "job",
                                "where",       comment->job, comment->cluster, "set",
                                comment->text, NULL};
        struct error unused;
        int outcome = call(poll, run, modify, err);
        /* One job that Slurm will not change must not hold up the others. */
        if (outcome < 0 &&
            call(poll, run, (const char *[]){program, "list", "cluster", NULL}, &unused) == 0) {
            refused = outcome;
        } else if ((rc = outcome) < 0) {
            batch.until_ms = comment->end_ms - 1;
            poll->comments_since_ms = 0;
        }
    }
    free(batch.comments);
    if (batch.until_ms > batch.after_ms && (rc == 0 || !poll->comments_since_ms)) {
        store_begin(run->store);
        store_set_number(run->store, CURSOR, batch.until_ms);
        int stored = store_commit(run->store, rc < 0 || refused ? NULL : err);
        rc = rc < 0 ? rc : stored;
    }
    return rc < 0 ? rc : refused;
}
