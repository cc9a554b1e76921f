#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/api/summary.h"

#define USUAL_SPAN_S (INT64_C(90) * DAY_S)
#define MOST_SPANS 10000
#define USUAL_ROWS 1000
#define MOST_ROWS 5000
#define LATE_S 60            /* by then agents have told of a span's end */
#define SHORTEST_RATED_S 300 /* of a span that goes on; less is mostly their delay */
#define LOCAL_ZONE INT64_MAX

enum span {
    SPAN_ALL,
    SPAN_QUARTER_HOUR,
    SPAN_HOUR,
    SPAN_DAY,
    SPAN_WEEK,
    SPAN_MONTH,
    SPAN_YEAR
};

/* The subjects' groups, and then the spans. */
static const char *const group_names[] = {
    SUBJECT_GROUP_NAMES, "15min", "hour", "day", "week", "month", "year"};

static enum span read_grouping(struct request *request, unsigned *grouping)
{
    struct text_list names = {0};
    enum span span = SPAN_ALL;
    request_list(request, "group", false, &names);
    for (size_t i = 0; i < names.count; i++) {
        size_t k = 0;
        while (k < ARRAY_LENGTH(group_names) && strcmp(group_names[k], names.items[i]) != 0)
            k++;
        if (k < SUBJECT_GROUPS)
            *grouping |= 1U << k;
        else if (k < ARRAY_LENGTH(group_names) && span == SPAN_ALL)
            span = (enum span)(k - SUBJECT_GROUPS + 1);
        else
            request_refuse(request, 400,
                           "cannot group by \"%.60s\": there are cluster, account, user and "
                           "partition, and one of 15min, hour, day, week, month and year",
                           names.items[i]);
    }
    text_list_clear(&names);
    return span;
}

/* The start of the span after the one that holds this time. Weeks start on Monday. */
static int64_t next_edge_s(int64_t at_s, enum span span, int64_t offset_s)
{
    struct tm when;
    if (offset_s == LOCAL_ZONE)
        localtime_r(&(time_t){at_s}, &when);
    else
        gmtime_r(&(time_t){at_s + offset_s}, &when);
    if (span <= SPAN_HOUR)
        return at_s + (span == SPAN_HOUR ? 3600 - 60 * when.tm_min : QUARTER_S);
    when.tm_hour = when.tm_min = when.tm_sec = 0;
    when.tm_isdst = -1;
    when.tm_mday = span == SPAN_DAY    ? when.tm_mday + 1
                   : span == SPAN_WEEK ? when.tm_mday + 7 - (when.tm_wday + 6) % 7
                                       : 1;
    when.tm_mon = span == SPAN_YEAR ? 12 : when.tm_mon + (span == SPAN_MONTH);
    return offset_s == LOCAL_ZONE ? mktime(&when) : timegm(&when) - offset_s;
}

/* Returns the number of spans. Without data, the years since 1970 are not counted against it. */
static size_t cut_period(struct request *request, enum span span, int64_t *edges_s)
{
    int64_t minutes = request_number(request, "utc_offset", LOCAL_ZONE, -840, 840);
    int64_t offset_s = minutes == LOCAL_ZONE ? LOCAL_ZONE : minutes * 60, to_s = edges_s[1];
    if (offset_s != LOCAL_ZONE && offset_s % QUARTER_S)
        request_refuse(request, 400, "utc_offset must be a multiple of 15 minutes");
    if (span == SPAN_ALL || request->status)
        return 1;
    if (!edges_s[0]) {
        int64_t first_s = store_first_usage_s(request->store);
        edges_s[0] = first_s >= 0 && first_s < to_s ? first_s : to_s - QUARTER_S;
    }
    size_t count = 0;
    for (; edges_s[count] < to_s && count < MOST_SPANS; count++) {
        int64_t next_s = ceil_to(next_edge_s(edges_s[count], span, offset_s), QUARTER_S);
        next_s = next_s > edges_s[count] ? next_s : edges_s[count] + QUARTER_S;
        edges_s[count + 1] = next_s < to_s ? next_s : to_s;
    }
    if (edges_s[count] < to_s)
        request_refuse(request, 400, "the period has more than %d such spans", MOST_SPANS);
    return count;
}

enum ranking {
    RANK_BY_NAME,
    RANK_BY_ENERGY,
    RANK_BY_CARBON,
    RANK_BY_COST,
    RANK_BY_JOBS
};

struct row {
    double score;
    size_t index, span;
    struct subject group;
    struct sum sum;
};

struct gathering {
    struct request *request;
    const struct summary *summary;
    enum span span;
    enum ranking ranking;
    json_object *rows;
    size_t count, first, end;
    struct sum total;
    struct row *best;
    size_t best_count;
};

static void put_sum(json_object *object, const struct gathering *gathering, const struct sum *sum)
{
    static const char *const keys[] = {"jobs_j", "idle_j", "system_j"};
    const struct figures *figures = &sum->figures;
    bool of_jobs = gathering->summary->kind != SUBJECT_CLUSTER;
    if (of_jobs)
        shape_exact(object, "jobs", figures_exact(figures, SUM_JOBS));
    for (unsigned i = 0; !of_jobs && i < ARRAY_LENGTH(keys); i++)
        json_put_number(object, keys[i],
                        figures_basis(figures, PART_COUNT)
                            ? figures_real(figures, SUM_JOBS_UJ + i) / 1e6
                            : NAN);
    shape_figures(object, figures);
    shape_impact(object, gathering->request->rates, figures, &sum->impact);
}

