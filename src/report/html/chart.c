#include "report/html/chart.h"

#include <math.h>

#include "analysis/figure.h"
#include "report/html/page.h"

/* The data's own coordinates, which are stretched over the plot. */
#define WIDTH 7200
#define HEIGHT 1000

#define NAME_COLUMNS 12
#define LINE_PX 14
#define STRIP_PX 14

struct plot {
    FILE *out;
    const struct chart *chart;
    struct axis x, y;
    int height_px;
    size_t series_count;
};

/* One array, or the top of the stack up to a series. */
struct track {
    const double *values;
    size_t layers;
};

static double track_value(const struct plot *plot, struct track track, size_t i)
{
    double sum = track.values ? track.values[i] : NAN;
    for (size_t s = 0; s < track.layers; s++)
        figure_add(&sum, plot->chart->series[s].values[i]);
    return sum;
}

static bool is_layer(const struct chart *chart, size_t s)
{
    return chart->stacked && !chart->series[s].apart;
}

static struct track top_of(const struct chart *chart, size_t s)
{
    return is_layer(chart, s) ? (struct track){NULL, s + 1}
                              : (struct track){chart->series[s].values};
}

static double edge_s(const struct chart *chart, size_t i)
{
    return chart->edges_s ? chart->edges_s[i] : chart->span_s * (double)i / (double)chart->count;
}

static double edge_place(const struct plot *plot, size_t i)
{
    return axis_place(&plot->x, edge_s(plot->chart, i));
}

static int x_of(const struct plot *plot, size_t edge)
{
    return (int)(edge_place(plot, edge) * WIDTH + 0.5);
}

static int y_of(const struct plot *plot, struct track track, size_t i)
{
    return HEIGHT - (int)(axis_place(&plot->y, track_value(plot, track, i)) * HEIGHT + 0.5);
}

/* Steps from one edge to another, either way. The pen is at the first edge, at height y. */
static void put_steps(const struct plot *plot, struct track track, size_t from, size_t to, int y)
{
    int x = x_of(plot, from);
    for (size_t edge = from; edge != to; edge = from < to ? edge + 1 : edge - 1) {
        int next = y_of(plot, track, from < to ? edge : edge - 1), at = x_of(plot, edge);
        if (next == y)
            continue;
        if (at != x)
            fprintf(plot->out, "h%d", at - x);
        fprintf(plot->out, "v%d", next - y);
        x = at;
        y = next;
    }
    fprintf(plot->out, "h%d", x_of(plot, to) - x);
}

/* A line, or with a floor an area, broken where there is no value. An empty floor is the axis. */
static void put_path(const struct plot *plot, const char *class, const struct chart_series *series,
                     struct track track, const struct track *floor)
{
    FILE *out = plot->out;
    fprintf(out, "<path class=\"%s c%d%s\" d=\"", class, series->colour,
            series->modelled ? " model" : "");
    for (size_t from = 0, to; from < plot->chart->count; from = to + 1) {
        for (to = from; to < plot->chart->count && !isnan(track_value(plot, track, to));)
            to++;
        if (to == from)
            continue;
        fprintf(out, "M%d %d", x_of(plot, from), y_of(plot, track, from));
        put_steps(plot, track, from, to, y_of(plot, track, from));
        if (floor) {
            put_steps(plot, *floor, to, from, y_of(plot, track, to - 1));
            fputc('z', out);
        }
    }
    fputs("\"/>\n", out);
}

static void put_data(const struct plot *plot)
{
    const struct chart *chart = plot->chart;
    fprintf(plot->out, "<svg class=\"data\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">\n",
            WIDTH, HEIGHT);
    if (chart->peaks)
        put_path(plot, "peaks", &(struct chart_series){0}, (struct track){chart->peaks}, NULL);
    /* Each layer reaches down to the axis and is painted over, which leaves no seams. */
    for (size_t s = plot->series_count; s--;) {
        const struct chart_series *series = &chart->series[s];
        struct track track = top_of(chart, s);
        if (is_layer(chart, s))
            put_path(plot, "area", series, track, &(struct track){0});
        else if (series->high)
            put_path(plot, "range", series, (struct track){series->high},
                     &(struct track){series->low ? series->low : series->values});
        if (!series->apart && (!chart->stacked || series->modelled))
            put_path(plot, "line", series, track, NULL);
    }
    for (size_t s = 0; s < plot->series_count; s++) {
        if (chart->series[s].apart)
            put_path(plot, "line", &chart->series[s], top_of(chart, s), NULL);
    }
    fputs("</svg>\n", plot->out);
}

