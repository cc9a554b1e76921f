/* The total power over time, in one line for a terminal. */
#include <stdlib.h>
#include <string.h>

#include "report/lanes.h"
#include "report/text.h"

#define COLUMNS 54
#define LEVELS 8
#define SHORTEST_S 0.1

static bool locale_is_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (int i = 0; i < 3; i++) {
        const char *locale = getenv(variables[i]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

static void print_levels(const struct fold *power, struct energy total, FILE *out)
{
    static const char *const signs[2][LEVELS] = {{"_", ".", ":", "-", "=", "+", "*", "#"},
                                                 {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    const char *const *sign = signs[locale_is_utf8()];
    double top_w = 0;
    for (int i = 0; i < COLUMNS; i++)
        figure_raise(&top_w, power->values[i]);
    fputs("Power: ", out);
    for (int i = 0; i < COLUMNS; i++) {
        double eighths = top_w > 0 ? LEVELS * power->values[i] / top_w : 0;
        fputs(isnan(eighths) ? " " : sign[(int)figure_clamp(eighths - 0.5, 0, LEVELS - 1)], out);
    }
    char text[UNITS_TEXT];
    fprintf(out, " 0 to %s%s\n", text_mark(total), units_power(text, top_w));
}

void text_print_curve(const struct report *report, FILE *out)
{
    struct lanes lanes;
    if (lanes_build(report, LANES_OF_HOSTS, &lanes) == 0 && lanes.span_s >= SHORTEST_S) {
        struct grid grid = grid_even(lanes.span_s, COLUMNS);
        struct fold power;
        if (lanes_fold(&lanes, ALL_LANES, COURSE_POWER, &grid, FOLD_SUM, &power))
            print_levels(&power, report->usage.total, out);
    }
    lanes_clear(&lanes);
}
