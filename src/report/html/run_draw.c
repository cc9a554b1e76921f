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

/* An average would hide the odd one out, so a row of several lanes shows it instead. */
static bool fill_cells(const struct lane_view *view, const struct grid *grid, size_t per_row,
                       double *cells)
{
    struct fold fold;
    struct mean usual[MAP_COLUMNS] = {0};
    bool any = false;
    for (size_t lane = 0; per_row > 1 && lane < view->lanes->count; lane++) {
        lanes_fold(view->lanes, lane, view->course, grid, view->kind, &fold);
        for (size_t i = 0; view->kind != FOLD_HIGHEST && i < MAP_COLUMNS; i++)
            mean_add(&usual[i], fold.values[i], 1);
    }
    for (size_t lane = 0; lane < view->lanes->count; lane++) {
        any |= lanes_fold(view->lanes, lane, view->course, grid, view->kind, &fold);
        double *row = cells + lane / per_row * MAP_COLUMNS;
        for (size_t i = 0; i < MAP_COLUMNS; i++) {
            double middle = usual[i].weight > 0 ? mean_value(usual[i]) : 0;
            if (lane % per_row == 0 || isnan(row[i]) ||
                fabs(fold.values[i] - middle) > fabs(row[i] - middle))
                row[i] = fold.values[i];
        }
    }
    return any;
}

static int name_rows(const struct lanes *lanes, size_t per_row, struct text_list *names)
{
    char name[1024];
    for (size_t first = 0; first < lanes->count; first += per_row) {
        size_t last = (first + per_row < lanes->count ? first + per_row : lanes->count) - 1;
        snprintf(name, sizeof name, "%s%s%s", lanes->names.items[first], last > first ? " – " : "",
                 last > first ? lanes->names.items[last] : "");
        if (text_list_add(names, name) < 0)
            return -1;
    }
    return 0;
}

void run_draw_heat_map(FILE *out, const struct lane_view *view, const char *noun,
                       const char *caption)
{
    const struct lanes *lanes = view->lanes;
    size_t per_row = (lanes->count + MAP_ROWS - 1) / MAP_ROWS;
    struct grid grid = grid_even(lanes->span_s, MAP_COLUMNS);
    struct text_list names = {0};
    double *cells = calloc(MAP_ROWS * MAP_COLUMNS, sizeof *cells);
    if (!cells || name_rows(lanes, per_row, &names) < 0) {
        html_note(out, "A figure is left out, for want of memory.");
    } else if (fill_cells(view, &grid, per_row, cells)) {
        char grouping[160] = "";
        if (per_row > 1)
            snprintf(grouping, sizeof grouping, " A row holds %zu %s, and shows %s.", per_row, noun,
                     view->kind == FOLD_HIGHEST ? "the highest"
                                                : "the one furthest from the mean of all");
        html_figure_begin(out);
        html_heat_map(out,
                      &(struct heat_map){view->title, view->unit, names.count, MAP_COLUMNS,
                                         (const char *const *)names.items, cells, lanes->span_s});
        html_figure_end(out, "%s, for %zu %s.%s Blank means no reading.", caption, lanes->count,
                        noun, grouping);
    }
    free(cells);
    text_list_clear(&names);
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
