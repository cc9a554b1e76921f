/* From our recordings to perun's tree. The figures are those of our own report. */
#pragma once

#include "analysis/text_index.h"
#include "cli/perun/readings.h"
#include "cli/perun/settings.h"
#include "format/perun/layout.h"
#include "report/report.h"

/*
 * Makes the node of a run, which belongs to no application yet. The places are the folders or files
 * that the report was made from. Modelled energy is left out, since perun has no way to mark it.
 */
int perun_convert(struct perun_tree *tree, const struct text_list *places,
                  const struct report *report, const struct perun_settings *settings,
                  struct perun_item **run, struct error *err);

#define PERUN_MODEL_NOTE                                                                   \
    "Where no CPU meter could be read, perun's ENERGY and POWER lack the CPUs; \"jobwatt " \
    "report\" on the recordings has an estimate."

#define PERUN_WALL_NOTE                                                                      \
    "perun's ENERGY, CO2 and MONEY are from the meters, without the wall model; its figure " \
    "is each host's jobwatt_wall_energy_j."

/* Local time, as perun spells it. */
#define PERUN_TIME_BYTES 40
const char *perun_time(char text[PERUN_TIME_BYTES], int64_t unix_ns);

/* The parts of perun_convert follow. */

enum course_kind {
    COURSE_ENERGY,
    COURSE_CPU_UTIL,
    COURSE_DRAM_MEM,
    COURSE_GPU_MEM,
    COURSE_KINDS
};

/* A host's joules, or its levels times seconds, up to each time of the grid; NULL if unknown. */
struct course {
    double *sums[COURSE_KINDS];
    unsigned cores; /* that COURSE_CPU_UTIL is the sum of */
};

/* Gives the node its sensors and their sums. The caller frees the course's arrays. */
void perun_convert_sensors(struct perun_tree *tree, struct perun_item *node,
                           struct readings *readings, const struct host_result *host,
                           const struct perun_settings *settings, struct course *course);

/* A round's regions, so far. Start it zeroed. */
struct round_regions {
    struct round_region *items;
    size_t count;
    struct text_index names;
};

void perun_convert_regions(struct perun_tree *tree, struct perun_item *round,
                           struct readings *readings, const struct course *course,
                           struct round_regions *regions);
/* Writes their statistics, and frees them. */
void perun_conclude_regions(struct perun_tree *tree, struct round_regions *regions);
