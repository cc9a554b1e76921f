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

/* Whether a step holds more than one reading. */
static bool is_thinned(const struct run_page *page)
{
    for (size_t i = 0; i < page->hosts.leg_count; i++) {
        if (page->hosts.legs[i].host->profile->period_s < page->grid.step_s)
            return true;
    }
    return false;
}

/* False unless the model applies to every host, since the line would then lie below the stack. */
static bool find_wall(const struct run_page *page, const struct fold *components, struct fold *wall)
{
    const struct wall_model *model = &page->report->factors.model;
    const struct lanes *hosts = &page->hosts;
    float constant_w = (float)model->constant_w;
    fold_start(wall, &page->grid, FOLD_SUM);
    for (const struct leg *leg = hosts->legs; leg < hosts->legs + hosts->leg_count; leg++) {
        if (!leg->host->usage.wall.basis)
            return false;
        fold_add(wall, &(struct course){&constant_w, 1, hosts->step_s}, leg, hosts->step_s);
    }
    for (int part = 0; part < COMPONENT_COUNT; part++) {
        for (size_t i = 0; model->node.parts >> part & 1 && i < page->grid.count; i++)
            figure_add(&wall->values[i], model->slope * components[part].values[i]);
    }
    return true;
}

static void explain_stack(const struct run_page *page, const struct chart *chart)
{
    struct energy total = page->report->usage.total;
    char text[UNITS_TEXT], hosts[64] = "", steps[64] = "";
    bool thinned = is_thinned(page);
    if (page->hosts.count > 1)
        snprintf(hosts, sizeof hosts, ", summed over %zu hosts", page->hosts.count);
    if (thinned)
        snprintf(steps, sizeof steps, ", as means over %s",
                 html_quantity(text, page->grid.step_s, HTML_SECONDS));
    const char *peaks =
        chart->peaks && thinned ? " The thin line is the highest reading in each step." : "";
    const char *model = total.basis == BASIS_MODELLED
                            ? " Faint areas with a dashed edge are modelled, not measured."
                            : "";
    const char *gaps =
        chart->gaps ? " In the faded bands a meter gave no readings, and its power is estimated."
                    : "";
    const char *rounds = !page->hosts.break_count ? ""
                         : chart->break_count
                             ? " Rounds follow each other, parted by vertical lines."
                             : " Rounds follow each other.";
    const char *wall = chart->series[chart->series_count - 1].apart
                           ? " The dashed line is the modelled power at the wall."
                           : "";
    html_figure_end(page->out, "Power by component%s%s. The area is the energy, %s%s.%s%s%s%s%s",
                    hosts, steps, text_mark(total), units_energy(text, energy_joules(total)), peaks,
                    model, wall, gaps, rounds);
}

void run_write_power(const struct run_page *page)
{
    struct fold folds[COMPONENT_COUNT], peaks, wall;
    struct chart_series series[COMPONENT_COUNT + 1];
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
        if (find_wall(page, folds, &wall))
            series[chart.series_count++] = (struct chart_series){
                "At the wall", wall.values, .colour = COLOUR_GREY, .modelled = true, .apart = true};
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

static const char *host_of_peak(const struct run_page *page)
{
    struct grid whole = grid_even(page->grid.span_s, 1);
    struct fold peak;
    size_t best = 0;
    double best_w = 0;
    for (size_t lane = 0; lane < page->hosts.count; lane++) {
        lanes_fold(&page->hosts, lane, COURSE_PEAK, &whole, FOLD_HIGHEST, &peak);
        best = peak.values[0] > best_w ? lane : best;
        figure_raise(&best_w, peak.values[0]);
    }
    return page->hosts.names.items[best];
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
    if (chart.peaks)
        html_figure_end(page->out,
                        "Power of single hosts.%s The thin line is the highest reading of any "
                        "host; the peak was on %s.",
                        band_note(page), host_of_peak(page));
    else
        html_figure_end(page->out, "Power of single hosts.%s", band_note(page));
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
