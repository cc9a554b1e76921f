#include "analysis/net/diff.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"

/* So many counters do not fall on their own: the whole NIC began anew. */
#define MANY_FALLS 10
#define SOME_FALLS 3

struct pair {
    const struct snapshot_nic *before, *after;
    double stamped_s; /* by the wall clock; NAN if unknown */
    bool stepped;     /* that time is not to be believed */
    size_t rises, falls, lonely;
};

/* What all the NICs together suggest. */
struct evidence {
    size_t rises, falls, strangers, backwards, stepped;
};

/* One of a Cassini's internal paths is idle, busy or stalled in every cycle. NAN if unknown. */
static double clock_count_s(const struct snapshot_nic *nic)
{
    static const char *const names[] = {"cq_cq_tou_num_idles", "cq_cq_tou_num_flits",
                                        "cq_cq_tou_num_stalls"};
    double cycles = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const struct snapshot_counter *counter = snapshot_find(nic, names[i]);
        cycles += counter ? (double)counter->value : NAN;
    }
    return nic->link.clock_mhz ? cycles / (nic->link.clock_mhz * 1e6) : NAN;
}

/* The wall clock can be stepped, so the kernel's or the NIC's own clock is believed before it. */
static double seconds_between(struct pair *pair, bool same_boot, bool restarted)
{
    if (same_boot && pair->before->monotonic_ns && pair->after->monotonic_ns &&
        pair->after->monotonic_ns > pair->before->monotonic_ns)
        return clock_seconds(pair->after->monotonic_ns - pair->before->monotonic_ns);
    double counted_s = restarted ? NAN : clock_count_s(pair->after) - clock_count_s(pair->before);
    if (counted_s > 0 && !(fabs(counted_s - pair->stamped_s) <= 0.1 + 0.02 * counted_s)) {
        pair->stepped = !isnan(pair->stamped_s);
        return counted_s;
    }
    pair->stepped = pair->stamped_s < 0;
    return pair->stamped_s > 0 ? pair->stamped_s : NAN;
}

static void classify(struct pair *pair, const struct nic_result *nic, struct counter_change *change)
{
    enum nic_family family = nic->link.family;
    if (nic_counter_is_gauge(family, change->name))
        change->kind = CHANGE_GAUGE;
    else if (!nic_counter_growth(family, change->before, change->after, nic->seconds,
                                 &change->growth))
        change->kind = CHANGE_RESET;
    else if (change->after == nic_counter_ceiling(family, change->name))
        change->kind = CHANGE_SATURATED;
    pair->rises += change->kind != CHANGE_RESET && change->growth;
    pair->falls += change->kind == CHANGE_RESET;
    if (change->kind != CHANGE_COUNTED)
        change->growth = 0;
}

static int join_counters(struct pair *pair, struct nic_result *nic)
{
    const struct snapshot_nic *before = pair->before, *after = pair->after;
    if (!(nic->counters = calloc(before->count, sizeof *nic->counters)))
        return -ENOMEM;
    for (size_t a = 0, b = 0; a < before->count && b < after->count;) {
        int order = strcmp(before->counters[a].name, after->counters[b].name);
        if (order == 0) {
            struct counter_change *change = &nic->counters[nic->counter_count++];
            memcpy(change->name, before->counters[a].name, sizeof change->name);
            change->before = before->counters[a].value;
            change->after = after->counters[b].value;
            nic->changed += change->before != change->after;
            classify(pair, nic, change);
        }
        a += order <= 0;
        b += order >= 0;
    }
    pair->lonely = before->count + after->count - 2 * nic->counter_count;
    return 0;
}

static bool has_restarted(const struct pair *pair)
{
    return pair->falls >= MANY_FALLS || (pair->falls >= SOME_FALLS && pair->falls >= pair->rises);
}

/* What such a counter did before the restart is lost, even if it has passed its old value since. */
static void forget_growth(struct nic_result *nic)
{
    for (size_t i = 0; i < nic->counter_count; i++) {
        if (nic->counters[i].kind == CHANGE_COUNTED) {
            nic->counters[i].kind = CHANGE_RESET;
            nic->counters[i].growth = 0;
        }
    }
}

