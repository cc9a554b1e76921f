#include "server/api/curves.h"

#include <stdlib.h>

#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/remote/remote.h"
#include "server/store/nodes.h"

#define USUAL_POINTS 240
#define USUAL_HOSTS 16
#define MOST_HOST_POINTS 20000 /* hosts times points, in one answer */
#define NODE_SPAN_MS INT64_C(3600000)

/* Never finer than what is stored, which a look at the last hours of one place tells. */
static struct plot choose_steps(struct request *request, const struct job_place *place,
                                int64_t from_ms, int64_t to_ms, int64_t most_points,
                                json_object *reply)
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
            remote_read_curves(request->site->remote, request->store, place->node, place->part,
                               &probe);
        int64_t finest_s = probe.finest_step_s ? probe.finest_step_s : 1;
        plot_clear(&probe);
        from_s = floor_to(from_s, finest_s);
        points = points < most_points ? points : most_points;
        step_s = ceil_to((to_s - from_s + points - 1) / points, finest_s);
    }
    int64_t count = (to_s - from_s + step_s - 1) / step_s;
    if (count > most_points)
        request_refuse(request, 400, "that step gives more than %d points", (int)most_points);
    shape_count(reply, "start_s", from_s);
    shape_count(reply, "step_s", step_s);
    shape_count(reply, "points", count);
    return (struct plot){from_s, step_s, (size_t)count};
}

struct plot curves_choose_steps(const struct job_hosts *hosts, int64_t most_points,
                                json_object *reply)
{
    return choose_steps(hosts->request, hosts->places, job_time_ms(&hosts->job), hosts->job.last_ms,
                        most_points, reply);
}

void curves_put_quantity(json_object *curve, enum ledger_quantity quantity)
{
    json_put_text(curve, "of", ledger_quantity_names[quantity]);
    json_put_text(curve, "unit", curve_unit_of(quantity).name);
}

void curves_add_value(json_object *list, enum ledger_quantity quantity, double value)
{
    char text[40];
    value *= curve_unit_of(quantity).scale;
    snprintf(text, sizeof text, "%.15g", round(value * 100) / 100);
    json_object_array_add(list, isnan(value) ? NULL : json_object_new_double_s(value, text));
}

static void put_lines(json_object *curves, const char *host, struct plot *plot, bool is_shared)
{
    for (size_t k = 0; k < plot->line_count; k++) {
        const struct plot_line *line = &plot->lines[k];
        json_object *curve = json_add_object(curves);
        json_put_text(curve, "host", host);
        json_put_text(curve, "device", line->device);
        curves_put_quantity(curve, line->quantity);
        if (is_traffic(line->quantity))
            json_put_bool(curve, "node_wide", is_shared);
        if (is_of_mount(line->quantity, line->device[0]) || is_packets(line->quantity))
            json_put_bool(curve, "node_wide", true);
        json_object *values = json_put_array(curve, "values"),
                    *peaks = json_put_array(curve, "peaks");
        for (size_t i = 0; i < plot->count; i++) {
            curves_add_value(values, line->quantity, plot_value(line, i));
            curves_add_value(peaks, line->quantity, plot_peak(line, i));
        }
    }
    plot_clear(plot);
}

void handle_job_curves(struct request *request, json_object *reply)
{
    struct job_hosts hosts;
    if (job_hosts_open(&hosts, request)) {
        struct plot plot = curves_choose_steps(&hosts, MOST_POINTS, reply);
        size_t first, most = plot.count < MOST_HOST_POINTS ? MOST_HOST_POINTS / plot.count : 1;
        size_t end = request_page(request, hosts.count, most < USUAL_HOSTS ? most : USUAL_HOSTS,
                                  most, &first, reply);
        json_object *curves = json_put_array(reply, "curves");
        for (size_t host = first; host < end; host++) {
            bool is_shared = job_hosts_read(&hosts, host, &plot);
            put_lines(curves, job_hosts_place(&hosts, host)->host, &plot, is_shared);
        }
    }
    job_hosts_clear(&hosts);
}

void handle_node_curves(struct request *request, json_object *reply)
{
    char *name = request->id;
    struct filter filter = {.names = {&name, 1}};
    struct node *nodes;
    request_list(request, "cluster", false, &filter.clusters);
    size_t count = store_find_nodes(request->store, &filter, &nodes);
    if (count == 1) {
        struct plot plot =
            choose_steps(request, &(struct job_place){nodes->key}, nodes->time_ms - NODE_SPAN_MS,
                         nodes->time_ms, MOST_POINTS, reply);
        if (!request->status)
            remote_read_curves(request->site->remote, request->store, nodes->key, 0, &plot);
        plot_sort_lines(&plot);
        put_lines(json_put_array(reply, "curves"), name, &plot, true);
        json_put_text(reply, "next", NULL);
    } else {
        request_refuse(request, count ? 400 : 404,
                       count ? "several clusters have a node %s; name one" : "there is no node %s",
                       name);
    }
    free(nodes);
    text_list_clear(&filter.clusters);
}
