#include "server/store/jobs/matching.h"

#include <stdlib.h>
#include <string.h>

#define SLACK_MS INT64_C(60000)
/* What has not been seen to end may have run on for this long: an agent's backlog comes late. */
#define OPEN_REACH_MS (7 * DAY_MS)

bool match_clusters(const char *a, const char *b)
{
    return strcmp(a, b) == 0 || strcmp(a, STORE_ANY_CLUSTER) == 0 ||
           strcmp(b, STORE_ANY_CLUSTER) == 0;
}

bool match_restarts(int64_t a, int64_t b)
{
    return a < 0 || b < 0 || a == b;
}

static int64_t reach_ms(int64_t end_ms, int64_t last_ms)
{
    return end_ms >= 0 ? end_ms : last_ms + OPEN_REACH_MS;
}

/* How far a moment lies outside a run. */
static int64_t distance_ms(int64_t at_ms, int64_t from_ms, int64_t to_ms)
{
    return at_ms < from_ms ? from_ms - at_ms : at_ms > to_ms ? at_ms - to_ms : 0;
}

/* Smaller is better, and -1 no fit. A start close to the attempt's own beats lying within another.
 */
static int64_t misfit_to_scheduler(const struct part *part, const struct job *job)
{
    const struct job_facts *facts = &job->facts;
    if (facts->start_ms < 0 || distance_ms(part->start_ms, facts->start_ms,
                                           reach_ms(facts->end_ms, job->last_ms)) > SLACK_MS)
        return -1;
    int64_t apart_ms = llabs(part->start_ms - facts->start_ms);
    bool too_early = part->end_ms >= 0 && part->end_ms < facts->start_ms;
    return too_early ? apart_ms + OPEN_REACH_MS : apart_ms;
}

static int64_t misfit_to_agents(struct store *store, const struct part *part, const struct job *job)
{
    int64_t slack_ms = SLACK_MS;
    if (part->verified && job->verified && part->uid >= 0 && job->facts.uid >= 0 &&
        part->uid != job->facts.uid)
        return -1;
    /*
     * A node tells of an attempt twice only if it lost its state; or, without a Prolog, if the job
     * left it between two steps while other nodes held it.
     */
    int64_t had_prolog =
        DB_NUMBER(store->db, -1,
                  "SELECT max(verified) FROM parts WHERE job = ? AND node = ? GROUP BY node "
                  "HAVING max(partial) = 0",
                  INT(job->key), INT(part->node));
    if (had_prolog >= 0 && !part->partial) {
        if (job->reporting == 1 || (had_prolog && part->verified))
            return -1;
        slack_ms = 0;
    }
    if (part->start_ms - reach_ms(job->facts.end_ms, job->last_ms) > slack_ms ||
        job->facts.start_ms - reach_ms(part->end_ms, part->last_ms) > slack_ms)
        return -1;
    return llabs(part->start_ms - job->facts.start_ms);
}

static struct job *best_fit(struct store *store, const struct part *part, struct job *jobs,
                            size_t count)
{
    struct job *best = NULL;
    int64_t least = INT64_MAX;
    for (struct job *job = jobs; job < jobs + count; job++) {
        int64_t misfit = -1;
        if (!match_clusters(part->cluster, job->facts.cluster) ||
            (store && !match_restarts(part->restart, job->facts.restart)))
            continue;
        if (job->origin == JOB_FROM_SCHEDULER)
            misfit = misfit_to_scheduler(part, job);
        else if (store)
            misfit = misfit_to_agents(store, part, job);
        if (misfit >= 0 && misfit < least) {
            best = job;
            least = misfit;
        }
    }
    return best;
}

struct job *match_part(struct store *store, const struct part *part, struct job *jobs, size_t count)
{
    return count ? best_fit(store, part, jobs, count) : NULL;
}

struct job *match_part_by_time(const struct part *part, struct job *jobs, size_t count)
{
    return best_fit(NULL, part, jobs, count);
}

/* 0 is the best, and -1 no fit. */
static int64_t misfit_of_attempt(const struct job_facts *told, const struct job *job)
{
    const struct job_facts *kept = &job->facts;
    if (job->origin == JOB_FROM_AGENTS) {
        int64_t apart_ms = llabs(kept->start_ms - told->start_ms);
        bool near = told->start_ms >= 0 && apart_ms <= SLACK_MS &&
                    (told->end_ms < 0 || kept->start_ms <= told->end_ms) &&
                    (kept->end_ms < 0 || kept->end_ms >= told->start_ms);
        return near && match_restarts(told->restart, kept->restart) ? 2 + apart_ms : -1;
    }
    if (told->start_ms >= 0 && told->start_ms == kept->start_ms)
        return match_restarts(told->restart, kept->restart) ? 0 : -1;
    if (told->submit_ms != kept->submit_ms)
        return -1;
    if (told->start_ms < 0 && kept->start_ms < 0)
        return told->submit_ms >= 0 ||
                       (told->end_ms == kept->end_ms && told->elapsed_ms == kept->elapsed_ms)
                   ? 0
                   : -1;
    /* An older listing, from when it was still waiting, is of the same attempt too. */
    bool waited = told->start_ms < 0 && told->end_ms < 0;
    return told->submit_ms >= 0 && (kept->end_ms < 0 || waited) ? 1 : -1;
}

struct job *match_attempt(const struct job_facts *facts, struct job *jobs, size_t count)
{
    struct job *best = NULL;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        int64_t misfit = match_clusters(facts->cluster, jobs[i].facts.cluster)
                             ? misfit_of_attempt(facts, &jobs[i])
                             : -1;
        if (misfit >= 0 && misfit < least) {
            best = &jobs[i];
            least = misfit;
        }
    }
    return best;
}
