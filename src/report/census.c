#include "report/census.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "channel/sink.h"
#include "report/warnings.h"

/* A damaged or absurd header must not exhaust memory. */
#define MOST_RANKS (1u << 24)
#define MOST_NAMED_RANKS 100000u
#define MOST_ROUNDS 100000u

struct census {
    struct report *report;
    struct report_round *round;
    char when[32]; /* " in round 2", or nothing */
    bool out_of_memory;
};

static void add_number(struct census *census, struct number_list *list, unsigned number)
{
    census->out_of_memory |= number_list_add(list, number) < 0;
}

static void add_name(struct census *census, struct text_list *list, const char *name)
{
    census->out_of_memory |= text_list_add(list, name) < 0;
}

/* Moves them into the run's list. */
static void keep_numbers(struct census *census, struct number_list *from, struct number_list *to)
{
    for (size_t i = 0; i < from->count; i++)
        add_number(census, to, from->items[i]);
    number_list_settle(to);
    number_list_clear(from);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void find_absent_ranks(struct census *census, unsigned planned, struct number_list *absent)
{
    const struct report_round *round = census->round;
    planned = planned < MOST_RANKS ? planned : MOST_RANKS;
    bool *seen = calloc(planned + 1, sizeof *seen);
    census->out_of_memory |= !seen;
    for (size_t i = 0; seen && i < round->host_count; i++) {
        for (size_t k = 0; k < round->hosts[i].rank_count; k++) {
            unsigned rank = round->hosts[i].ranks[k].rank;
            seen[rank < planned ? rank : planned] = true;
        }
    }
    for (unsigned rank = 0; seen && rank < planned && absent->count < MOST_NAMED_RANKS; rank++) {
        if (!seen[rank])
            add_number(census, absent, rank);
    }
    free(seen);
}

/* Schedulers and hosts disagree on whether a name has its domain. An address has none. */
static size_t short_length(const char *name)
{
    return name[strspn(name, "0123456789.")] ? strcspn(name, ".") : strlen(name);
}

static int compare_short_names(const void *left, const void *right)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    size_t a_length = short_length(a), b_length = short_length(b);
    if (a_length != b_length)
        return a_length < b_length ? -1 : 1;
    return strncasecmp(a, b, a_length);
}

/* Finds none if some host is not in the plan: the plan then has other names for them. */
static void find_absent_hosts(struct census *census, const char *hosts, struct text_list *absent)
{
    const struct report_round *round = census->round;
    struct text_list planned, present = {0};
    census->out_of_memory |= hostlist_expand(hosts, &planned) == -ENOMEM;
    bool fits = planned.count > 0;
    if (fits)
        qsort(planned.items, planned.count, sizeof(char *), compare_short_names);
    for (size_t i = 0; fits && i < round->host_count; i++) {
        const char *name = round->hosts[i].info.name;
        fits = bsearch(&name, planned.items, planned.count, sizeof name, compare_short_names);
        add_name(census, &present, name);
    }
    if (fits && present.count) {
        qsort(present.items, present.count, sizeof(char *), compare_short_names);
        for (size_t i = 0; i < planned.count; i++) {
            if (!bsearch(&planned.items[i], present.items, present.count, sizeof(char *),
                         compare_short_names))
                add_name(census, absent, planned.items[i]);
        }
    }
    hostlist_settle(absent);
    text_list_clear(&planned);
    text_list_clear(&present);
}

static void check_presence(struct census *census, const struct round_plan *plan)
{
    struct report *report = census->report;
    struct number_list ranks = {0};
    struct text_list hosts = {0};
    char rank_text[LIST_TEXT], host_text[LIST_TEXT];
    find_absent_ranks(census, plan->rank_count, &ranks);
    /* With every rank present, the other hosts were allocated and not used. */
    if (ranks.count || !plan->rank_count)
        find_absent_hosts(census, plan->hosts, &hosts);
    if (hosts.count)
        text_list_addf(&report->warnings,
                       "No recording came from %s%s, so the totals lack %s: never started, still "
                       "to come, or written to another file system.",
                       hostlist_fold(host_text, sizeof host_text, &hosts), census->when,
                       hosts.count == 1 ? "that host" : "those hosts");
    if (ranks.count)
        text_list_addf(&report->warnings, "Rank%s %s%s of %u %s missing%s%s.", plural(ranks.count),
                       number_list_fold(rank_text, sizeof rank_text, &ranks),
                       ranks.count == MOST_NAMED_RANKS ? ", and perhaps later ones," : "",
                       plan->rank_count, ranks.count == 1 ? "is" : "are", census->when,
                       hosts.count ? ""
                                   : ", so the totals may lack hosts: never started, still to "
                                     "come, or written to another file system");
    census->round->complete &= !ranks.count && !hosts.count;
    for (size_t i = 0; i < hosts.count; i++)
        add_name(census, &report->gaps.absent_hosts, hosts.items[i]);
    hostlist_settle(&report->gaps.absent_hosts);
    text_list_clear(&hosts);
    keep_numbers(census, &ranks, &report->gaps.absent_ranks);
}

#define KILLED (-1)

