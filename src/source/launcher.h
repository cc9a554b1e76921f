/* The parallel launcher that started this process, from its environment. No MPI is linked. */
#pragma once

#include "source/source.h"

struct launcher {
    const char *name;
    bool is_mpi; /* an MPI's own, so that even a lone rank can start only once */
    unsigned rank;
    unsigned size, local_size; /* 0 if the launcher does not say */
    char key[256];             /* the same in all ranks of one launch, and in no other */
    bool key_repeats;          /* ... at the same time; a later launch may have it again */
    char run_id[128];          /* the same in all ranks */
    const char *hosts;         /* as Slurm writes them; NULL if unknown */
};

/* False if there is none, or it started this process alone. */
bool launcher_find(const struct source_context *context, struct launcher *launcher);

/* How many nodes the scheduler gave the job; 0 if it does not say. */
unsigned launcher_allocated_nodes(const struct source_context *context);
