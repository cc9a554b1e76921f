/* Power by component, and the hosts. */
#include "report/html/run.h"
#include "report/text.h"

static bool find_gaps(const struct run_page *page, bool *gaps)
{
    struct fold fold;
    lanes_fold(&page->hosts, ALL_LANES, COURSE_GAP, &page->grid, FOLD_HIGHEST, &fold);
    for (size_t i = 0; i < page->grid.count; i++)
        gaps[i] = fold.values[i] > 0;
    return fold.any;
}

static void explain_stack(const struct run_page *page, const struct chart *chart)
{
    const struct report *report = page->report;
    char step[UNITS_TEXT], energy[UNITS_TEXT], hosts[64] = "";
    if (page->hosts.count > 1)
        snprintf(hosts, sizeof hosts, ", summed over %zu hosts", page->hosts.count);
    const char *rounds = !page->hosts.break_count ? ""
                         : chart->break_count
                             ? " Rounds follow each other, parted by vertical lines."
                             : " Rounds follow each other.";
    html_figure_end(
        page->out, "Power by component%s, in steps of %s. The area is the energy, %s%s.%s%s%s%s",
        hosts, html_quantity(step, page->grid.step_s, HTML_SECONDS), text_mark(report->usage.total),
        units_energy(energy, energy_joules(report->usage.total)),
        chart->peaks ? " The thin line is the highest reading in each step." : "",
        report->usage.total.basis == BASIS_MODELLED
            ? " Pale areas with a dashed edge are modelled, not measured."
            : "",
        chart->gaps ? " In the faded bands a meter gave no readings, and its power is estimated."
                    : "",
        rounds);
}

void run_write_power(const struct run_page *page)
{
    struct fold folds[COMPONENT_COUNT], peaks;
    struct chart_series series[COMPONENT_COUNT];
    bool gaps[GRID_MAX_STEPS];
    struct chart chart = run_chart(page, "Power", HTML_WATTS);
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        struct bar_part part = run_part(&page->report->usage, i);
        if (lanes_fold(&page->hosts, ALL_LANES, i, &page->grid, FOLD_SUM, &folds[i]))
            series[chart.series_count++] = (struct chart_series){
                part.name, folds[i].values, .colour = part.colour, .modelled = part.modelled};
    }
    html_section_begin(page->out, "Power");
    if (chart.series_count) {
        chart.series = series;
        chart.stacked = true;
        chart.height_px = 260;
        chart.gaps = find_gaps(page, gaps) ? gaps : NULL;
        /* Hosts' clocks differ too much to add their single readings up. */
        if (page->hosts.count == 1 &&
            lanes_fold(&page->hosts, 0, COURSE_PEAK, &page->grid, FOLD_HIGHEST, &peaks))
            chart.peaks = peaks.values;
        html_figure_begin(page->out);
        html_chart(page->out, &chart);
        explain_stack(page, &chart);
    } else {
        html_paragraph(page->out, "No power was measured or modelled, so there is none to draw.");
    }
    run_write_paragraphs(page, text_print_energy);
    html_section_end(page->out);
}

/* A line for each host or, of many, their mean within the band from the lowest to the highest. */
static void draw_hosts(const struct run_page *page, const struct lane_view *view,
                       struct chart chart)
{
    if (page->hosts.count <= MOST_LINES) {
        run_draw_lines(page->out, view, &page->grid, chart);
        return;
    }
    struct fold mean, low, high;
    if (!lanes_fold(&page->hosts, ALL_LANES, view->course, &page->grid, FOLD_MEAN, &mean))
        return;
    lanes_fold(&page->hosts, ALL_LANES, view->course, &page->grid, FOLD_LOWEST, &low);
    lanes_fold(&page->hosts, ALL_LANES, view->course, &page->grid, FOLD_HIGHEST, &high);
    bool modelled =
        view->course == COURSE_POWER && page->report->usage.total.basis == BASIS_MODELLED;
    chart.series = &(struct chart_series){"Mean host", mean.values, low.values, high.values,
                                          .modelled = modelled};
    chart.series_count = 1;
    html_chart(page->out, &chart);
}

