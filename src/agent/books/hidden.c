#include "agent/books/hidden.h"

#include "agent/log.h"

static bool is_waiting(const struct job *job)
{
    return job_is_running(job) && job->record.verified && !job->had_cgroup && !job->sluid[0];
}

/* Some sites have Slurm count cores for CPUs. */
static bool fits(const struct books *books, const struct job *hidden, const struct job *job)
{
    uint64_t has = hidden->record.cpus, told = job->record.cpus;
    return has == LEDGER_UNKNOWN || told == LEDGER_UNKNOWN || has == told ||
           has == told * books->settings->threads_per_core;
}

static bool fits_any(const struct books *books, const struct job *hidden)
{
    const struct job *job = books->jobs;
    while (job && !(is_waiting(job) && fits(books, hidden, job)))
        job = job->next;
    return job;
}

static uint64_t claim_of(const struct books *books, const struct job *hidden, const struct job *job,
                         bool by_cpus)
{
    if (!is_waiting(job) || (by_cpus && !fits(books, hidden, job)))
        return 0;
    return job->record.cpus == LEDGER_UNKNOWN || !job->record.cpus ? 1 : job->record.cpus;
}

const struct job *hidden_owner(const struct books *books, const struct job *hidden)
{
    const struct job *owner = NULL;
    bool by_cpus = fits_any(books, hidden);
    for (const struct job *job = books->jobs; job; job = job->next) {
        if (!claim_of(books, hidden, job, by_cpus))
            continue;
        if (owner)
            return NULL;
        owner = job;
    }
    for (const struct job *rival = books->jobs; owner && rival; rival = rival->next) {
        if (rival != hidden && rival->is_hidden && job_awaits_id(rival) &&
            fits(books, rival, owner))
            return NULL;
    }
    return owner;
}

static uint64_t claim_in(const struct books *books, const struct interval *interval,
                         const struct job *hidden, const struct job *job, bool by_cpus)
{
    int64_t presence_ns = interval_overlap_ns(interval, job->from_ns, job->until_ns);
    return presence_ns ? divide_portion(claim_of(books, hidden, job, by_cpus) * WHOLE_PRESENCE, 0,
                                        (uint64_t)presence_ns, (uint64_t)interval->span_ns)
                       : 0;
}

bool hidden_share(struct books *books, const struct interval *interval, struct job *hidden)
{
    uint64_t whole = 0, place = 0;
    bool by_cpus = fits_any(books, hidden), any_waiting = false;
    for (const struct job *job = books->jobs; job; job = job->next) {
        any_waiting |= is_waiting(job);
        whole += claim_in(books, interval, hidden, job, by_cpus);
    }
    if (!whole)
        return any_waiting;
    for (struct job *job = books->jobs; job; job = job->next) {
        uint64_t claim = claim_in(books, interval, hidden, job, by_cpus);
        job->guessed_cpu_ns +=
            divide_portion((uint64_t)hidden->cpu_owed_ns, place, place + claim, whole);
        place += claim;
    }
    hidden->cpu_owed_ns = 0;
    log_once("jobs' cgroups cannot be told apart, so their CPU time is shared by estimate; pass "
             "SLURM_JOB_SLUID on to job-start, or let the agent see the jobs' processes");
    return true;
}