static void put_gaps(const struct plot *plot)
{
    const struct chart *chart = plot->chart;
    for (size_t from = 0, to; from < chart->count; from = to + 1) {
        for (to = from; to < chart->count && chart->gaps[to];)
            to++;
        double left = 100 * edge_place(plot, from), right = 100 * edge_place(plot, to);
        if (to > from)
            fprintf(plot->out,
                    "<svg x=\"%.2f%%\" width=\"%.2f%%\"><rect class=\"gap\" width=\"100%%\" "
                    "height=\"100%%\"/>"
                    "<rect class=\"flag\" y=\"-4\" width=\"100%%\" height=\"3\"/></svg>",
                    left, right - left);
    }
    if (!chart->small)
        fputs("<svg x=\"100%\" y=\"-13\"><rect class=\"flag\" x=\"5\" y=\"-5\" width=\"9\" "
              "height=\"3\"/>"
              "<text x=\"18\">No readings</text></svg>\n",
              plot->out);
}

static void put_breaks(const struct plot *plot)
{
    for (size_t i = 0; i < plot->chart->break_count; i++) {
        double x = 100 * axis_place(&plot->x, plot->chart->breaks_s[i]);
        fprintf(plot->out, "<line class=\"axis\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>", x, x);
    }
}

static void put_peak(const struct plot *plot)
{
    const struct chart *chart = plot->chart;
    size_t best = 0;
    for (size_t i = 0; i < chart->count; i++)
        if (isnan(chart->peaks[best]) || chart->peaks[i] > chart->peaks[best])
            best = i;
    if (isnan(chart->peaks[best]))
        return;
    char text[UNITS_TEXT];
    double x = 50 * (edge_place(plot, best) + edge_place(plot, best + 1));
    double y = 100 - 100 * axis_place(&plot->y, chart->peaks[best]);
    fprintf(plot->out,
            "<circle class=\"dot\" cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"2.5\"/>"
            "<text class=\"peak halo%s\" x=\"%.2f%%\" y=\"%.2f%%\" dx=\"%d\" dy=\"-5\">",
            x, y, x > 50 ? " end" : "", x, y, x > 50 ? -4 : 4);
    bool modelled = false;
    for (size_t s = 0; s < plot->series_count; s++)
        modelled |= chart->series[s].modelled && !chart->series[s].apart;
    html_textf(plot->out, "peak %s%s", modelled ? "~" : "",
               html_quantity(text, chart->peaks[best], chart->unit));
    fputs("</text>\n", plot->out);
}

static double mean_over(const struct plot *plot, struct track track, size_t from, size_t to)
{
    struct mean mean = {0};
    for (size_t i = from; i < to; i++)
        mean_add(&mean, track_value(plot, track, i),
                 edge_s(plot->chart, i + 1) - edge_s(plot->chart, i));
    return mean_value(mean);
}

/* How far from the top a series lies towards its end. */
static double name_px(const struct plot *plot, size_t s)
{
    const struct chart *chart = plot->chart;
    struct track own = {chart->series[s].values};
    size_t to = chart->count;
    while (to > 1 && isnan(own.values[to - 1]))
        to--;
    size_t from = to - (to + 19) / 20;
    double value = mean_over(plot, own, from, to);
    if (is_layer(chart, s))
        value = mean_over(plot, top_of(chart, s), from, to) - value / 2;
    return (1 - axis_place(&plot->y, value)) * plot->height_px;
}

static void put_name(FILE *out, const struct chart_series *series, double y_px)
{
    const char *model = series->modelled ? " model" : "";
    if (series->apart)
        fprintf(out, "<line class=\"line c%d%s\" x1=\"4\" x2=\"15\" y1=\"%.0f\" y2=\"%.0f\"/>",
                series->colour, model, y_px, y_px);
    else
        fprintf(out, "<rect class=\"area c%d%s\" x=\"5\" y=\"%.0f\" width=\"9\" height=\"9\"/>",
                series->colour, model, y_px - 5);
    fprintf(out, "<text class=\"name\" x=\"18\" y=\"%.0f\">", y_px + 4);
    html_text(out, series->name);
    fputs("</text>", out);
    if (series->modelled)
        fprintf(out, "<text class=\"aside\" x=\"18\" y=\"%.0f\">modelled</text>",
                y_px + 4 + LINE_PX);
}

