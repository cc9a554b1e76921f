/* A running job's energy on all its nodes, which Slurm can gather from their extern steps. */
#pragma once

#include <stdint.h>

#include "slurm/settings.h"

/* NAN unless every node answers within half a second. Call it when the step's tasks are gone. */
double all_nodes_joules(const struct settings *settings, uint32_t job_id, uint64_t node_count);
