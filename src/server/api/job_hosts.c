#include "server/api/job_hosts.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "server/api/shapes.h"
#include "server/remote/remote.h"

bool job_hosts_open(struct job_hosts *hosts, struct request *request)
{
    struct text_list names = {0};
    *hosts = (struct job_hosts){request, .with_network = request_flag(request, "network"),
                                .of_profile = request_flag(request, "profile")};
    if (!find_attempt(request, &hosts->job, NULL))
        return false;
    request_list(request, "gpu", false, &hosts->gpus);
    request_list(request, "node", false, &names);
    hosts->names_nodes = names.count;
    hosts->place_count = store_find_job_places(request->store, hosts->job.key, &hosts->places);
    for (size_t i = 0; i < hosts->place_count; i++) {
        const char *name = hosts->places[i].host;
        if (!request_list_admits(&names, name) ||
            (i && strcmp(hosts->places[i - 1].host, name) == 0))
            continue;
        size_t *first = ARRAY_ADD(hosts->firsts, hosts->count);
        if (first)
            *first = i;
        else
            request_no_memory(request);
    }
    text_list_clear(&names);
    return !request->status;
}

void job_hosts_clear(struct job_hosts *hosts)
{
    free(hosts->places);
    free(hosts->firsts);
    text_list_clear(&hosts->gpus);
}

const struct job_place *job_hosts_next_place(const struct job_hosts *hosts,
                                             const struct job_place *place)
{
    const struct job_place *next = place + 1;
    return next < hosts->places + hosts->place_count && strcmp(next->host, place->host) == 0 ? next
                                                                                             : NULL;
}

static int compare_lines(const void *left, const void *right)
{
    const struct plot_line *a = left, *b = right;
    int order = strverscmp(a->device, b->device);
    return order ? order : (int)a->quantity - (int)b->quantity;
}

void plot_sort_lines(struct plot *plot)
{
    if (plot->line_count)
        qsort(plot->lines, plot->line_count, sizeof *plot->lines, compare_lines);
}

/* The piece's steps are the plot's, or it is a part of one of them. */
static void add_traffic(struct request *request, int64_t node, struct plot piece, struct plot *plot)
{
    size_t first = (size_t)((piece.from_s - plot->from_s) / plot->step_s);
    remote_read_curves(request->site->remote, request->store, node, 0, &piece);
    for (size_t i = 0; i < piece.line_count; i++) {
        const struct plot_line *from = &piece.lines[i];
        if (!is_traffic(from->quantity))
            continue;
        struct plot_line *line = plot_find_line(plot, from->quantity, from->device);
        if (line)
            memcpy(line->points + first, from->points, piece.count * sizeof *from->points);
        else
            request_no_memory(request);
    }
    if (!plot->finest_step_s)
        plot->finest_step_s = piece.finest_step_s;
    plot_clear(&piece);
}

/* A step that the job's start or end cuts is read by itself, so no other job's traffic gets in. */
struct stay job_hosts_read_traffic(const struct job_hosts *hosts, size_t host, struct plot *plot)
{
    int64_t node = job_hosts_place(hosts, host)->node, step_s = plot->step_s;
    struct stay stay = store_read_stay(hosts->request->store, &hosts->job, node);
    int64_t end_s = plot->from_s + (int64_t)plot->count * step_s;
    end_s = stay.to_s < end_s ? stay.to_s : end_s;
    for (int64_t at_s = stay.from_s > plot->from_s ? stay.from_s : plot->from_s; at_s < end_s;) {
        int64_t rest_s = step_s - (at_s - plot->from_s) % step_s, left_s = end_s - at_s;
        struct plot piece = {at_s, rest_s < left_s ? rest_s : left_s, 1};
        if (piece.step_s == step_s)
            piece.count = (size_t)(left_s / step_s);
        add_traffic(hosts->request, node, piece, plot);
        at_s += (int64_t)piece.count * piece.step_s;
    }
    return stay;
}

bool job_hosts_read(const struct job_hosts *hosts, size_t host, struct plot *plot)
{
    for (const struct job_place *place = job_hosts_place(hosts, host); place;
         place = job_hosts_next_place(hosts, place))
        remote_read_curves(hosts->request->site->remote, hosts->request->store, place->node,
                           place->part, plot);
    size_t kept = 0;
    for (size_t i = 0; i < plot->line_count; i++) {
        const char *device = plot->lines[i].device;
        if ((plot->lines[i].quantity >= QUANTITY_PROFILED) != hosts->of_profile ||
            (text_after(device, "gpu") && !request_list_admits(&hosts->gpus, device)))
            free(plot->lines[i].points);
        else
            plot->lines[kept++] = plot->lines[i];
    }
    plot->line_count = kept;
    bool is_shared = hosts->with_network && job_hosts_read_traffic(hosts, host, plot).shared;
    plot_sort_lines(plot);
    return is_shared;
}
