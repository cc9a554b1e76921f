/* Lines and stacked areas over time. Put charts between html_figure_begin and html_figure_end. */
#pragma once

#include "report/html/axis.h"

/* The first four can be told apart in greyscale too. */
enum html_colour {
    COLOUR_BLUE,
    COLOUR_YELLOW,
    COLOUR_RED,
    COLOUR_PALE, /* for areas, not lines */
    COLOUR_TEAL,
    COLOUR_SKY,
    COLOUR_GREY,
};

#define CHART_MAX_SERIES 8

struct chart_series {
    const char *name;         /* beside the line's end, or in a key if long; may be NULL */
    const double *values;     /* each interval's mean; NAN where there is none */
    const double *low, *high; /* each interval's extremes, as a band round a line; may be NULL */
    enum html_colour colour;
    bool modelled; /* drawn pale or dashed, and labelled so */
    bool apart;    /* a line over a stack, and no layer of it; such series come last */
};

/* Time is cut into `count` intervals, each drawn as a step. A step takes about 7 bytes. */
struct chart {
    const char *title; /* the quantity, without its unit */
    struct html_unit unit;
    double span_s;
    size_t count;
    const double *edges_s; /* count + 1 rising times; NULL to cut the span evenly */
    const struct chart_series *series;
    size_t series_count;

    /* The rest may be left zero. */
    bool stacked;        /* the first series is at the bottom */
    const double *peaks; /* a thin line of each interval's highest reading; the top is labelled */
    const bool *gaps;    /* intervals to shade, for want of readings */
    const double *breaks_s; /* times at which to draw a vertical line */
    size_t break_count;
    double bottom, top; /* the scale takes in these, as well as the data */
    int height_px;
    bool bare;  /* no labels on the time axis, since another chart lies below */
    bool small; /* one of many side by side: few ticks and tooltips, and no room for names */
};

void html_chart(FILE *out, const struct chart *chart);

/* One series of fractions as a low band under its title, to go below a chart of the same span. */
void html_strip(FILE *out, const struct chart *chart, const char *tooltip);

/* One entry of a key, inside a <div class="key">. */
void html_key_entry(FILE *out, const char *name, enum html_colour colour, bool modelled);
