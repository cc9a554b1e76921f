/* What a job wasted, and what to change. docs/reference/advice.md gives the rules and the stakes.
 */
#pragma once

#include "analysis/advice/evidence.h"
#include "analysis/advice/limits.h"

/* In the order in which they are given. The server's database holds these numbers. */
enum advice_kind {
    ADVICE_FAILED,
    ADVICE_TIMEOUT,
    ADVICE_IDLE_TAIL,
    ADVICE_IDLE_GPU,
    ADVICE_OVERSIZED_GPU,
    ADVICE_IMBALANCE,
    ADVICE_UNUSED_CORES,
    ADVICE_UNUSED_MEMORY,
    ADVICE_THROTTLING,
    ADVICE_KINDS
};

extern const char *const advice_kind_names[ADVICE_KINDS + 1]; /* end with NULL */
extern const char *const advice_titles[ADVICE_KINDS];

struct advice {
    enum advice_kind kind;
    char finding[512], remedy[384]; /* whole sentences */
    char option[160];               /* of sbatch's; may be empty */
    double energy_j;                /* at stake, and in no other advice's; NAN if unknown */
    bool modelled;
    bool overlaps; /* more would be at stake, had earlier advice not counted it */
};

struct advice_list {
    size_t count;
    struct advice items[ADVICE_KINDS];
};

/* Lays claims to the evidence's energies, so call it once. */
void advice_give(const struct job_evidence *job, const struct advice_limits *limits,
                 struct advice_list *list);