/*
 * A sum is unknown if a term is spoilt, or only one snapshot has it. But errors that drove a
 * counter to its limit are the worst kind, and must not go untold: they give a lower bound.
 */
static double amount_of(const struct pair *pair, const struct nic_result *nic, enum metric metric,
                        bool *partial)
{
    bool is_error = metric >= METRIC_RETRIES && metric <= METRIC_LINK_DOWNS;
    struct nic_recipe recipe;
    nic_recipe_for(&nic->link, metric, &recipe);
    double sum = NAN;
    for (size_t i = 0; i < recipe.term_count; i++) {
        const char *name = recipe.terms[i];
        const struct counter_change *change = nic_counter(nic, name);
        if (is_error && change && change->kind == CHANGE_SATURATED && !has_restarted(pair)) {
            figure_add(&sum, (double)(change->after - change->before));
            *partial = true;
            continue;
        }
        if (change ? change->kind != CHANGE_COUNTED
                   : snapshot_find(pair->before, name) || snapshot_find(pair->after, name))
            return NAN;
        figure_add(&sum, change ? (double)change->growth : NAN);
    }
    return *partial && sum == 0 ? NAN : sum * (double)recipe.scale_num / (double)recipe.scale_den;
}

static void warn_of_kind(const struct nic_result *nic, enum change_kind kind, const char *fate,
                         struct text_list *warnings)
{
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < nic->counter_count; i++) {
        if (nic->counters[i].kind == kind && !count++)
            first = nic->counters[i].name;
    }
    if (count == 1)
        text_list_addf(warnings, "On %s, %s %s, so its growth is unknown.", nic->name, first, fate);
    else if (count)
        text_list_addf(warnings, "On %s, %s and %zu more %s, so their growth is unknown.",
                       nic->name, first, count - 1, fate);
}

static void warn_of_nic(const struct pair *pair, const struct nic_result *nic,
                        struct text_list *warnings)
{
    if (has_restarted(pair))
        text_list_addf(warnings,
                       "%zu counters of %s fell: it was reset between the snapshots, or they are "
                       "from different nodes. What it did is unknown.",
                       pair->falls, nic->name);
    else
        warn_of_kind(nic, CHANGE_RESET, "fell, as after a reset", warnings);
    warn_of_kind(nic, CHANGE_SATURATED, "stuck at the limit", warnings);
    if (pair->lonely)
        text_list_addf(warnings, "%zu %s of %s %s in one snapshot only, and left out.",
                       pair->lonely, pair->lonely == 1 ? "counter" : "counters", nic->name,
                       pair->lonely == 1 ? "is" : "are");
}

static int add_nic(struct pair *pair, bool same_boot, struct network_result *network,
                   struct evidence *evidence, struct text_list *warnings)
{
    const struct snapshot_nic *before = pair->before, *after = pair->after;
    struct nic_result *nic = ARRAY_ADD(network->nics, network->count);
    if (!nic)
        return -ENOMEM;
    TEXT_COPY(nic->name, before->name);
    nic->link = after->link.bits_per_s ? after->link : before->link;
    nic->has_counters = true;
    pair->stamped_s =
        before->unix_ns && after->unix_ns ? clock_seconds(after->unix_ns - before->unix_ns) : NAN;
    nic->seconds = seconds_between(pair, same_boot, false);
    if (join_counters(pair, nic) < 0)
        return -ENOMEM;
    if (has_restarted(pair)) {
        forget_growth(nic);
        nic->seconds = seconds_between(pair, same_boot, true);
    }
    for (int i = 0; i < NIC_METRICS; i++) {
        bool partial = false;
        nic->amounts[i] = amount_of(pair, nic, METRIC_TX_BYTES + i, &partial);
        nic->at_least |= (uint64_t)(partial && !isnan(nic->amounts[i])) << i;
    }
    warn_of_nic(pair, nic, warnings);
    evidence->rises += pair->rises;
    evidence->falls += pair->falls;
    evidence->stepped += pair->stepped;
    /* After a reset, the NIC's clock could show no more than the time between the snapshots. */
    evidence->strangers += has_restarted(pair) && clock_count_s(after) > 1 + 1.2 * pair->stamped_s;
    evidence->backwards += pair->stamped_s < 0;
    return 0;
}

