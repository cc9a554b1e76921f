#include "report/html/rows.h"

#include <math.h>

#include "analysis/figure.h"
#include "report/html/page.h"

#define BAR_ROW_PX 22
#define NAME_PX 14
#define MOST_SHADES 14
#define RAMP_COLOURS 9

/* The names, then an open <svg> of count × row_px. */
static void rows_begin(FILE *out, const char *label, const char *const *names, size_t count,
                       int row_px)
{
    size_t stride = row_px >= NAME_PX ? 1 : (size_t)((2 * NAME_PX + row_px - 1) / row_px);
    /* Where only some rows are named, each name is centred on its own. */
    int shift_px = stride > 1 ? (row_px - BAR_ROW_PX) / 2 : 0;
    fprintf(out, "<div class=\"rows\"><div class=\"names\" style=\"--row:%zupx;margin-top:%dpx\">",
            stride * (size_t)row_px, shift_px);
    for (size_t i = 0; i < count; i += stride) {
        fputs("<div title=\"", out);
        html_text(out, names[i]);
        fputs(i + stride > count ? "\" style=\"height:auto\">" : "\">", out);
        html_text(out, names[i]);
        fputs("</div>", out);
    }
    fprintf(out, "</div>\n<svg width=\"100%%\" height=\"%zu\" role=\"img\" aria-label=\"",
            count * (size_t)row_px);
    html_text(out, label);
    fputs("\">\n", out);
}

static void rows_end(FILE *out)
{
    fputs("</svg></div>\n", out);
}

static void put_key(FILE *out, const struct bar_chart *chart)
{
    fputs("<div class=\"key\">", out);
    for (const struct bar_part *part = chart->parts; part < chart->parts + chart->part_count;
         part++) {
        if (part->name)
            html_key_entry(out, part->name, part->colour, part->modelled);
    }
    fputs("</div>\n", out);
}

static double bar_sum(const struct bar_chart *chart, size_t bar, size_t parts)
{
    double sum = NAN;
    for (size_t p = 0; p < parts; p++)
        figure_add(&sum, chart->values[bar * chart->part_count + p]);
    return sum;
}

static void put_bar(FILE *out, const struct bar_chart *chart, const struct axis *axis, size_t bar)
{
    char text[UNITS_TEXT];
    double left = 0;
    for (size_t p = 0; p < chart->part_count; p++) {
        const struct bar_part *part = &chart->parts[p];
        double right = 100 * axis_place(axis, bar_sum(chart, bar, p + 1));
        if (right <= left)
            continue;
        fprintf(out,
                "<rect class=\"area c%d%s\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"%zu\" "
                "height=\"%d\"><title>",
                part->colour, part->modelled ? " model" : "", left, right - left,
                bar * BAR_ROW_PX + 3, BAR_ROW_PX - 6);
        html_textf(out, "%s: %s", part->name ? part->name : chart->title,
                   html_quantity(text, chart->values[bar * chart->part_count + p], chart->unit));
        fputs("</title></rect>", out);
        left = right;
    }
    if (chart->mark > 0) {
        double x = 100 * axis_place(axis, chart->mark);
        for (int dashes = 0; dashes < 2; dashes++)
            fprintf(out, "<line class=\"%s\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%zu\" y2=\"%zu\"/>",
                    dashes ? "mark" : "under", x, x, bar * BAR_ROW_PX, (bar + 1) * BAR_ROW_PX);
    }
    /* The sum goes beyond a mark that would cross it. */
    double mark = 100 * axis_place(axis, chart->mark),
           label = mark > left && mark < left + 12 ? mark : left;
    fprintf(out, "<text class=\"halo\" x=\"%.2f%%\" dx=\"6\" y=\"%zu\">", label,
            bar * BAR_ROW_PX + 15);
    html_text(out, html_quantity(text, bar_sum(chart, bar, chart->part_count), chart->unit));
    fputs("</text>\n", out);
}

void html_bars(FILE *out, const struct bar_chart *chart)
{
    double top = 0;
    for (size_t bar = 0; bar < chart->count; bar++)
        figure_raise(&top, bar_sum(chart, bar, chart->part_count));
    struct axis axis = axis_round(0, top, 8, chart->unit);
    put_key(out, chart);
    rows_begin(out, chart->title, chart->names, chart->count, BAR_ROW_PX);
    for (size_t bar = 0; bar < chart->count; bar++)
        put_bar(out, chart, &axis, bar);
    axis_draw_bottom(out, &axis, chart->title);
    rows_end(out);
}

/* Each tick lies between two shades. */
static int shade_count(const struct axis *scale)
{
    int steps = (int)figure_clamp((scale->high - scale->low) / scale->step + 0.5, 1, MOST_SHADES);
    return MOST_SHADES / steps * steps;
}

