/* A node's power at the wall, as a straight line in the power of its metered components. */
#pragma once

#include <stdbool.h>

#include "analysis/result.h"

/* The components that a model can start from. `other` is part of what it predicts. */
#define WALL_PARTS (1U << COMPONENT_CPU | 1U << COMPONENT_DRAM | 1U << COMPONENT_GPU)

/* What a model must know of a node to tell whether it is like the one that it was fitted on. */
struct node_kind {
    unsigned parts;     /* 1 << component for each that has a figure */
    bool cpu_modelled;  /* the CPU's figure is itself an estimate */
    unsigned gpu_count; /* whose energy is counted */
    char cpu_model[96]; /* empty if unknown */
};

struct wall_model {
    double constant_w, slope;
    double error_pct;       /* the worst on data held out of the fit; NAN if unknown */
    double least_w, most_w; /* of the components, in the fit; NAN if unknown */
    struct node_kind node;  /* only its parts count towards the line */
};

/*
 * The constant belongs to the node, and is shared as `other` is, by allocation. So for a job, give
 * its share of the components' energy, and its runtime times the part of the node that it held.
 */
static inline double wall_model_joules(const struct wall_model *model, double parts_j,
                                       double held_node_s)
{
    return model->constant_w * held_node_s + model->slope * parts_j;
}

/* Adds a sentence for each reason to doubt the model on this node, at this mean power. */
void wall_model_doubt(const struct wall_model *model, const struct node_kind *node, double parts_w,
                      struct text_list *warnings);

/* "cpu dram gpu", with at most three bytes between each two. */
#define WALL_PARTS_TEXT 24
const char *wall_parts_text(char text[WALL_PARTS_TEXT], unsigned parts, const char *between);

/* "298 W + 1.171 x (cpu + dram + gpu)" */
#define WALL_FORMULA_TEXT 96
const char *wall_model_formula(char text[WALL_FORMULA_TEXT], const struct wall_model *model);
