#include "report/comparison.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/warnings.h"

/* Less than this of bridged time changes little. */
#define COVERAGE_STEP 0.01
/* Differences this small come from rounding, even between rounds that are all alike. */
#define ROUNDING 1e-9

/* Student's t at 97.5%. Between whole degrees of freedom, the lower is taken: it asks for more. */
static double critical_t(double freedom)
{
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571,
                                   2.447,  2.365, 2.306, 2.262, 2.228};
    size_t whole = freedom < 1 ? 1 : (size_t)(freedom + ROUNDING);
    if (whole <= ARRAY_LENGTH(table))
        return table[whole - 1];
    double step = 1 / (double)whole; /* the Cornish-Fisher series */
    return 1.95996 + step * (2.37227 + step * (2.8225 + step * 2.556));
}

static double variance_of_mean(const struct spread *spread)
{
    return spread->squares / (double)(spread->count - 1) / (double)spread->count;
}

static bool exceeds_noise(const struct spread *before, const struct spread *after)
{
    double a = variance_of_mean(before), b = variance_of_mean(after);
    double step = after->mean - before->mean;
    if (fabs(step) <= ROUNDING * fabs(before->mean))
        return false;
    if (a + b <= 0)
        return true;
    double part = a / (a + b);
    double t = critical_t(1 / (part * part / (double)(before->count - 1) +
                               (1 - part) * (1 - part) / (double)(after->count - 1)));
    return step * step > t * t * (a + b);
}

struct change change_between(struct spread before, struct spread after)
{
    struct change change = {before, after, .percent = NAN};
    if (!before.count || !after.count)
        return change;
    change.percent = after.mean == before.mean ? 0
                     : before.mean > 0         ? 100 * (after.mean - before.mean) / before.mean
                                               : INFINITY;
    change.verdict = before.count < 2 || after.count < 2 ? VERDICT_NOISE_UNKNOWN
                     : exceeds_noise(&before, &after)    ? VERDICT_BEYOND_NOISE
                                                         : VERDICT_WITHIN_NOISE;
    return change;
}

bool change_exceeds(const struct change *change, double threshold_pct)
{
    return change->percent > threshold_pct + ROUNDING && change->verdict != VERDICT_WITHIN_NOISE;
}

static struct change marked(struct change change, bool before_modelled, bool after_modelled)
{
    change.modelled[0] = before_modelled;
    change.modelled[1] = after_modelled;
    return change;
}

static int add_region(struct comparison *comparison, const struct region_means *before,
                      const struct region_means *after)
{
    static const struct region_means absent;
    struct region_change *region = ARRAY_ADD(comparison->regions, comparison->region_count);
    if (!region)
        return -ENOMEM;
    before = before ? before : &absent;
    after = after ? after : &absent;
    TEXT_COPY(region->name, (before == &absent ? after : before)->name);
    region->runtime_s = change_between(before->runtime_s, after->runtime_s);
    region->energy_j = marked(change_between(before->energy_j, after->energy_j), before->modelled,
                              after->modelled);
    region->interpolated = before->interpolated || after->interpolated;
    return 0;
}

static int compare_regions(struct comparison *comparison)
{
    struct region_means_list before, after = {0};
    int rc = region_means_of(comparison->before, &before);
    if (rc == 0)
        rc = region_means_of(comparison->after, &after);
    for (size_t i = 0; rc == 0 && i < before.count; i++)
        rc = add_region(comparison, &before.items[i],
                        region_means_find(&after, before.items[i].name));
    for (size_t i = 0; rc == 0 && i < after.count; i++) {
        if (!region_means_find(&before, after.items[i].name))
            rc = add_region(comparison, NULL, &after.items[i]);
    }
    region_means_clear(&before);
    region_means_clear(&after);
    return rc;
}

