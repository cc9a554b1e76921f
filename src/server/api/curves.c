#include "server/store/curves.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/store/nodes.h"

#define USUAL_POINTS 240
#define MOST_POINTS 10000
#define USUAL_HOSTS 16
#define MOST_HOST_POINTS 20000 /* hosts times points, in one answer */
#define NODE_SPAN_MS INT64_C(3600000)

static const struct {
    const char *name;
    double scale;
} units[QUANTITY_COUNT] = {
    [QUANTITY_POWER] = {"W", 0.1},        [QUANTITY_UTIL] = {"%", 1},
    [QUANTITY_MEMORY] = {"B", 1048576.0}, [QUANTITY_TEMPERATURE] = {"C", 1},
    [QUANTITY_TX] = {"B/s", 1000},        [QUANTITY_RX] = {"B/s", 1000},
};

/* Never finer than what is stored, which a look at the last hours of one place tells. */
static struct plot choose_steps(struct request *request, const struct job_place *place,
                                int64_t from_ms, int64_t to_ms, json_object *reply)
{
    int64_t from_s = request_time_ms(request, "from", from_ms) / 1000;
    int64_t to_s = (request_time_ms(request, "to", to_ms) + 999) / 1000;
    int64_t points = request_number(request, "points", USUAL_POINTS, 1, MOST_POINTS);
    int64_t step_s = request_number(request, "step", 0, 1, LAST_TIME_S);
    if (to_s <= from_s && request_text(request, "to"))
        request_refuse(request, 400, "from must come before to");
    to_s = to_s > from_s ? to_s : from_s + 1;
    if (!step_s) {
        struct plot probe = {to_s - 2 * 3600, 2 * 3600, 1};
        if (place)
            store_read_curves(request->store, place->node, place->part, &probe);
        int64_t finest_s = probe.finest_step_s ? probe.finest_step_s : 1;
        plot_clear(&probe);
        from_s = floor_to(from_s, finest_s);
        step_s = ceil_to((to_s - from_s + points - 1) / points, finest_s);
    }
    int64_t count = (to_s - from_s + step_s - 1) / step_s;
    if (count > MOST_POINTS)
        request_refuse(request, 400, "that step gives more than %d points", MOST_POINTS);
    shape_count(reply, "start_s", from_s);
    shape_count(reply, "step_s", step_s);
    shape_count(reply, "points", count);
    return (struct plot){from_s, step_s, (size_t)count};
}

static int compare_lines(const void *left, const void *right)
{
    const struct plot_line *a = left, *b = right;
    int order = strverscmp(a->device, b->device);
    return order ? order : (int)a->quantity - (int)b->quantity;
}

static json_object *new_value(double value)
{
    char text[40];
    snprintf(text, sizeof text, "%.15g", round(value * 100) / 100);
    return isnan(value) ? NULL : json_object_new_double_s(value, text);
}

static void put_lines(json_object *curves, const char *host, struct plot *plot)
{
    if (plot->line_count)
        qsort(plot->lines, plot->line_count, sizeof *plot->lines, compare_lines);
    for (size_t k = 0; k < plot->line_count; k++) {
        const struct plot_line *line = &plot->lines[k];
        json_object *curve = json_add_object(curves);
        json_put_text(curve, "host", host);
        json_put_text(curve, "device", line->device);
        json_put_text(curve, "of", ledger_quantity_names[line->quantity]);
        json_put_text(curve, "unit", units[line->quantity].name);
        json_object *values = json_put_array(curve, "values"),
                    *peaks = json_put_array(curve, "peaks");
        for (size_t i = 0; i < plot->count; i++) {
            json_object_array_add(values,
                                  new_value(plot_value(line, i) * units[line->quantity].scale));
            json_object_array_add(peaks,
                                  new_value(plot_peak(line, i) * units[line->quantity].scale));
        }
    }
    plot_clear(plot);
}

static bool is_wanted(const struct text_list *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++) {
        if (strcmp(names->items[i], name) == 0)
            return true;
    }
    return !names->count;
}

/* Drops the places that are not asked for, and returns how many hosts the rest are on. */
static size_t keep_wanted(struct request *request, struct job_place *places, size_t *count)
{
    struct text_list names = {0};
    size_t kept = 0, hosts = 0;
    request_list(request, "node", false, &names);
    for (size_t i = 0; places && i < *count; i++) {
        if (!is_wanted(&names, places[i].host))
            continue;
        hosts += !kept || strcmp(places[kept - 1].host, places[i].host) != 0;
        places[kept++] = places[i];
    }
    text_list_clear(&names);
    *count = kept;
    return hosts;
}

void handle_job_curves(struct request *request, json_object *reply)
{
    struct job job;
    struct job_place *places;
    if (!find_attempt(request, &job, NULL))
        return;
    size_t count = store_find_job_places(request->store, job.key, &places), first;
    struct plot plot = choose_steps(request, places, job_time_ms(&job), job.last_ms, reply);
    size_t most = plot.count < MOST_HOST_POINTS ? MOST_HOST_POINTS / plot.count : 1;
    size_t end = request_page(request, keep_wanted(request, places, &count),
                              most < USUAL_HOSTS ? most : USUAL_HOSTS, most, &first, reply);
    json_object *curves = json_put_array(reply, "curves");
    for (size_t i = 0, host = 0; places && i < count && host < end; i++) {
        if (host >= first)
            store_read_curves(request->store, places[i].node, places[i].part, &plot);
        if (i + 1 == count || strcmp(places[i + 1].host, places[i].host) != 0) {
            put_lines(curves, places[i].host, &plot);
            host++;
        }
    }
    free(places);
}

void handle_node_curves(struct request *request, json_object *reply)
{
    char *name = request->id;
    struct filter filter = {.names = {&name, 1}};
    struct node *nodes;
    request_list(request, "cluster", false, &filter.clusters);
    size_t count = store_find_nodes(request->store, &filter, &nodes);
    if (count == 1) {
        struct plot plot = choose_steps(request, &(struct job_place){nodes->key},
                                        nodes->time_ms - NODE_SPAN_MS, nodes->time_ms, reply);
        if (!request->status)
            store_read_curves(request->store, nodes->key, 0, &plot);
        put_lines(json_put_array(reply, "curves"), name, &plot);
        json_put_text(reply, "next", NULL);
    } else {
        request_refuse(request, count ? 400 : 404,
                       count ? "several clusters have a node %s; name one" : "there is no node %s",
                       name);
    }
    free(nodes);
    text_list_clear(&filter.clusters);
}
