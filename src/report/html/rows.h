/* Charts with a named row for each thing. Long names are cut short, and shown whole on hovering. */
#pragma once

#include "report/html/chart.h"

struct bar_part {
    const char *name; /* NULL leaves it out of the key */
    enum html_colour colour;
    bool modelled;
};

/* Horizontal bars from 0, each made of the same parts, with its sum at its end. */
struct bar_chart {
    const char *title; /* the quantity, without its unit */
    struct html_unit unit;
    size_t count;
    const char *const *names;
    const struct bar_part *parts;
    size_t part_count;
    const double *values; /* bar after bar, part_count to each; NAN where there is none */
    double mark;          /* if above 0, a dashed line across the bars, as for their mean */
};

void html_bars(FILE *out, const struct bar_chart *chart);

/* Cells in about a dozen shades, with a scale. A cell unlike its left neighbour takes about 7
 * bytes. */
struct heat_map {
    const char *title; /* the quantity, without its unit */
    struct html_unit unit;
    size_t rows, columns;
    const char *const *names;        /* of the rows; where there are many, only some are shown */
    const double *values;            /* row after row; NAN is left blank */
    double span_s;                   /* if above 0, the columns cut this time evenly */
    const char *const *column_names; /* otherwise: at most 16, of a few letters each */
    const char *const *last_names;   /* where each row stands for a range of things; may be NULL */
};

void html_heat_map(FILE *out, const struct heat_map *map);
