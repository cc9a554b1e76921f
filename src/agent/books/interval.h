/* The steps by which the time between two ticks is accounted for. */
#pragma once

#include "agent/books/books.h"
#include "analysis/attribution/divide.h"

/* A job's presence in the interval, as a weight. */
#define WHOLE_PRESENCE (UINT64_C(1) << 20)

struct interval {
    int64_t begin_ns, end_ns, span_ns;
    int64_t offset_ns; /* turns those into Unix time */
    bool is_absence;   /* the agent was away, and missed its ticks */
    int64_t probe_patience_ns;
    struct job **present; /* the jobs that were there for some of it */
    size_t count;
    /* Room for one number for each of those jobs, for each core, or for each step of one job. */
    uint64_t *held, *used, *shares, *presence;
};

static inline uint64_t interval_unix_ms(const struct interval *interval, int64_t time_ns)
{
    return time_ns + interval->offset_ns > 0 ? (uint64_t)(time_ns + interval->offset_ns) / NS_PER_MS
                                             : 0;
}

static inline int64_t interval_clamp(const struct interval *interval, int64_t time_ns)
{
    return time_ns < interval->begin_ns ? interval->begin_ns
           : time_ns > interval->end_ns ? interval->end_ns
                                        : time_ns;
}

static inline int64_t interval_overlap_ns(const struct interval *interval, int64_t from_ns,
                                          int64_t until_ns)
{
    int64_t overlap_ns = interval_clamp(interval, until_ns) - interval_clamp(interval, from_ns);
    return overlap_ns > 0 ? overlap_ns : 0;
}

static inline int64_t notice_time_ns(const struct notice *notice, const struct interval *interval)
{
    return notice->is_late && notice->time_ns < interval->end_ns ? notice->time_ns
                                                                 : interval->end_ns;
}

static inline uint64_t known_or_zero(uint64_t value)
{
    return value == LEDGER_UNKNOWN ? 0 : value;
}

static inline uint64_t reading_value(struct reading reading)
{
    return reading.valid ? reading.raw : LEDGER_UNKNOWN;
}

/* In this order. */
void roster_update(struct books *books, struct interval *interval);
void usage_measure(struct books *books, const struct interval *interval);
void share_gpus(struct books *books, const struct interval *interval);
void share_host(struct books *books, const struct interval *interval);
void share_steps(const struct interval *interval, struct job *job);
void post_interval(struct books *books, const struct interval *interval);
void roster_prune(struct books *books, const struct interval *interval);

/* Once the other components have been booked. It notes its gap in the interval's books. */
struct energy whole_node_other(struct books *books, const struct interval *interval);

/* For the roster: follows a job's steps, and what its processes say of it. */
void steps_update(struct books *books, struct interval *interval, struct job *job);
void step_end(struct job_step *step, const struct interval *interval, int64_t time_ns);

/* NULL unless there is an answer now. Follow an answer with inquiry_close. */
const struct cgroup_findings *inquiry_ask(struct inquiry *inquiry, const struct books *books,
                                          struct interval *interval, const struct job *job,
                                          const struct cgroup *group);
void inquiry_close(struct inquiry *inquiry);

/* When a group that has just been found began, as nearly as can be told. */
int64_t group_birth_ns(const struct cgroup *group, const struct interval *interval);

/* Fills in what a group's counters show for usage->run_ns. */
void usage_from_group(struct ledger_usage *usage, const struct cgroup *group);

static inline uint64_t usage_kib_s(uint64_t bytes, uint64_t span_ns)
{
    return (uint64_t)figure_clamp((double)bytes / 1024 * (double)span_ns / 1e9 + 0.5, 0, 1e18);
}
