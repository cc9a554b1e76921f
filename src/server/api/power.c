/* The nodes' power together, by the minute: the books know only quarter hours. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "server/api/curves.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/remote/remote.h"
#include "server/store/nodes.h"

#define STEP_S 60
#define USUAL_SPAN_S 3600
#define MOST_MINUTES 120 /* every node's curves are read */

struct minute {
    double total, gpus;
    int reporting;
};

static void add_node(struct minute *minutes, const struct plot *plot)
{
    for (size_t k = 0; k < plot->line_count; k++) {
        const struct plot_line *line = &plot->lines[k];
        bool is_total = !line->device[0];
        if (line->quantity != QUANTITY_POWER || (!is_total && strcmp(line->device, "gpu") != 0))
            continue;
        for (size_t i = 0; i < plot->count; i++) {
            double value = plot_value(line, i);
            figure_add(is_total ? &minutes[i].total : &minutes[i].gpus, value);
            minutes[i].reporting += is_total && !isnan(value);
        }
    }
}

static void put_power(struct request *request, const struct filter *filter, struct plot plot,
                      json_object *reply)
{
    struct minute minutes[MOST_MINUTES];
    struct node *nodes;
    size_t count = store_find_nodes(request->store, filter, &nodes);
    for (size_t i = 0; i < plot.count; i++)
        minutes[i] = (struct minute){NAN, NAN};
    for (size_t i = 0; i < count; i++) {
        struct plot own = plot;
        if (nodes[i].time_ms > plot.from_s * 1000)
            remote_read_curves(request->site->remote, request->store, nodes[i].key, 0, &own);
        add_node(minutes, &own);
        plot_clear(&own);
    }
    free(nodes);
    shape_count(reply, "start_s", plot.from_s);
    shape_count(reply, "step_s", plot.step_s);
    shape_count(reply, "points", (int64_t)plot.count);
    json_object *total = json_put_array(reply, "power_w");
    json_object *gpus = json_put_array(reply, "gpu_power_w");
    json_object *reporting = json_put_array(reply, "reporting");
    for (size_t i = 0; i < plot.count; i++) {
        curves_add_value(total, QUANTITY_POWER, minutes[i].total);
        curves_add_value(gpus, QUANTITY_POWER, minutes[i].gpus);
        json_object_array_add(reporting, json_object_new_int(minutes[i].reporting));
    }
}

void handle_power(struct request *request, json_object *reply)
{
    struct filter filter;
    int64_t to_s = floor_to(request_time_ms(request, "to", clock_unix_ms()) / 1000, STEP_S);
    int64_t usual_s = to_s > USUAL_SPAN_S ? to_s - USUAL_SPAN_S : 0;
    int64_t from_s = floor_to(request_time_ms(request, "from", usual_s * 1000) / 1000, STEP_S);
    int64_t count = (to_s - from_s) / STEP_S;
    request_filter(request, &filter);
    if (count < 1 || count > MOST_MINUTES)
        request_refuse(request, 400, "the period must have 1 to %d minutes; /books has longer ones",
                       MOST_MINUTES);
    else if (!request->status)
        put_power(request, &filter, (struct plot){from_s, STEP_S, (size_t)count}, reply);
    filter_clear(&filter);
}