/* Each name goes beside its series, and they move apart until none touches another. */
static void put_names(const struct plot *plot)
{
    struct {
        const struct chart_series *series;
        double y;
    } names[CHART_MAX_SERIES];
    size_t count = 0;
    for (size_t i = 0; i < plot->series_count; i++) {
        size_t s = plot->chart->stacked ? plot->series_count - 1 - i : i;
        if (!plot->chart->series[s].name)
            continue;
        double y = name_px(plot, s);
        size_t at = count++;
        for (; at && !plot->chart->stacked && names[at - 1].y > y + 3; at--)
            names[at] = names[at - 1];
        names[at].series = &plot->chart->series[s];
        names[at].y = y;
    }
    double limit = 0;
    for (size_t i = 0; i < count; i++) {
        figure_raise(&names[i].y, limit);
        limit = names[i].y + LINE_PX * (1 + names[i].series->modelled) + 1;
    }
    limit = plot->height_px + LINE_PX / 2.0;
    fputs("<svg x=\"100%\">", plot->out);
    for (size_t i = count; i--;) {
        limit -= LINE_PX * (1 + names[i].series->modelled) + 1;
        limit = names[i].y < limit ? names[i].y : limit;
        put_name(plot->out, names[i].series, limit);
    }
    fputs("</svg>\n", plot->out);
}

void html_key_entry(FILE *out, const char *name, enum html_colour colour, bool modelled)
{
    fprintf(out,
            "<span><svg width=\"10\" height=\"10\"><rect class=\"area c%d%s\" width=\"10\" "
            "height=\"10\"/></svg>",
            colour, modelled ? " model" : "");
    html_textf(out, "%s%s", name, modelled ? " (modelled)" : "");
    fputs("</span>", out);
}

/* Cut short, names might look alike. */
static bool names_fit(const struct plot *plot)
{
    for (size_t s = 0; s < plot->series_count; s++) {
        const char *name = plot->chart->series[s].name;
        if (name && text_width(name) > NAME_COLUMNS)
            return false;
    }
    return true;
}

static void put_key(const struct plot *plot)
{
    fputs("<div class=\"key\">", plot->out);
    for (size_t s = 0; s < plot->series_count; s++) {
        const struct chart_series *series = &plot->chart->series[s];
        if (series->name)
            html_key_entry(plot->out, series->name, series->colour, series->modelled);
    }
    fputs("</div>\n", plot->out);
}

static void put_tip(const struct plot *plot, size_t from, size_t to)
{
    const struct chart *chart = plot->chart;
    char a[UNITS_TEXT], b[UNITS_TEXT];
    double left = 100 * edge_place(plot, from), highest = NAN;
    fprintf(plot->out, "<rect class=\"tip\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\"><title>",
            left, 100 * edge_place(plot, to) - left);
    fprintf(plot->out, "%s to %s", html_quantity(a, edge_s(chart, from), HTML_SECONDS),
            html_quantity(b, edge_s(chart, to), HTML_SECONDS));
    for (size_t s = plot->series_count; s--;) {
        const struct chart_series *series = &chart->series[s];
        double mean = mean_over(plot, (struct track){series->values}, from, to);
        html_textf(plot->out, "\n%s: %s", series->name ? series->name : "mean",
                   html_quantity(a, mean, chart->unit));
    }
    const double *peaks =
        plot->series_count == 1 && !chart->peaks ? chart->series->high : chart->peaks;
    bool gap = false;
    for (size_t i = from; i < to; i++) {
        figure_raise(&highest, peaks ? peaks[i] : NAN);
        gap |= chart->gaps && chart->gaps[i];
    }
    if (!isnan(highest))
        html_textf(plot->out, "\npeak: %s", html_quantity(a, highest, chart->unit));
    fprintf(plot->out, "%s</title></rect>\n", gap ? "\nreadings are missing" : "");
}

