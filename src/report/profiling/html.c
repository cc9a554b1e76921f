/* The tables, and a row of small charts for each thing that was profiled. */
#include <string.h>

#include "report/html/chart.h"
#include "report/html/page.h"
#include "report/profiling/run.h"

#define MOST_CHARTED_ROWS 16
#define MOST_SERIES 4

static const struct html_unit units[] = {
    [PROF_RATIO] = {""},
    [PROF_GHZ] = {"GHz"},
    [PROF_PERCENT] = {"%"},
    [PROF_BYTES_PER_S] = {"B/s", PREFIX_BINARY},
    [PROF_PER_S] = {"/s", PREFIX_SI},
};

static bool take_course(const struct prof_row *row, size_t rate, double *values)
{
    bool any = false;
    for (size_t i = 0; i < row->step_count; i++) {
        values[i] = row->course[rate * row->step_count + i];
        any |= !isnan(values[i]);
    }
    return any;
}

/* Draws the chart that begins with this rate, and returns the next chart's first. */
static size_t draw_chart(const struct prof_row *row, size_t first, FILE *out)
{
    static const enum html_colour colours[MOST_SERIES] = {COLOUR_BLUE, COLOUR_RED, COLOUR_YELLOW,
                                                          COLOUR_TEAL};
    double values[MOST_SERIES][PROFILING_MOST_STEPS], edges_s[PROFILING_MOST_STEPS + 1];
    struct chart_series series[MOST_SERIES];
    struct chart chart = {prof_figures[first].chart,
                          units[prof_figures[first].unit],
                          row->seconds,
                          row->step_count,
                          edges_s,
                          series,
                          .height_px = 96};
    for (size_t i = 0; i <= row->step_count; i++)
        edges_s[i] = figure_clamp((double)i * row->step_s, 0, row->seconds);
    size_t rate = first;
    for (; rate < PROF_RATES && rate - first < MOST_SERIES &&
           strcmp(prof_figures[rate].chart, chart.title) == 0;
         rate++) {
        const char *name = prof_figures[rate].name;
        if (take_course(row, rate, values[rate - first]))
            series[chart.series_count++] = (struct chart_series){
                name[0] ? name : NULL, values[rate - first], .colour = colours[rate - first]};
    }
    if (row->subject == PROF_OF_GPU && prof_figures[first].unit == PROF_PERCENT)
        chart.top = 100;
    if (chart.series_count)
        html_chart(out, &chart);
    return rate;
}

static void draw_row(const struct report *report, const struct host_result *host,
                     const struct prof_row *row, FILE *out)
{
    static const char *const titles[PROF_SUBJECTS] = {
        "The command's use of the CPUs", "The command's read and write calls",
        "The whole node's traffic to ", "The profile of "};
    char round[32] = "";
    if (report_has_rounds(report))
        snprintf(round, sizeof round, ", in round %u", host->round + 1);
    html_figure_begin(out);
    for (size_t rate = 0; rate < PROF_RATES;)
        rate = draw_chart(row, rate, out);
    html_figure_end(out, "%s%s on %s%s.", titles[row->subject], row->name, host->info.name, round);
}

static bool is_worth_drawing(const struct prof_row *row)
{
    struct prof_line line;
    prof_line_of_row(&line, row);
    return row->step_count > 1 && (row->subject != PROF_OF_MOUNT || prof_line_has_traffic(&line));
}

void profiling_write_html(const struct report *report, FILE *out)
{
    size_t rows = 0, drawn = 0;
    for (size_t i = 0; i < report->host_count; i++)
        rows += report->hosts[i].profiling.row_count;
    if (!rows)
        return;
    html_section_begin(out, "Profile");
    profiling_print_run(report, MARKUP_HTML, out);
    size_t i = 0;
    for (; i < report->host_count && i < PROFILING_CHARTED_HOSTS && drawn < MOST_CHARTED_ROWS;
         i++) {
        const struct host_result *host = &report->hosts[i];
        for (size_t k = 0; k < host->profiling.row_count; k++) {
            if (host->profiling.rows[k].course && is_worth_drawing(&host->profiling.rows[k])) {
                draw_row(report, host, &host->profiling.rows[k], out);
                drawn++;
            }
        }
    }
    if (drawn && i < report->host_count)
        html_note(out, "The charts are of the first %zu of %zu recordings; the tables are of all.",
                  i, report->host_count);
    html_section_end(out);
}
