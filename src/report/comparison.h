/* The change from one run to another, in means per round. */
#pragma once

#include "base/table.h"
#include "report/net/sides.h"
#include "report/rounds.h"

enum verdict {
    VERDICT_NONE,          /* a run lacks the figure */
    VERDICT_NOISE_UNKNOWN, /* a run has one round */
    VERDICT_WITHIN_NOISE,
    VERDICT_BEYOND_NOISE,
};

struct change {
    struct spread before, after;
    bool modelled[2]; /* before, after */
    double percent;   /* NAN without both figures; infinite for a rise from 0 */
    enum verdict verdict;
};

/* Judges by Welch's t-test, two-sided, at 95%. */
struct change change_between(struct spread before, struct spread after);

/* A rise that noise is known to explain does not count. No threshold is NAN. */
bool change_exceeds(const struct change *change, double threshold_pct);

/* A row is a label, the two values, and then these cells. */
struct table change_table(const char *heading, bool with_noise);
void change_add_cells(struct table *table, const struct change *change);

void change_put_json(json_object *parent, const char *key, const struct change *change);

struct region_change {
    char name[REGION_NAME_SIZE];
    struct change runtime_s, energy_j;
    bool interpolated;
};

struct comparison {
    const struct report *before, *after; /* lent */
    double threshold_pct;
    struct change runtime_s, energy_j, power_w, components_j[COMPONENT_COUNT];
    struct region_change *regions;
    size_t region_count;
    struct net_side network[2]; /* before, after */
    struct text_list warnings;
};

/* With a threshold: the run after failed or is incomplete, and so may only seem fast. */
bool comparison_after_is_broken(const struct comparison *comparison);

/* Clear the comparison in any case. Fails only for want of memory. */
int comparison_make(const struct report *before, const struct report *after, double threshold_pct,
                    struct comparison *comparison);
void comparison_clear(struct comparison *comparison);

void comparison_write_text(const struct comparison *comparison, FILE *out);
void comparison_write_json(const struct comparison *comparison, FILE *out);
