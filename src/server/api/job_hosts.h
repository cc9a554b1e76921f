/* A job's curves, a host at a time, as the parameters node, gpu and network choose them. */
#pragma once

#include "server/api/request.h"
#include "server/store/curves/curves.h"
#include "server/store/jobs/job_search.h"

struct job_hosts {
    struct request *request;
    struct job job;
    struct job_place *places;
    size_t place_count;
    size_t *firsts; /* each host's first place */
    size_t count;
    struct text_list gpus;
    bool with_network, of_profile, names_nodes;
};

/* False after a refusal. Clear it either way. */
bool job_hosts_open(struct job_hosts *hosts, struct request *request);
void job_hosts_clear(struct job_hosts *hosts);

static inline const struct job_place *job_hosts_place(const struct job_hosts *hosts, size_t host)
{
    return &hosts->places[hosts->firsts[host]];
}

/* The host's next place, or NULL after its last. */
const struct job_place *job_hosts_next_place(const struct job_hosts *hosts,
                                             const struct job_place *place);

/* Fills an empty plot, with its lines in order. Returns whether its traffic may be others' too. */
bool job_hosts_read(const struct job_hosts *hosts, size_t host, struct plot *plot);

/* Adds what the node's NICs carried within both the plot and the job's stay there. */
struct stay job_hosts_read_traffic(const struct job_hosts *hosts, size_t host, struct plot *plot);

void plot_sort_lines(struct plot *plot);

static inline bool is_of_mount(enum ledger_quantity quantity, bool has_device)
{
    return has_device && (quantity == QUANTITY_ERRORS ||
                          (quantity >= QUANTITY_RATES &&
                           prof_figure_applies(quantity - QUANTITY_RATES, PROF_OF_MOUNT)));
}

static inline bool is_traffic(enum ledger_quantity quantity)
{
    return quantity == QUANTITY_TX || quantity == QUANTITY_RX;
}

static inline bool is_packets(enum ledger_quantity quantity)
{
    return quantity == QUANTITY_TX_PACKETS || quantity == QUANTITY_RX_PACKETS;
}
