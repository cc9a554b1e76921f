/* Curves of jobs and nodes. Accounting never depends on them. */
#pragma once

#include "ledger/records.h"
#include "server/store/store.h"

#define CURVE_THIN_STEP_S 300
#define CURVE_LATE_POINTS_S 300 /* an hour is packed this long after its end */

/* What people are shown, and how many of it make the ledger's unit. */
struct curve_unit {
    const char *name;
    double scale;
};

struct curve_unit curve_unit_of(enum ledger_quantity quantity);

/* One curve, folded into the steps of a plot. Its unit is that of the ledger's quantity. */
struct plot_line {
    enum ledger_quantity quantity;
    char device[48];
    struct plot_point {
        double sum, seconds, peak;
    } * points;
};

/* Set the first three and zero the rest. */
struct plot {
    int64_t from_s, step_s;
    size_t count;
    struct plot_line *lines;
    size_t line_count;
    int64_t finest_step_s; /* of what was folded in; 0 if nothing was */
    bool failed;
};

/* Adds the line if the plot lacks it. NULL without memory. */
struct plot_line *plot_find_line(struct plot *plot, enum ledger_quantity quantity,
                                 const char *device);

/* The mean, or for memory and temperature the highest; NAN where there was no reading. */
double plot_value(const struct plot_line *line, size_t index);
double plot_peak(const struct plot_line *line, size_t index);
void plot_clear(struct plot *plot);

/* Folds in the curves of a job's part on a node, or with part 0 the node's own. */
void store_read_curves(struct store *store, int64_t node, int64_t part, struct plot *plot);

/*
 * Each does a short transaction's worth of work on the hours that ended by before_s, and says
 * whether there may be more.
 */
bool store_pack_curves(struct store *store, int64_t before_s);
bool store_thin_curves(struct store *store, int64_t before_s);
bool store_drop_curves(struct store *store, int64_t before_s);
