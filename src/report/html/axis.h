/*
 * Scales with round ticks. Charts place text by percentages and stretch only their data, so that
 * text keeps its size at any width.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/units.h"

enum html_prefixes {
    PREFIX_NONE,
    PREFIX_SI,
    PREFIX_BINARY,
    PREFIX_TIME /* seconds, shown as anything from microseconds to days */
};

struct html_unit {
    const char *symbol; /* may be empty, for counts */
    enum html_prefixes prefixes;
};

#define HTML_WATTS ((struct html_unit){"W", PREFIX_SI})
#define HTML_JOULES ((struct html_unit){"J", PREFIX_SI})
#define HTML_BYTES ((struct html_unit){"B", PREFIX_BINARY})
#define HTML_BYTES_PER_S ((struct html_unit){"B/s", PREFIX_SI})
#define HTML_PERCENT ((struct html_unit){"%", PREFIX_NONE})
#define HTML_SECONDS ((struct html_unit){"s", PREFIX_TIME})
#define HTML_PLAIN ((struct html_unit){"", PREFIX_NONE})
#define HTML_COUNT ((struct html_unit){"", PREFIX_SI})

/* Three significant digits and the unit. NAN gives "-". */
const char *html_quantity(char text[UNITS_TEXT], double value, struct html_unit unit);

struct axis {
    double low, high, step; /* in the data's unit */
    double factor;          /* labels show value / factor */
    char symbol[48];
};

/* From a round number at or below low to one at or above high, in at most so many steps. */
struct axis axis_round(double low, double high, int most_steps, struct html_unit unit);

/* From 0 to exactly span_s. */
struct axis axis_time(double span_s, int most_steps);

/* From 0 at the low end to 1 at the high end, and never beyond. */
double axis_place(const struct axis *axis, double value);

/* Inside an <svg> that is exactly the plot. Without a title there are ticks but no labels. */
void axis_draw_bottom(FILE *out, const struct axis *axis, const char *title);
/* Grid lines and labels, with the title above the plot. */
void axis_draw_left(FILE *out, const struct axis *axis, const char *title);
