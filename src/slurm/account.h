/* What the answers so far say of a step, or of the node. No I/O. */
#pragma once

#include "slurm/settings.h"
#include "slurm/tally.h"
#include "source/agent_link.h"

#define MOST_GPUS 64

/* In the order of the answer's line. The first four add up since the job began; NAN is unknown. */
struct gpu_reading {
    double held_ns, energy_uj, watched_ns, busy_ns, mem_bytes, temperature_c, is_shared;
};

struct account {
    struct tally tallies[COMPONENT_COUNT];
    unsigned measured, modelled; /* 1 << each component that has ever been so */
    bool has_run;                /* an answer has covered some time */
    bool is_blind;               /* the energy of some of its GPUs is missing */
    enum teller teller;          /* of the latest answer */
    bool had_stand_in;

    struct gpu_reading gpus[MOST_GPUS];
    size_t gpu_count;
    double gpu_util_pct, gpu_mem_peak_bytes, cpu_util_pct, cpus; /* NAN if unknown */

    /* The energy that has met known factors, with its carbon and cost. */
    double weighed_j, facility_j, co2e_g, cost;
    char currency[32], origin[160];
};

void account_init(struct account *account, int64_t begin_ns, bool of_node);
void account_take(struct account *account, enum teller teller, const struct link_packet *answer);

/* Those of the site's components that this node has figures for. */
unsigned account_components(const struct account *account, const struct settings *settings);

/* NAN rather than a figure that lacks a part, or is too much of a guess. */
double account_joules(const struct account *account, const struct settings *settings,
                      int64_t now_ns);
double account_watts(const struct account *account, const struct settings *settings,
                     int64_t now_ns);
