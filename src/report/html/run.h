/* The sections of a run's page, and what they share. */
#pragma once

#include "report/html/page.h"
#include "report/html/rows.h"
#include "report/lanes.h"

#define MOST_LINES 4
#define MOST_BARS 24

struct run_page {
    FILE *out;
    const struct report *report;
    struct lanes hosts, gpus, rounds;
    struct grid grid;
    double edges_s[GRID_MAX_STEPS + 1];
};

void run_write_power(const struct run_page *page);
void run_write_hosts(const struct run_page *page);
void run_write_rounds(const struct run_page *page);
void run_write_gpus(const struct run_page *page);
void run_write_regions(const struct run_page *page);
void run_write_footprint(const struct run_page *page);

/* Sentences of the text report, as paragraphs. */
void run_write_paragraphs(const struct run_page *page,
                          void (*print)(const struct report *report, FILE *out));

/* An empty chart over the whole run, on the page's grid. */
struct chart run_chart(const struct run_page *page, const char *title, struct html_unit unit);

/* A component's name and look. */
struct bar_part run_part(const struct usage *usage, enum component component);

/* One course of each lane. */
struct lane_view {
    const struct lanes *lanes;
    int course;
    enum fold_kind kind;
    const char *title;
    struct html_unit unit;
};

/* Gives the chart a line for each of at most MOST_LINES lanes, and draws it. */
void run_draw_lines(FILE *out, const struct lane_view *view, const struct grid *grid,
                    struct chart chart);

/* A whole figure, or nothing if no lane has that course. The noun is what a lane is, in plural. */
void run_draw_heat_map(FILE *out, const struct lane_view *view, const char *noun,
                       const char *caption);

/* For each name, of at most MOST_BARS, a bar of its components. */
void run_draw_energy_bars(FILE *out, const struct usage *all, const struct usage *each,
                          const struct text_list *names, double mark_j);