static int shade_of(const struct axis *scale, double value)
{
    int count = shade_count(scale), shade = (int)(axis_place(scale, value) * count);
    return isnan(value) ? -1 : shade < count ? shade : count - 1;
}

static void put_colour(FILE *out, const struct axis *scale, int shade)
{
    int percent = 100 * (RAMP_COLOURS - 1) * shade / (shade_count(scale) - 1);
    if (percent % 100)
        fprintf(out, "color-mix(in srgb,var(--h%d),var(--h%d) %d%%)", percent / 100,
                percent / 100 + 1, percent % 100);
    else
        fprintf(out, "var(--h%d)", percent / 100);
}

static void put_scale(FILE *out, const struct heat_map *map, const struct axis *scale)
{
    fputs("<div class=\"scale\"><svg width=\"100%\" height=\"10\">", out);
    for (int shade = 0, count = shade_count(scale); shade < count; shade++) {
        fprintf(out, "<rect x=\"%.2f%%\" width=\"%.2f%%\" height=\"10\" style=\"fill:",
                100.0 * shade / count, 100.0 / count + 0.1);
        put_colour(out, scale, shade);
        fputs("\"/>", out);
    }
    axis_draw_bottom(out, scale, map->title);
    fputs("</svg></div>\n", out);
}

/* Runs of cells are strokes one row thick, which is their shortest spelling. */
static void put_shade(FILE *out, const struct heat_map *map, const struct axis *scale, int shade)
{
    fputs("<path class=\"shade\" style=\"vector-effect:none;stroke:", out);
    put_colour(out, scale, shade);
    fputs("\" d=\"", out);
    for (size_t row = 0; row < map->rows; row++) {
        const double *values = map->values + row * map->columns;
        size_t pen = 0;
        for (size_t from = 0, to; from < map->columns; from = to + 1) {
            for (to = from; to < map->columns && shade_of(scale, values[to]) == shade;)
                to++;
            if (to == from)
                continue;
            if (pen)
                fprintf(out, "m%zu 0h%zu", from - pen, to - from);
            else
                fprintf(out, "M%zu %zu.5h%zu", from, row, to - from);
            pen = to;
        }
    }
    fputs("\"/>\n", out);
}

static void put_row_tip(FILE *out, const struct heat_map *map, size_t row)
{
    char a[UNITS_TEXT], b[UNITS_TEXT];
    double depth = NAN, top = NAN;
    for (size_t column = 0; column < map->columns; column++) {
        figure_raise(&depth, -map->values[row * map->columns + column]);
        figure_raise(&top, map->values[row * map->columns + column]);
    }
    fprintf(out, "<rect class=\"tip\" y=\"%zu\" width=\"%zu\" height=\"1\"><title>", row,
            map->columns);
    html_text(out, map->names[row]);
    if (map->last_names)
        html_textf(out, " … %s", map->last_names[row]);
    html_textf(out, ": %s to %s", html_quantity(a, -depth, map->unit),
               html_quantity(b, top, map->unit));
    fputs("</title></rect>\n", out);
}

void html_heat_map(FILE *out, const struct heat_map *map)
{
    if (!map->rows || !map->columns)
        return;
    double depth = NAN, top = NAN;
    for (size_t i = 0; i < map->rows * map->columns; i++) {
        figure_raise(&depth, -map->values[i]);
        figure_raise(&top, map->values[i]);
    }
    /* Shades spread over a narrow range would make much of nothing. */
    struct axis scale = axis_round(-depth < 0.8 * top ? -depth : 0.8 * top, top, 6, map->unit);
    int row_px = (int)figure_clamp(400.0 / (double)map->rows, 1, 18);
    rows_begin(out, map->title, map->names, map->rows, row_px);
    fprintf(out,
            "<svg class=\"data\" viewBox=\"0 0 %zu %zu\" preserveAspectRatio=\"none\" "
            "shape-rendering=\"crispEdges\">\n",
            map->columns, map->rows);
    for (int shade = 0; shade < shade_count(&scale); shade++)
        put_shade(out, map, &scale, shade);
    for (size_t row = 0; row < map->rows; row++)
        put_row_tip(out, map, row);
    fputs("</svg>\n", out);
    if (map->span_s > 0) {
        struct axis time = axis_time(map->span_s, 10);
        axis_draw_bottom(out, &time, "Time");
    }
    for (size_t column = 0; map->column_names && column < map->columns; column++) {
        fprintf(out, "<text class=\"tick mid\" x=\"%.2f%%\" y=\"100%%\" dy=\"16\">",
                100 * ((double)column + 0.5) / (double)map->columns);
        html_text(out, map->column_names[column]);
        fputs("</text>", out);
    }
    rows_end(out);
    put_scale(out, map, &scale);
}
