/* Charts of several lanes. */
#include <stdlib.h>

#include "report/html/run.h"

#define MOST_BREAKS 24
#define MAP_COLUMNS 144
#define MAP_ROWS 170

struct chart run_chart(const struct run_page *page, const char *title, struct html_unit unit)
{
    return (struct chart){
        .title = title,
        .unit = unit,
        .span_s = page->grid.span_s,
        .count = page->grid.count,
        .edges_s = page->edges_s,
        .breaks_s = page->hosts.breaks_s,
        .break_count = page->hosts.break_count <= MOST_BREAKS ? page->hosts.break_count : 0,
    };
}

struct bar_part run_part(const struct usage *usage, enum component component)
{
    static const struct bar_part parts[COMPONENT_COUNT] = {{"CPU", COLOUR_BLUE},
                                                           {"DRAM", COLOUR_YELLOW},
                                                           {"GPU", COLOUR_RED},
                                                           {"Rest of node", COLOUR_PALE}};
    const struct energy *energies = usage->components;
    struct bar_part part = parts[component];
    if (component == COMPONENT_OTHER && !energies[COMPONENT_CPU].basis &&
        !energies[COMPONENT_DRAM].basis && !energies[COMPONENT_GPU].basis)
        part = (struct bar_part){"Whole node", COLOUR_SKY};
    part.name = energies[component].basis ? part.name : NULL;
    part.modelled = energies[component].basis == BASIS_MODELLED;
    return part;
}

static bool is_modelled(const struct lanes *lanes, size_t lane)
{
    for (size_t i = lanes->firsts[lane]; i < lanes->firsts[lane + 1]; i++) {
        if (lanes->legs[i].host->usage.total.basis == BASIS_MODELLED)
            return true;
    }
    return false;
}

void run_draw_lines(FILE *out, const struct lane_view *view, const struct grid *grid,
                    struct chart chart)
{
    static const enum html_colour colours[MOST_LINES] = {COLOUR_BLUE, COLOUR_RED, COLOUR_YELLOW,
                                                         COLOUR_TEAL};
    struct fold folds[MOST_LINES];
    struct chart_series series[MOST_LINES];
    const struct lanes *lanes = view->lanes;
    chart.series = series;
    chart.series_count = 0;
    for (size_t lane = 0; lane < lanes->count && lane < MOST_LINES; lane++) {
        if (lanes_fold(lanes, lane, view->course, grid, view->kind, &folds[lane]))
            series[chart.series_count++] = (struct chart_series){
                .name = lanes->count > 1 ? lanes->names.items[lane] : NULL,
                .values = folds[lane].values,
                .colour = colours[lane],
                .modelled = view->course == COURSE_POWER && is_modelled(lanes, lane),
            };
    }
    if (chart.series_count)
        html_chart(out, &chart);
}

struct column_survey {
    struct mean mean;
    bool mostly_read;
};

static void survey_columns(const struct lane_view *view, const struct grid *grid,
                           struct column_survey *columns)
{
    struct fold fold;
    for (size_t lane = 0; lane < view->lanes->count; lane++) {
        lanes_fold(view->lanes, lane, view->course, grid, view->kind, &fold);
        for (size_t i = 0; i < MAP_COLUMNS; i++)
            mean_add(&columns[i].mean, fold.values[i], 1);
    }
    for (size_t i = 0; i < MAP_COLUMNS; i++)
        columns[i].mostly_read = 2 * columns[i].mean.weight > (double)view->lanes->count;
}

static double oddness(double value, const struct column_survey *column, enum fold_kind kind)
{
    if (isnan(value))
        return column->mostly_read ? INFINITY : -INFINITY;
    return kind == FOLD_HIGHEST ? value : fabs(value - mean_value(column->mean));
}

/* An average would hide the odd one out, so a row of several lanes shows that one instead. */
static bool fill_cells(const struct lane_view *view, const struct grid *grid, size_t per_row,
                       double *cells)
{
    struct fold fold;
    struct column_survey columns[MAP_COLUMNS] = {0};
    bool any = false, row_begun = false;
    if (per_row > 1)
        survey_columns(view, grid, columns);
    for (size_t lane = 0; lane < view->lanes->count; lane++) {
        bool has_course = lanes_fold(view->lanes, lane, view->course, grid, view->kind, &fold);
        double *row = cells + lane / per_row * MAP_COLUMNS;
        row_begun &= lane % per_row != 0;
        for (size_t i = 0; i < MAP_COLUMNS; i++) {
            if (!row_begun || (has_course && oddness(fold.values[i], &columns[i], view->kind) >
                                                 oddness(row[i], &columns[i], view->kind)))
                row[i] = fold.values[i];
        }
        row_begun |= has_course;
        any |= has_course;
    }
    return any;
}

void run_draw_heat_map(FILE *out, const struct lane_view *view, const char *noun,
                       const char *caption)
{
    const struct lanes *lanes = view->lanes;
    size_t per_row = (lanes->count + MAP_ROWS - 1) / MAP_ROWS;
    struct grid grid = grid_even(lanes->span_s, MAP_COLUMNS);
    const char *names[MAP_ROWS], *last_names[MAP_ROWS];
    size_t rows = 0;
    for (size_t first = 0; first < lanes->count; first += per_row, rows++) {
        size_t end = first + per_row < lanes->count ? first + per_row : lanes->count;
        names[rows] = lanes->names.items[first];
        last_names[rows] = lanes->names.items[end - 1];
    }
    double *cells = calloc(MAP_ROWS * MAP_COLUMNS, sizeof *cells);
    if (!cells) {
        html_note(out, "A figure is left out, for want of memory.");
    } else if (fill_cells(view, &grid, per_row, cells)) {
        char grouping[160] = "";
        if (per_row > 1)
            snprintf(grouping, sizeof grouping, " A row holds %zu %s, and shows %s.", per_row, noun,
                     view->kind == FOLD_HIGHEST ? "the highest"
                                                : "the one furthest from the mean of all");
        html_figure_begin(out);
        html_heat_map(out, &(struct heat_map){view->title, view->unit, rows, MAP_COLUMNS, names,
                                              cells, lanes->span_s,
                                              .last_names = per_row > 1 ? last_names : NULL});
        html_figure_end(out, "%s, for %zu %s.%s Blank means %s no reading.", caption, lanes->count,
                        noun, grouping, per_row > 1 ? "that one of them has" : "that there is");
    }
    free(cells);
}

void run_draw_energy_bars(FILE *out, const struct usage *all, const struct usage *each,
                          const struct text_list *names, double mark_j)
{
    struct bar_part parts[COMPONENT_COUNT];
    double joules[MOST_BARS * COMPONENT_COUNT];
    for (int part = 0; part < COMPONENT_COUNT; part++) {
        parts[part] = run_part(all, part);
        for (size_t i = 0; i < names->count; i++)
            joules[i * COMPONENT_COUNT + part] = energy_joules(each[i].components[part]);
    }
    html_bars(out, &(struct bar_chart){"Energy", HTML_JOULES, names->count,
                                       (const char *const *)names->items, parts, COMPONENT_COUNT,
                                       joules, mark_j});
}
