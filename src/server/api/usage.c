#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/api/summary.h"

#define USUAL_SPAN_S (INT64_C(90) * DAY_S)
#define MOST_SPANS 10000
#define USUAL_ROWS 1000
#define MOST_ROWS 5000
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

/* The bits of enum grouping, and then the spans. */
static const char *const group_names[] = {"cluster", "account", "user", "partition", "15min",
                                          "hour",    "day",     "week", "month",     "year"};
#define SUBJECT_GROUPS 4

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

struct gathering {
    struct request *request;
    const struct summary *summary;
    json_object *rows;
    size_t count, first, end;
    struct sum total;
};

static void put_sum(json_object *object, const struct rates *rates, const struct sum *sum)
{
    shape_exact(object, "jobs", figures_exact(&sum->figures, SUM_JOBS));
    shape_figures(object, &sum->figures);
    shape_impact(object, rates, &sum->figures, &sum->impact);
}

static void gather(void *self, const struct subject *group, size_t span, const struct sum *sum)
{
    struct gathering *gathering = self;
    const char *const texts[] = {group->cluster, group->account, group->name, group->partition};
    figures_add(&gathering->total.figures, &sum->figures, 1);
    impact_add(&gathering->total.impact, &sum->impact);
    size_t index = gathering->count++;
    if (index < gathering->first || index >= gathering->end)
        return;
    json_object *row = json_add_object(gathering->rows);
    for (unsigned i = 0; i < SUBJECT_GROUPS; i++) {
        if (gathering->summary->grouping >> i & 1)
            json_put_text(row, group_names[i], texts[i]);
    }
    shape_time(row, "from", gathering->summary->edges_s[span] * 1000);
    shape_time(row, "to", gathering->summary->edges_s[span + 1] * 1000);
    put_sum(row, gathering->request->rates, sum);
}

void handle_usage(struct request *request, json_object *reply)
{
    int64_t edges_s[MOST_SPANS + 1];
    struct filter filter;
    struct summary summary = {SUBJECT_JOBS, &filter, 0, edges_s, .visit = gather};
    struct gathering gathering = {request, &summary, json_put_array(reply, "rows")};
    summary.self = &gathering;
    request_filter(request, &filter);
    summary_period(request, USUAL_SPAN_S, edges_s);
    summary.span_count = cut_period(request, read_grouping(request, &summary.grouping), edges_s);
    gathering.end = request_page(request, SIZE_MAX, USUAL_ROWS, MOST_ROWS, &gathering.first, reply);
    if (request_rates(request, request_flag(request, "all_providers"))) {
        summary_read(request, &summary);
        shape_time(reply, "from", edges_s[0] * 1000);
        shape_time(reply, "to", edges_s[summary.span_count] * 1000);
        put_sum(json_put_object(reply, "total"), request->rates, &gathering.total);
    }
    if (gathering.count <= gathering.end)
        json_put_text(reply, "next", NULL);
    filter_clear(&filter);
}