/* A rank that has not ended may be running still, unless its host's recording is over. */
static int fate_of(const struct host_result *host, const struct host_rank *rank)
{
    return rank->ended ? rank->exit_status : host->complete ? KILLED : 0;
}

static void name_fate(struct census *census, int fate)
{
    const struct report_round *round = census->round;
    struct report *report = census->report;
    struct number_list ranks = {0};
    struct text_list hosts = {0};
    for (const struct host_result *host = round->hosts; host < round->hosts + round->host_count;
         host++) {
        for (size_t i = 0; i < host->rank_count; i++) {
            if (fate_of(host, &host->ranks[i]) == fate) {
                add_number(census, &ranks, host->ranks[i].rank);
                add_name(census, &hosts, host->info.name);
            }
        }
    }
    number_list_settle(&ranks);
    hostlist_settle(&hosts);
    char rank_text[LIST_TEXT], host_text[LIST_TEXT], what[64];
    if (fate == KILLED)
        snprintf(what, sizeof what, "%s killed", ranks.count == 1 ? "was" : "were");
    else
        snprintf(what, sizeof what, "failed with exit status %d", fate);
    text_list_addf(&report->warnings, "Rank%s %s on %s %s%s.", plural(ranks.count),
                   number_list_fold(rank_text, sizeof rank_text, &ranks),
                   hostlist_fold(host_text, sizeof host_text, &hosts), what, census->when);
    text_list_clear(&hosts);
    keep_numbers(census, &ranks,
                 fate == KILLED ? &report->gaps.killed_ranks : &report->gaps.failed_ranks);
}

static void check_fates(struct census *census)
{
    struct report_round *round = census->round;
    struct number_list fates = {0};
    for (const struct host_result *host = round->hosts; host < round->hosts + round->host_count;
         host++) {
        if (!host->complete)
            add_name(census, &census->report->gaps.unfinished_hosts, host->info.name);
        for (size_t i = 0; i < host->rank_count; i++) {
            int fate = fate_of(host, &host->ranks[i]);
            if (fate)
                add_number(census, &fates, (unsigned)fate);
        }
    }
    number_list_settle(&fates);
    round->failed |= fates.count > 0;
    for (size_t i = 0; i < fates.count; i++)
        name_fate(census, (int)fates.items[i]);
    number_list_clear(&fates);
}

static void check_crowding(struct census *census)
{
    const struct report_round *round = census->round;
    struct text_list hosts = {0};
    for (size_t i = 0; i < round->host_count; i++) {
        if (round->hosts[i].rank_count > MAX_HOST_RANKS)
            add_name(census, &hosts, round->hosts[i].info.name);
    }
    char text[LIST_TEXT];
    hostlist_settle(&hosts);
    if (hosts.count)
        text_list_addf(&census->report->warnings,
                       "More than %d ranks ran on %s%s. The regions lack the further ones, and the "
                       "command's own use and share may be too low; the node's energy is whole.",
                       MAX_HOST_RANKS, hostlist_fold(text, sizeof text, &hosts), census->when);
    text_list_clear(&hosts);
}

static void check_rounds(struct census *census)
{
    struct report *report = census->report;
    struct number_list shown = {0};
    unsigned planned = report->planned_rounds < MOST_ROUNDS ? report->planned_rounds : MOST_ROUNDS;
    size_t next = 0;
    for (unsigned number = 0; number < planned; number++) {
        if (next < report->round_count && report->rounds[next].number == number) {
            next++;
        } else {
            add_number(census, &report->gaps.absent_rounds, number);
            add_number(census, &shown, number + 1);
        }
    }
    char text[LIST_TEXT];
    if (shown.count)
        text_list_addf(&report->warnings, "Round%s %s of the %u planned %s not run.",
                       plural(shown.count), number_list_fold(text, sizeof text, &shown), planned,
                       shown.count == 1 ? "has" : "have");
    report->complete &= !shown.count;
    number_list_clear(&shown);
}

int census_take(struct report *report, const struct round_plan *plans, size_t plan_count)
{
    struct census census = {.report = report};
    size_t next = 0;
    for (size_t i = 0; i < report->round_count; i++) {
        struct report_round *round = census.round = &report->rounds[i];
        if (report_has_rounds(report))
            snprintf(census.when, sizeof census.when, " in round %u", round->number + 1);
        if (next < plan_count && plans[next].round == round->number) {
            round->failed = plans[next].failed;
            check_presence(&census, &plans[next++]);
        }
        check_fates(&census);
        check_crowding(&census);
        report->complete &= round->complete;
    }
    hostlist_settle(&report->gaps.unfinished_hosts);
    check_rounds(&census);
    return census.out_of_memory ? -ENOMEM : 0;
}

void census_clear(struct report_gaps *gaps)
{
    text_list_clear(&gaps->absent_hosts);
    text_list_clear(&gaps->unfinished_hosts);
    number_list_clear(&gaps->absent_ranks);
    number_list_clear(&gaps->failed_ranks);
    number_list_clear(&gaps->killed_ranks);
    number_list_clear(&gaps->absent_rounds);
}
