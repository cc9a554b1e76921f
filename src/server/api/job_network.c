/* NICs count for a node, so a job's traffic is what its nodes carried while it was on them. */
#include <string.h>

#include "server/api/job_hosts.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"

#define BYTES_PER_KB 1000

struct traffic {
    double bytes[2]; /* sent, and received */
    struct mean coverage;
    bool node_wide;
};

static void put_bytes(json_object *object, const double bytes[2])
{
    json_put_whole(object, "tx_bytes", bytes[0]);
    json_put_whole(object, "rx_bytes", bytes[1]);
}

static void put_traffic(json_object *object, const struct traffic *traffic)
{
    put_bytes(object, traffic->bytes);
    json_put_bool(object, "node_wide", traffic->node_wide);
    json_put_number(
        object, "coverage",
        isnan(traffic->bytes[0]) && isnan(traffic->bytes[1]) ? NAN : mean_value(traffic->coverage));
}

static struct traffic put_nics(json_object *list, const struct plot *plot, const struct stay *stay)
{
    struct traffic host = {{NAN, NAN}, .node_wide = stay->shared};
    for (size_t first = 0, end; first < plot->line_count; first = end) {
        const char *name = plot->lines[first].device;
        double bytes[2] = {NAN, NAN};
        for (end = first; end < plot->line_count && strcmp(plot->lines[end].device, name) == 0;
             end++) {
            const struct plot_point *point = plot->lines[end].points;
            size_t way = plot->lines[end].quantity == QUANTITY_RX;
            bytes[way] = point->seconds > 0 ? point->sum * BYTES_PER_KB : NAN;
            figure_add(&host.bytes[way], bytes[way]);
            mean_add(&host.coverage, fmin(1, point->seconds / (double)(stay->to_s - stay->from_s)),
                     1);
        }
        json_object *nic = json_add_object(list);
        json_put_text(nic, "name", name);
        put_bytes(nic, bytes);
    }
    return host;
}

static void put_hosts(json_object *reply, const struct job_hosts *hosts)
{
    struct traffic total = {{NAN, NAN}};
    int64_t step_s = STORE_UNKNOWN;
    json_object *list = json_put_array(reply, "hosts");
    for (size_t i = 0; i < hosts->count; i++) {
        struct plot plot = {0, LAST_TIME_S, 1};
        struct stay stay = job_hosts_read_traffic(hosts, i, &plot);
        json_object *object = json_add_object(list);
        plot_sort_lines(&plot);
        json_put_text(object, "name", job_hosts_place(hosts, i)->host);
        struct traffic host = put_nics(json_put_array(object, "nics"), &plot, &stay);
        put_traffic(object, &host);
        figure_add(&total.bytes[0], host.bytes[0]);
        figure_add(&total.bytes[1], host.bytes[1]);
        mean_add(&total.coverage, host.coverage.weight > 0 ? mean_value(host.coverage) : 0, 1);
        total.node_wide |= host.node_wide;
        step_s = plot.line_count && plot.finest_step_s > step_s ? plot.finest_step_s : step_s;
        plot_clear(&plot);
    }
    if (!hosts->names_nodes)
        total.coverage.sum *= job_seen_part(&hosts->job);
    put_traffic(reply, &total);
    shape_count(reply, "step_s", step_s);
}

void handle_job_network(struct request *request, json_object *reply)
{
    struct job_hosts hosts;
    if (job_hosts_open(&hosts, request))
        put_hosts(reply, &hosts);
    job_hosts_clear(&hosts);
}