static const struct snapshot_nic *counterpart(const struct snapshot *other,
                                              const struct snapshot_nic *nic)
{
    for (size_t i = 0; i < other->count; i++) {
        if (strcmp(other->nics[i].name, nic->name) == 0 &&
            other->nics[i].link.family == nic->link.family)
            return &other->nics[i];
    }
    return NULL;
}

static void warn_of_lonely(const struct snapshot *one, const struct snapshot *other,
                           struct text_list *warnings)
{
    for (size_t i = 0; i < one->count; i++) {
        if (counterpart(other, &one->nics[i]))
            continue;
        /* A dump that was cut between two NICs looks whole by itself. */
        if (other->from_dump && one->nics[i].link.family == NIC_CASSINI)
            text_list_addf(warnings, "%s is in %s only, and left out: %s may be truncated.",
                           one->nics[i].name, one->origin, other->origin);
        else
            text_list_addf(warnings, "%s is in %s only, and left out.", one->nics[i].name,
                           one->origin);
    }
}

static bool differ(const char *a, const char *b)
{
    return a[0] && b[0] && strcmp(a, b) != 0;
}

static int judge(const struct snapshot *before, const struct snapshot *after,
                 const struct network_result *network, const struct evidence *evidence,
                 struct error *err)
{
    const char *a = before->origin, *b = after->origin;
    if (!network->count)
        return error_set(err, -EINVAL,
                         "%s and %s have no NIC in common (%s, %s): they are from different nodes "
                         "or different NICs",
                         a, b, before->nics[0].name, after->nics[0].name);
    /* Between two nodes, about as many counters rise as fall. */
    bool only_falls = evidence->rises <= evidence->falls / 10;
    if (evidence->backwards == network->count && only_falls)
        return error_set(err, -EINVAL,
                         "the snapshots are swapped: %s is the later one, and %s the earlier", a,
                         b);
    if (evidence->falls && !evidence->rises && !(before->nics[0].unix_ns && after->nics[0].unix_ns))
        return error_set(err, -EINVAL,
                         "counters only fall from %s to %s: the snapshots are swapped, or the "
                         "counters were reset",
                         a, b);
    if (2 * evidence->strangers > network->count)
        return error_set(err, -EINVAL,
                         "%s and %s are from different nodes: %zu counters fall, and no reset "
                         "explains that",
                         a, b, evidence->falls);
    return 0;
}

int net_diff(const struct snapshot *before, const struct snapshot *after,
             struct network_result **network, struct text_list *warnings, struct error *err)
{
    if (!(*network = calloc(1, sizeof **network)))
        return error_no_memory(err);
    if (differ(before->host, after->host))
        return error_set(err, -EINVAL, "%s and %s are from different nodes: %s and %s",
                         before->origin, after->origin, before->host, after->host);
    if (differ(before->boot_id, after->boot_id))
        return error_set(err, -EINVAL,
                         "%s restarted between %s and %s, or they are from different nodes",
                         before->host, before->origin, after->origin);
    struct evidence evidence = {0};
    bool same_boot = before->host[0] && after->host[0];
    for (size_t i = 0; i < before->count; i++) {
        struct pair pair = {&before->nics[i], counterpart(after, &before->nics[i])};
        if (pair.after && add_nic(&pair, same_boot, *network, &evidence, warnings) < 0)
            return error_no_memory(err);
    }
    warn_of_lonely(before, after, warnings);
    warn_of_lonely(after, before, warnings);
    if (evidence.falls && !evidence.rises)
        text_list_addf(warnings, "No counter rose, so the snapshots may be swapped.");
    if (evidence.stepped)
        text_list_addf(warnings,
                       "The snapshots' times disagree with their counters, as after a step of the "
                       "clock%s. Rates go by the NIC's own clock where it has one.",
                       same_boot ? "" : ", or if they are from different nodes");
    return judge(before, after, *network, &evidence, err);
}
