/* Which GPUs are the job's: a pure function of one vendor's devices and the job's environment. */
#pragma once

#include "source/source.h"

#define GPU_MAX_UNITS 256

enum gpu_vendor {
    GPU_NVIDIA,
    GPU_AMD,
    GPU_INTEL,
};

/* The least that a job can be given: a whole card, or a MIG slice, die, partition or tile. */
struct gpu_unit {
    const char *id;       /* as a variable would name it; may be NULL */
    const char *card_id;  /* of a MIG slice's card; else NULL */
    const char *model;    /* of its card; may be NULL */
    unsigned card;        /* equal for the units of one card */
    unsigned slurm_index; /* its place among all the node's GPUs, hidden ones included */
    unsigned instance;    /* a MIG slice's GPU instance; a tile's number */
    unsigned compute_instance;
    bool accessible;
    bool held; /* the result */
};

struct gpu_node {
    enum gpu_vendor vendor;
    struct gpu_unit units[GPU_MAX_UNITS]; /* in the order in which the vendor's runtime counts */
    size_t count;
    bool hides_units; /* the node has more than are listed */
};

/* Sets each unit's `held`. Of the context only the environment and part_of_node are used. */
void gpu_select(struct gpu_node *node, const struct source_context *context,
                struct text_list *warnings);
