#include "server/api/summary.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

static int compare_subjects(const void *left, const void *right)
{
    const struct subject *a = left, *b = right;
    int order = strverscmp(a->cluster, b->cluster);
    order = order ? order : strverscmp(a->account, b->account);
    order = order ? order : strverscmp(a->name, b->name);
    return order ? order : strverscmp(a->partition, b->partition);
}

static void keep_grouping(struct subject *subject, unsigned grouping)
{
    char *const texts[] = {subject->cluster, subject->account, subject->name, subject->partition};
    for (unsigned i = 0; i < SUBJECT_GROUPS; i++) {
        if (!(grouping >> i & 1))
            texts[i][0] = '\0';
    }
}

void summary_group(struct subject *subjects, size_t count, unsigned grouping)
{
    for (size_t i = 0; i < count; i++)
        keep_grouping(&subjects[i], grouping);
    if (count)
        qsort(subjects, count, sizeof *subjects, compare_subjects);
}

bool summary_same_group(const struct subject *a, const struct subject *b)
{
    return compare_subjects(a, b) == 0;
}

void summary_put_group(json_object *row, const struct subject *group, unsigned grouping)
{
    static const char *const keys[] = {SUBJECT_GROUP_NAMES};
    const char *const texts[] = {group->cluster, group->account, group->name, group->partition};
    for (unsigned i = 0; i < SUBJECT_GROUPS; i++) {
        if (grouping >> i & 1)
            json_put_text(row, keys[i], texts[i]);
    }
}

struct adding {
    struct rates *rates;
    struct sum *sums;
};

static void add_piece(void *self, size_t span, const struct figures *figures,
                      const struct profile *profile)
{
    const struct adding *adding = self;
    figures_add(&adding->sums[span].figures, figures, 1);
    if (adding->rates)
        rates_apply(adding->rates, profile, &adding->sums[span].impact);
}

/* A job that was moved to another account leaves rows of zeros behind. */
static bool is_empty(const struct figures *figures)
{
    for (uint64_t left = figures->known; left; left &= left - 1) {
        if (figures->values[__builtin_ctzll(left)])
            return false;
    }
    return true;
}

/* Where users or accounts are neither told apart nor picked, far fewer rows give the same sums. */
static enum subject_kind coarsest_kind(struct store *store, const struct summary *summary)
{
    const struct filter *filter = summary->filter;
    if (summary->kind != SUBJECT_JOBS || summary->grouping & BY_NAME || filter->names.count ||
        !store_has_wider_sums(store))
        return summary->kind;
    return summary->grouping & BY_ACCOUNT || filter->accounts.count || filter->viewer
               ? SUBJECT_ACCOUNT
               : SUBJECT_PARTITION;
}

void summary_read(struct request *request, const struct summary *summary)
{
    struct subject *subjects;
    size_t count = store_find_subjects(request->store, coarsest_kind(request->store, summary),
                                       summary->filter, &subjects);
    struct adding adding = {request->rates, calloc(summary->span_count, sizeof(struct sum))};
    if (!adding.sums)
        request_no_memory(request);
    summary_group(subjects, count, summary->grouping);
    for (size_t i = 0; adding.sums && i < count; i++) {
        store_read_usage(request->store, subjects[i].key, summary->edges_s, summary->span_count,
                         add_piece, &adding);
        if (i + 1 < count && compare_subjects(&subjects[i], &subjects[i + 1]) == 0)
            continue;
        for (size_t span = 0; span < summary->span_count; span++) {
            struct sum *sum = &adding.sums[span];
            if (!is_empty(&sum->figures))
                summary->visit(summary->self, &subjects[i], span, sum);
            if (sum->figures.known)
                *sum = (struct sum){0};
        }
    }
    free(adding.sums);
    free(subjects);
}

void summary_period(struct request *request, int64_t usual_span_s, int64_t edges_s[2])
{
    int64_t to_ms = request_time_ms(request, "to", STORE_UNKNOWN);
    int64_t usual_ms = (to_ms >= 0 ? to_ms : clock_unix_ms()) - usual_span_s * 1000;
    int64_t from_ms = request_time_ms(request, "from", usual_ms > 0 ? usual_ms : 0);
    /* A node's clock may be ahead of the server's. */
    to_ms = to_ms >= 0 ? to_ms : clock_unix_ms() + QUARTER_S * INT64_C(1000);
    if (from_ms >= to_ms)
        request_refuse(request, 400, "from must come before to");
    edges_s[0] = floor_to(from_ms / 1000, QUARTER_S);
    edges_s[1] = ceil_to((to_ms + 999) / 1000, QUARTER_S);
}