static double grams_of(const struct sum *sum)
{
    return figures_basis(&sum->figures, PART_COUNT) ? impact_co2e_g(&sum->impact, 0) : NAN;
}

static void put_rates(json_object *object, const struct sum *sum, const int64_t edges_s[2])
{
    int64_t now_s = clock_unix_ms() / 1000;
    double seconds = (double)((now_s < edges_s[1] ? now_s : edges_s[1]) - edges_s[0]);
    seconds = seconds < SHORTEST_RATED_S ? NAN : seconds;
    json_put_bool(object, "partial", now_s < edges_s[1] + LATE_S);
    json_put_number(object, "power_w", figures_joules(&sum->figures, PART_COUNT) / seconds);
    json_put_number(object, "host_power_w", figures_host_joules(&sum->figures) / seconds);
    json_put_number(object, "gpu_power_w", figures_joules(&sum->figures, COMPONENT_GPU) / seconds);
    json_put_number(object, "co2e_g_per_h", 3600 * grams_of(sum) / seconds);
}

static void put_row(const struct gathering *gathering, const struct subject *group, size_t span,
                    const struct sum *sum)
{
    const int64_t *edges_s = gathering->summary->edges_s + span;
    json_object *row = json_add_object(gathering->rows);
    summary_put_group(row, group, gathering->summary->grouping);
    shape_time(row, "from", edges_s[0] * 1000);
    shape_time(row, "to", edges_s[1] * 1000);
    put_sum(row, gathering, sum);
    if (gathering->span != SPAN_ALL)
        put_rates(row, sum, edges_s);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = (a->score < b->score) - (a->score > b->score);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static void keep_best(struct gathering *gathering)
{
    if (gathering->best_count)
        qsort(gathering->best, gathering->best_count, sizeof *gathering->best, compare_rows);
    if (gathering->best_count > gathering->end)
        gathering->best_count = gathering->end;
}

static void rank_row(struct gathering *gathering, const struct subject *group, size_t span,
                     const struct sum *sum)
{
    const double scores[] = {[RANK_BY_ENERGY] = figures_joules(&sum->figures, PART_COUNT),
                             [RANK_BY_CARBON] = grams_of(sum),
                             [RANK_BY_COST] = sum->impact.cost,
                             [RANK_BY_JOBS] = figures_real(&sum->figures, SUM_JOBS)};
    double score = scores[gathering->ranking];
    if (gathering->best_count == 2 * gathering->end)
        keep_best(gathering);
    gathering->best[gathering->best_count++] =
        (struct row){isnan(score) ? -INFINITY : score, gathering->count, span, *group, *sum};
}

static void gather(void *self, const struct subject *group, size_t span, const struct sum *sum)
{
    struct gathering *gathering = self;
    figures_add(&gathering->total.figures, &sum->figures, 1);
    impact_add(&gathering->total.impact, &sum->impact);
    if (gathering->best)
        rank_row(gathering, group, span, sum);
    else if (gathering->count >= gathering->first && gathering->count < gathering->end)
        put_row(gathering, group, span, sum);
    gathering->count++;
}

static void read_ranking(struct request *request, struct gathering *gathering)
{
    static const char *const names[] = {"name", "energy", "co2e", "cost", "jobs", NULL};
    gathering->ranking = request_choice(request, "sort", names);
    if (gathering->ranking == RANK_BY_NAME || request->status)
        return;
    if (gathering->end > MOST_ROWS)
        request_refuse(request, 400, "a sorted list ends after %d rows", MOST_ROWS);
    else if (!(gathering->best = calloc(2 * gathering->end, sizeof *gathering->best)))
        request_no_memory(request);
}

static void answer_sums(struct request *request, json_object *reply, enum subject_kind kind)
{
    int64_t edges_s[MOST_SPANS + 1];
    struct filter filter;
    struct summary summary = {kind, &filter, 0, edges_s, .visit = gather};
    struct gathering gathering = {request, &summary, read_grouping(request, &summary.grouping),
                                  .rows = json_put_array(reply, "rows")};
    summary.self = &gathering;
    if (kind == SUBJECT_CLUSTER && summary.grouping & ~(unsigned)BY_CLUSTER)
        request_refuse(request, 400, "the nodes' books are grouped only by cluster and by time");
    request_filter(request, &filter);
    summary_period(request, USUAL_SPAN_S, edges_s);
    summary.span_count = cut_period(request, gathering.span, edges_s);
    gathering.end = request_page(request, SIZE_MAX, USUAL_ROWS, MOST_ROWS, &gathering.first, reply);
    read_ranking(request, &gathering);
    if (request_rates(request, request_flag(request, "all_providers"))) {
        summary_read(request, &summary);
        shape_time(reply, "from", edges_s[0] * 1000);
        shape_time(reply, "to", edges_s[summary.span_count] * 1000);
        put_sum(json_put_object(reply, "total"), &gathering, &gathering.total);
    }
    keep_best(&gathering);
    for (size_t i = gathering.first; i < gathering.best_count; i++)
        put_row(&gathering, &gathering.best[i].group, gathering.best[i].span,
                &gathering.best[i].sum);
    if (gathering.count <= gathering.end)
        json_put_text(reply, "next", NULL);
    free(gathering.best);
    filter_clear(&filter);
}

void handle_usage(struct request *request, json_object *reply)
{
    answer_sums(request, reply, SUBJECT_JOBS);
}

void handle_books(struct request *request, json_object *reply)
{
    answer_sums(request, reply, SUBJECT_CLUSTER);
}
