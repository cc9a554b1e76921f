/* What each job used in an interval, energy aside. */
#include <string.h>

#include "agent/books/interval.h"

/* A group that was last seen with less CPU time had yet to take its memory. */
#define LAUNCH_CPU_NS (200 * NS_PER_MS)

ON_TICK void usage_from_group(struct ledger_usage *usage, const struct cgroup *group)
{
    usage->cpu_ns = reading_value(group->gain[CGROUP_CPU_NS]);
    usage->read_bytes = reading_value(group->gain[CGROUP_READ_BYTES]);
    usage->write_bytes = reading_value(group->gain[CGROUP_WRITE_BYTES]);
    for (int i = 0; i < PRESSURE_COUNT; i++)
        usage->wait_ns[i] = reading_value(group->gain[CGROUP_CPU_WAIT_NS + i]);
    usage->mem_peak_bytes = reading_value(group->peak_bytes);
    ledger_raise(&usage->mem_peak_bytes, reading_value(group->mem_bytes));
    if (group->mem_bytes.valid)
        usage->mem_kib_s = usage_kib_s(group->mem_bytes.raw, usage->run_ns);
}

/* The node's figure leaves out the page cache, so the job's must too. */
ON_TICK static uint64_t working_set(const struct cgroup *group)
{
    uint64_t cache = known_or_zero(reading_value(group->cache_bytes));
    uint64_t shared = known_or_zero(reading_value(group->shared_bytes));
    cache -= shared < cache ? shared : cache;
    return group->mem_bytes.raw - (cache < group->mem_bytes.raw ? cache : group->mem_bytes.raw);
}

ON_TICK static void measure_job(struct job *job)
{
    struct ledger_usage *now = &job->now;
    *now = ledger_no_usage;
    now->run_ns = (uint64_t)job->presence_ns;
    const struct cgroup *group = job->cgroup ? &job->cgroup->group : NULL;
    if (group)
        usage_from_group(now, group);
    if (group && group->mem_bytes.valid) {
        job->mem_bytes = group->mem_bytes.raw;
        job->working_set_bytes = working_set(group);
    } else if (group && job->mem_bytes != LEDGER_UNKNOWN) {
        now->mem_kib_s = usage_kib_s(job->mem_bytes, now->run_ns);
        if (group->gone && group->counters[CGROUP_CPU_NS].raw < LAUNCH_CPU_NS)
            job->working_set_bytes = LEDGER_UNKNOWN;
    } else if (job->mem_bytes != LEDGER_UNKNOWN) {
        job->mem_bytes = job->working_set_bytes = 0;
    }
    if (now->cpu_ns != LEDGER_UNKNOWN) {
        int64_t due_ns = (int64_t)now->cpu_ns + job->cpu_owed_ns;
        now->cpu_ns = due_ns > 0 ? (uint64_t)due_ns : 0;
        job->cpu_owed_ns = due_ns - (int64_t)now->cpu_ns;
    }
}

static bool parents_count(const struct cgroup_tree *tree)
{
    for (const struct cgroup_parent *parent = tree->parents; parent; parent = parent->next) {
        if (parent->group.gain[CGROUP_CPU_NS].valid)
            return true;
    }
    return false;
}

/*
 * What the parents gained beyond their children was used by jobs whose groups have gone or were
 * never seen. Where there are several, those that were at work or have only just begun come first.
 */
static void share_stray_time(const struct books *books, const struct interval *interval)
{
    uint64_t *weights = interval->used, stray_ns = books->tree.stray_cpu_ns;
    bool any_left = false;
    for (size_t i = 0; i < interval->count; i++) {
        const struct job *job = interval->present[i];
        any_left |= job->now.cpu_ns == LEDGER_UNKNOWN && (job->cgroup || job->until_ns != NOT_YET);
    }
    for (size_t i = 0; i < interval->count; i++) {
        const struct job *job = interval->present[i];
        bool is_fresh = job->lost_cgroup_ns >= interval->begin_ns;
        bool counts = job->now.cpu_ns == LEDGER_UNKNOWN &&
                      (!any_left || is_fresh || job->cgroup || job->until_ns != NOT_YET);
        double cpus = job->total.run_ns && job->had_cgroup ? job->cpu_rate + 0.01
                      : job->record.cpus == LEDGER_UNKNOWN ? 1
                                                           : (double)job->record.cpus;
        weights[i] =
            counts ? (uint64_t)(figure_clamp(cpus, 0, 1e5) * 100 + 1) * interval->presence[i] : 0;
        interval->shares[i] = 0;
    }
    divide_by_weight(stray_ns, weights, interval->count, 0, interval->shares);
    for (size_t i = 0; i < interval->count; i++) {
        struct job *job = interval->present[i];
        if (job->now.cpu_ns != LEDGER_UNKNOWN)
            continue;
        job->now.cpu_ns = interval->shares[i];
        /* Its own counter, unreadable for now, will show this time again. */
        if (job_has_group(job))
            job->cpu_owed_ns -= (int64_t)interval->shares[i];
    }
}

ON_TICK void usage_measure(struct books *books, const struct interval *interval)
{
    bool any_unseen = false;
    for (size_t i = 0; i < interval->count; i++) {
        measure_job(interval->present[i]);
        any_unseen |= interval->present[i]->now.cpu_ns == LEDGER_UNKNOWN;
    }
    if (any_unseen && parents_count(&books->tree))
        share_stray_time(books, interval);
    for (size_t i = 0; i < interval->count; i++) {
        struct job *job = interval->present[i];
        job->is_guessed = job->guessed_cpu_ns;
        if (job->now.cpu_ns != LEDGER_UNKNOWN) {
            job->now.cpu_ns += job->guessed_cpu_ns;
            job->cpu_rate = (double)job->now.cpu_ns / (double)job->presence_ns;
        }
        job->guessed_cpu_ns = 0;
    }
    books->now.cpu_ns = tap_value(books->hardware.busy);
}
