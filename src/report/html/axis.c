#include "report/html/axis.h"

#include <math.h>

#include "analysis/figure.h"
#include "base/array.h"
#include "report/html/page.h"

#define SLACK 1e-9

/* The multiple of the unit in which a value of that size reads best. */
static double choose_prefix(double size, struct html_unit unit, char *symbol, size_t room)
{
    static const char *const si[] = {"", "k", "M", "G", "T", "P", "E"};
    static const char *const binary[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    static const struct {
        double from, factor;
        const char *symbol;
    } times[] = {{4 * 86400, 86400, "d"}, {3 * 3600, 3600, "h"}, {300, 60, "min"}, {1, 1, "s"},
                 {1e-3, 1e-3, "ms"},      {0, 1e-6, "µs"}};
    if (unit.prefixes == PREFIX_TIME) {
        size_t i = 0;
        while (i + 1 < ARRAY_LENGTH(times) && (size ? size : 1) < times[i].from)
            i++;
        snprintf(symbol, room, "%s", times[i].symbol);
        return times[i].factor;
    }
    bool is_binary = unit.prefixes == PREFIX_BINARY;
    double factor = 1, base = is_binary ? 1024 : 1000;
    size_t power = 0;
    for (; unit.prefixes && power + 1 < ARRAY_LENGTH(si) && size / factor >= base - 0.5; power++)
        factor *= base;
    snprintf(symbol, room, "%s%s", is_binary ? binary[power] : si[power], unit.symbol);
    return factor;
}

const char *html_quantity(char text[UNITS_TEXT], double value, struct html_unit unit)
{
    char symbol[24];
    if (!isfinite(value)) {
        snprintf(text, UNITS_TEXT, "-");
        return text;
    }
    double factor = choose_prefix(fabs(value), unit, symbol, sizeof symbol);
    value /= factor;
    int decimals = 0;
    bool whole_count = !*symbol && fabs(value) < 1e6 && value == (double)(long)value;
    for (double size = fabs(value); !whole_count && size > 0 && size < 99.95 && decimals < 6;) {
        size *= 10;
        decimals++;
    }
    snprintf(text, UNITS_TEXT, "%.*f%s%s", decimals, value, *symbol && *symbol != '%' ? " " : "",
             symbol);
    return text;
}

/* The least of 1, 2 or 5 times a power of ten that is not below the value. */
static double round_step(double least)
{
    double power = 1e-9;
    while (power * 10 < least)
        power *= 10;
    least *= 1 - SLACK;
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static double whole_below(double value)
{
    double whole = (double)(long long)figure_clamp(value + SLACK, -1e15, 1e15);
    return whole > value + SLACK ? whole - 1 : whole;
}

struct axis axis_round(double low, double high, int most_steps, struct html_unit unit)
{
    low = isfinite(low) ? low : 0;
    high = isfinite(high) && high > low ? high : low + 1;
    struct axis axis;
    double size = fabs(low) > fabs(high) ? fabs(low) : fabs(high);
    /* 1.2 kW reads better as 1200 W than as 0.2, 0.4, ... */
    axis.factor = choose_prefix(unit.prefixes == PREFIX_SI ? size / 2 : size, unit, axis.symbol,
                                sizeof axis.symbol);
    axis.step = round_step((high - low) / axis.factor / most_steps) * axis.factor;
    axis.low = whole_below(low / axis.step) * axis.step;
    axis.high = -whole_below(-high / axis.step) * axis.step;
    if (axis.high <= axis.low)
        axis.high = axis.low + axis.step;
    return axis;
}

struct axis axis_time(double span_s, int most_steps)
{
    struct axis axis = axis_round(0, span_s, most_steps, HTML_SECONDS);
    if (span_s > 0)
        axis.high = span_s;
    double least_h = axis.high / 3600 / most_steps;
    if (axis.factor == 3600 && least_h > 2)
        axis.step = 3600 * (least_h <= 3 ? 3 : least_h <= 6 ? 6 : least_h <= 12 ? 12 : 24);
    return axis;
}

double axis_place(const struct axis *axis, double value)
{
    return isnan(value) ? 0 : figure_clamp((value - axis->low) / (axis->high - axis->low), 0, 1);
}

static int step_count(const struct axis *axis)
{
    return (int)figure_clamp(whole_below((axis->high - axis->low) / axis->step), 0, 50);
}

static double tick_label(const struct axis *axis, int tick)
{
    double value = axis->low + tick * axis->step;
    return fabs(value) < axis->step * 1e-6 ? 0 : value / axis->factor;
}

static void put_title(FILE *out, const struct axis *axis, const char *title)
{
    html_text(out, title);
    if (*axis->symbol)
        html_textf(out, " (%s)", axis->symbol);
    fputs("</text>\n", out);
}

void axis_draw_bottom(FILE *out, const struct axis *axis, const char *title)
{
    int steps = step_count(axis);
    fputs("<svg class=\"x\" y=\"100%\"><line class=\"axis\" x2=\"100%\"/>", out);
    for (int tick = 0; tick <= steps; tick++) {
        double x = 100 * axis_place(axis, axis->low + tick * axis->step);
        fprintf(out, "<line class=\"axis\" x1=\"%.5g%%\" x2=\"%.5g%%\" y2=\"4\"/>", x, x);
        if (title)
            fprintf(out, "<text class=\"tick mid%s\" x=\"%.5g%%\" y=\"17\">%g</text>",
                    steps > 4 && tick % 2 ? " odd" : "", x, tick_label(axis, tick));
    }
    if (title) {
        fputs("<text class=\"mid\" x=\"50%\" y=\"34\">", out);
        put_title(out, axis, title);
    }
    fputs("</svg>\n", out);
}

void axis_draw_left(FILE *out, const struct axis *axis, const char *title)
{
    fputs("<g class=\"y\">", out);
    for (int tick = 0; tick <= step_count(axis); tick++) {
        double y = 100 - 100 * axis_place(axis, axis->low + tick * axis->step);
        fprintf(out,
                "<line class=\"grid\" x2=\"100%%\" y1=\"%.5g%%\" y2=\"%.5g%%\"/>"
                "<text class=\"tick end\" x=\"-6\" y=\"%.5g%%\" dy=\"4\">%g</text>",
                y, y, y, tick_label(axis, tick));
    }
    fputs("<text class=\"title\" x=\"-32\" y=\"-13\">", out);
    put_title(out, axis, title);
    fputs("</g>\n", out);
}