static struct axis value_axis(const struct plot *plot)
{
    const struct chart *chart = plot->chart;
    double top = chart->top, depth = -chart->bottom;
    for (size_t i = 0; i < chart->count; i++) {
        /* The peak's label needs room above it. */
        figure_raise(&top, chart->peaks ? chart->peaks[i] * (1 + 16.0 / plot->height_px) : NAN);
        for (size_t s = 0; s < plot->series_count; s++) {
            const struct chart_series *series = &chart->series[s];
            figure_raise(&top, track_value(plot, top_of(chart, s), i));
            figure_raise(&top, series->high ? series->high[i] : NAN);
            figure_raise(&depth, -(series->low ? series->low[i] : series->values[i]));
        }
    }
    struct axis axis =
        axis_round(-depth, top, (int)figure_clamp(plot->height_px / 22.0, 3, 8), chart->unit);
    /* The next round number may lie far above the data. */
    double snug = top + (top - axis.low) / 16;
    if (snug > axis.low + axis.step && snug < axis.high - axis.step / 3)
        axis.high = snug;
    return axis;
}

void html_chart(FILE *out, const struct chart *chart)
{
    if (!chart->count)
        return;
    struct plot plot = {
        .out = out,
        .chart = chart,
        .x = axis_time(chart->span_s, chart->small ? 4 : 10),
        .height_px = chart->height_px ? chart->height_px : 180,
        .series_count =
            chart->series_count < CHART_MAX_SERIES ? chart->series_count : CHART_MAX_SERIES,
    };
    plot.y = value_axis(&plot);
    if (!chart->small && !names_fit(&plot))
        put_key(&plot);
    fprintf(out,
            "<div class=\"chart%s%s\"><svg width=\"100%%\" height=\"%d\" role=\"img\" "
            "aria-label=\"",
            chart->bare ? " bare" : "", chart->small ? " plain" : "", plot.height_px);
    html_textf(out, "%s over time", chart->title);
    fputs("\">\n", out);
    axis_draw_left(out, &plot.y, chart->title);
    put_data(&plot);
    if (chart->gaps)
        put_gaps(&plot);
    put_breaks(&plot);
    axis_draw_bottom(out, &plot.x, chart->bare ? NULL : "Time");
    if (!chart->small && names_fit(&plot))
        put_names(&plot);
    if (chart->peaks)
        put_peak(&plot);
    size_t most = chart->small ? 12 : 60, tips = chart->count < most ? chart->count : most;
    for (size_t tip = 0; tip < tips; tip++)
        put_tip(&plot, chart->count * tip / tips, chart->count * (tip + 1) / tips);
    fputs("</svg></div>\n", out);
}

void html_strip(FILE *out, const struct chart *chart, const char *tooltip)
{
    struct plot plot = {out, chart, axis_time(chart->span_s, 10)};
    fprintf(out, "<div class=\"chart strip%s\"><div title=\"", chart->bare ? " bare" : "");
    html_text(out, chart->title);
    fputs("\">", out);
    html_text(out, chart->title);
    fprintf(out,
            "</div><svg width=\"100%%\" height=\"%d\"><rect class=\"lane\" width=\"100%%\" "
            "height=\"100%%\"/>"
            "<svg class=\"data\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">"
            "<path class=\"area c%d\" d=\"",
            STRIP_PX, WIDTH, STRIP_PX, chart->series->colour);
    int height = 0;
    for (size_t i = 0; i <= chart->count; i++) {
        double part = i < chart->count ? chart->series->values[i] : 0;
        int next = part > 0 ? (int)figure_clamp(part * STRIP_PX + 0.5, 3, STRIP_PX) : 0;
        if (next && !height)
            fprintf(out, "M%d %dv-%d", x_of(&plot, i), STRIP_PX, next);
        else if (next != height)
            fprintf(out, "H%dv%d", x_of(&plot, i), height - next);
        height = next;
    }
    fputs("\"/></svg>\n", out);
    put_breaks(&plot);
    if (!chart->bare)
        axis_draw_bottom(out, &plot.x, "Time");
    fprintf(out, "<text x=\"100%%\" dx=\"6\" y=\"%d\">", STRIP_PX - 3);
    html_text(out, chart->series->name);
    fputs("</text><rect class=\"tip\" width=\"100%\" height=\"100%\"><title>", out);
    html_text(out, tooltip);
    fputs("</title></rect></svg></div>\n", out);
}