static bool hosts_have(const struct run_page *page, int course)
{
    for (size_t i = 0; i < page->hosts.leg_count; i++) {
        if (page->hosts.legs[i].courses[course].values)
            return true;
    }
    return false;
}

static const char *band_note(const struct run_page *page)
{
    return page->hosts.count > MOST_LINES ? " The band reaches from the lowest host to the highest."
                                          : "";
}

static void draw_host_power(const struct run_page *page)
{
    struct lane_view view = {&page->hosts, COURSE_POWER, FOLD_MEAN, "Power", HTML_WATTS};
    struct chart chart = run_chart(page, "Power", HTML_WATTS);
    struct fold peaks;
    if (page->hosts.count > MOST_LINES)
        run_draw_heat_map(page->out, &view, "hosts",
                          page->report->usage.total.basis == BASIS_MODELLED
                              ? "Mean power, at least partly modelled"
                              : "Mean power");
    if (lanes_fold(&page->hosts, ALL_LANES, COURSE_PEAK, &page->grid, FOLD_HIGHEST, &peaks))
        chart.peaks = peaks.values;
    html_figure_begin(page->out);
    draw_hosts(page, &view, chart);
    html_figure_end(page->out, "Power of single hosts.%s%s", band_note(page),
                    chart.peaks ? " The thin line is the highest reading of any host." : "");
}

static void draw_host_energy(const struct run_page *page)
{
    const struct lanes *hosts = &page->hosts;
    struct usage each[MOST_BARS] = {0};
    for (size_t lane = 0; lane < hosts->count; lane++) {
        for (size_t i = hosts->firsts[lane]; i < hosts->firsts[lane + 1]; i++) {
            for (int part = 0; part < COMPONENT_COUNT; part++)
                energy_add(&each[lane].components[part],
                           hosts->legs[i].host->usage.components[part]);
        }
    }
    html_figure_begin(page->out);
    run_draw_energy_bars(page->out, &page->report->usage, each, &hosts->names, 0);
    html_figure_end(page->out, "Energy of each host%s.",
                    hosts->break_count ? ", over all rounds" : "");
}

static void draw_host_load(const struct run_page *page)
{
    struct chart util = run_chart(page, "CPU utilisation", HTML_PERCENT);
    struct chart memory = run_chart(page, "Memory in use", HTML_BYTES);
    bool has_util = hosts_have(page, COURSE_CPU_UTIL), has_memory = hosts_have(page, COURSE_MEMORY);
    if (!has_util && !has_memory)
        return;
    util.top = 100;
    util.bare = has_memory;
    util.height_px = memory.height_px = 90;
    html_figure_begin(page->out);
    draw_hosts(page, &(struct lane_view){&page->hosts, COURSE_CPU_UTIL, FOLD_MEAN}, util);
    draw_hosts(page, &(struct lane_view){&page->hosts, COURSE_MEMORY, FOLD_HIGHEST}, memory);
    html_figure_end(page->out, "Load on %s host, from all its processes.%s%s",
                    page->hosts.count > 1 ? "each" : "the",
                    has_memory ? " Memory is the highest reading in each step." : "",
                    band_note(page));
}

void run_write_hosts(const struct run_page *page)
{
    size_t count = page->hosts.count;
    html_section_begin(page->out, count > 1 ? "Hosts" : "Host");
    if (count > 1 && hosts_have(page, COURSE_POWER)) {
        draw_host_power(page);
        if (count <= MOST_BARS)
            draw_host_energy(page);
    }
    draw_host_load(page);
    text_print_hosts(page->report, MARKUP_HTML, page->out);
    run_write_paragraphs(page, text_print_activity);
    html_section_end(page->out);
}
