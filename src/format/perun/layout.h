/* What perun keeps in a tree, and where: nodes, their metrics, and how those add up. */
#pragma once

#include "analysis/spread.h"
#include "format/perun/tree.h"

/* The release whose files and interface these are. */
#define PERUN_VERSION "0.9.1"

/* What a whole-node meter saw beyond all its parts. */
#define PERUN_REST_SENSOR "other_0_node"

enum perun_level {
    PERUN_APP = 1,
    PERUN_RUN,
    PERUN_ROUND,
    PERUN_HOST,
    PERUN_DEVICES,
    PERUN_SENSOR
};

/* A raw value times `magnitude` is in `unit`. */
struct perun_unit {
    const char *unit;
    double magnitude;
    enum perun_type type;
};

extern const struct perun_unit perun_seconds, perun_watts, perun_percent, perun_bytes;

#define PERUN_EACH_NODE(name, parent) PERUN_EACH (name, perun_group(parent, "nodes"), PERUN_GROUP)

/* A name that HDF5 takes as one step of a path, and that no sibling has. Valid as the tree is. */
const char *perun_free_name(struct perun_tree *tree, const struct perun_item *siblings,
                            const char *name);

/* With no parent, the node stands alone. */
struct perun_item *perun_add_node(struct perun_tree *tree, struct perun_item *parent,
                                  enum perun_level level, const char *id);

/* With its groups "metrics" and "raw_data". */
struct perun_item *perun_add_region(struct perun_tree *tree, struct perun_item *regions,
                                    const char *name);

/* Gives a dataset or a metric its unit, and the usual range for that. */
void perun_describe(struct perun_tree *tree, struct perun_item *item, struct perun_unit unit);

/* Metrics go by perun's names, such as "CPU_POWER". What is not known is not set. */
bool perun_is_metric(const char *name);
void perun_set_metric(struct perun_tree *tree, struct perun_item *node, const char *name,
                      double value);
void perun_set_statistics(struct perun_tree *tree, struct perun_item *metrics, const char *name,
                          const struct spread *spread);
/* Of the values as a whole population, as perun takes it. */
double perun_deviation(const struct spread *spread);
/* A metric's value or mean; NAN if the node has none. */
double perun_metric(const struct perun_item *node, const char *name);

/* Gives a node the sums, means or statistics of those below it. */
void perun_summarise(struct perun_tree *tree, struct perun_item *node);

/* The root of a file with one application, which has no runs yet. */
struct perun_item *perun_add_file(struct perun_tree *tree, const char *app, const char *started);

/* Adds the run, under an id that the application does not have yet, and sums up again. */
struct perun_item *perun_append_run(struct perun_tree *tree, struct perun_item *app,
                                    const struct perun_item *run);

/*
 * A file's application; NULL if it is not perun's. Before 0.4, perun had no such level, and
 * numbered the others differently: the missing ones are then put above what the file has.
 */
struct perun_item *perun_app_of(struct perun_tree *tree, const struct perun_item *root);

/* With no id, the one that started last. */
struct perun_item *perun_find_run(const struct perun_item *app, const char *id);

/* The group that holds a region's statistics: before 0.8, the region's own. */
static inline const struct perun_item *perun_region_metrics(const struct perun_item *region)
{
    return perun_group(region, "metrics") ? perun_group(region, "metrics") : region;
}
