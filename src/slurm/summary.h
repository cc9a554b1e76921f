/* The lines at the end of a batch job's output. */
#pragma once

#include <stdio.h>

#include "slurm/account.h"

struct summary {
    const struct account *account; /* of the job, on the node of its script */
    int64_t now_ns;
    uint32_t job_id;
    char node[256];
    uint64_t node_count;
    double all_nodes_j; /* NAN if it is not known */
};

void summary_write(const struct summary *summary, FILE *out);