static void warn_of_run(const struct report *report, const char *which, struct text_list *warnings)
{
    size_t left_out = 0;
    bool shared = false;
    for (size_t i = 0; i < report->round_count; i++)
        left_out += !report->rounds[i].counted;
    for (size_t i = 0; i < report->host_count; i++)
        shared |= report->hosts[i].sharing != SHARING_NONE;
    if (report->exit_status)
        text_list_addf(warnings, "The run %s failed, with exit status %d.", which,
                       report->exit_status);
    if (!report->complete)
        text_list_addf(warnings, "The run %s is incomplete.", which);
    if (left_out)
        text_list_addf(warnings, "Of the run %s, %zu of %zu rounds %s left out of the means.",
                       which, left_out, report->round_count, left_out == 1 ? "is" : "are");
    if (!report->usage.total.basis)
        text_list_addf(warnings, "The run %s has no energy figure, so only time is compared.",
                       which);
    else if (shared)
        text_list_addf(warnings,
                       "The run %s shared a node, so its CPU and DRAM energy include others' work.",
                       which);
    if (report->warnings.count)
        text_list_addf(warnings, "The run %s has warnings of its own; see jobwatt report.", which);
}

static void warn_of_meters(struct comparison *comparison)
{
    const struct usage *before = &comparison->before->usage, *after = &comparison->after->usage;
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        enum basis a = before->components[i].basis, b = after->components[i].basis;
        if (a != b)
            text_list_addf(&comparison->warnings,
                           "The basis of %s energy differs (%s before, %s after), so the energies "
                           "are not like for like.",
                           component_names[i], a ? basis_names[a] : "none",
                           b ? basis_names[b] : "none");
    }
    if (fabs(before->coverage - after->coverage) >= COVERAGE_STEP)
        text_list_addf(&comparison->warnings,
                       "The meters' coverage differs: %.1f%% before, %.1f%% after.",
                       100 * before->coverage, 100 * after->coverage);
}

static struct text_list hosts_of(const struct report *report)
{
    struct text_list names = {0};
    for (size_t i = 0; i < report->host_count; i++)
        text_list_add(&names, report->hosts[i].info.name);
    hostlist_settle(&names);
    return names;
}

static void warn_of_hosts_changed(struct comparison *comparison)
{
    struct text_list before = hosts_of(comparison->before), after = hosts_of(comparison->after);
    bool same = before.count == after.count;
    for (size_t i = 0; same && i < before.count; i++)
        same = strcmp(before.items[i], after.items[i]) == 0;
    char a[LIST_TEXT], b[LIST_TEXT];
    /* A log is named after its file. */
    if (!same && !comparison->before->is_log && !comparison->after->is_log)
        text_list_addf(&comparison->warnings, "The hosts differ: %s before, %s after.",
                       hostlist_fold(a, sizeof a, &before), hostlist_fold(b, sizeof b, &after));
    text_list_clear(&before);
    text_list_clear(&after);
}

static int add_network(const struct report *report, struct net_side *side)
{
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < report->round_count; i++) {
        const struct report_round *round = &report->rounds[i];
        if (round->counted)
            rc = net_side_add_round(side, round->hosts, round->host_count, round->usage.runtime_s);
    }
    return rc;
}

bool comparison_after_is_broken(const struct comparison *comparison)
{
    return !isnan(comparison->threshold_pct) &&
           (comparison->after->exit_status || !comparison->after->complete);
}

int comparison_make(const struct report *before, const struct report *after, double threshold_pct,
                    struct comparison *comparison)
{
    struct round_means a = round_means_of(before), b = round_means_of(after);
    *comparison = (struct comparison){
        .before = before,
        .after = after,
        .threshold_pct = threshold_pct,
        .runtime_s = change_between(a.runtime_s, b.runtime_s),
        .energy_j = marked(change_between(a.energy_j, b.energy_j), a.modelled, b.modelled),
        .power_w = marked(change_between(a.power_w, b.power_w), a.modelled, b.modelled),
    };
    for (int i = 0; i < COMPONENT_COUNT; i++)
        comparison->components_j[i] = marked(change_between(a.components_j[i], b.components_j[i]),
                                             before->usage.components[i].basis == BASIS_MODELLED,
                                             after->usage.components[i].basis == BASIS_MODELLED);
    warn_of_run(before, "before", &comparison->warnings);
    warn_of_run(after, "after", &comparison->warnings);
    warn_of_meters(comparison);
    warn_of_hosts_changed(comparison);
    if (add_network(before, &comparison->network[0]) < 0 ||
        add_network(after, &comparison->network[1]) < 0)
        return -ENOMEM;
    return compare_regions(comparison);
}

void comparison_clear(struct comparison *comparison)
{
    free(comparison->regions);
    net_side_clear(&comparison->network[0]);
    net_side_clear(&comparison->network[1]);
    text_list_clear(&comparison->warnings);
    *comparison = (struct comparison){0};
}
