/* The factors, and how those from a series changed during the run. */
#include "report/html/run.h"
#include "report/text.h"

struct factor_view {
    const char *title;
    struct html_unit unit;
    const struct step_series *series;
    double fixed;
};

/* The round's first host gives it its place on the calendar. */
static void add_round(const struct run_page *page, size_t round, const struct step_series *series,
                      struct weighing *weighings, double *spans_s)
{
    const struct lanes *hosts = &page->hosts;
    const struct leg *leg = &page->rounds.legs[page->rounds.firsts[round]];
    double begin_s = round ? hosts->breaks_s[round - 1] : 0;
    double end_s = round < hosts->break_count ? hosts->breaks_s[round] : hosts->span_s;
    double origin_ns = (double)leg->host->from_unix_ns - (begin_s + leg->start_s) * 1e9;
    for (size_t i = 0; i < page->grid.count; i++) {
        double from_s = figure_clamp(page->edges_s[i], begin_s, end_s);
        double to_s = figure_clamp(page->edges_s[i + 1], begin_s, end_s);
        if (to_s <= from_s)
            continue;
        spans_s[i] += to_s - from_s;
        step_series_weigh(series, (int64_t)figure_clamp(origin_ns + from_s * 1e9, -4e18, 4e18),
                          (int64_t)figure_clamp(origin_ns + to_s * 1e9, -4e18, 4e18), to_s - from_s,
                          NULL, NULL, &weighings[i]);
    }
}

static void draw_factor(const struct run_page *page, const struct factor_view *view, bool bare)
{
    struct weighing weighings[GRID_MAX_STEPS] = {{0}};
    double spans_s[GRID_MAX_STEPS] = {0}, listed[GRID_MAX_STEPS], fixed[GRID_MAX_STEPS];
    for (size_t round = 0; round < page->rounds.count && round <= page->hosts.break_count; round++)
        add_round(page, round, view->series, weighings, spans_s);
    bool any_listed = false, any_fixed = false;
    for (size_t i = 0; i < page->grid.count; i++) {
        bool is_listed = weighings[i].covered > spans_s[i] / 2;
        listed[i] = is_listed ? weighings[i].weighted / weighings[i].covered : NAN;
        fixed[i] = is_listed ? NAN : view->fixed;
        *(is_listed ? &any_listed : &any_fixed) = true;
    }
    struct chart_series series[] = {{"Series", listed},
                                    {"Fixed value", fixed, .colour = COLOUR_YELLOW}};
    struct chart chart = run_chart(page, view->title, view->unit);
    chart.series = series + !any_listed;
    chart.series_count = (size_t)any_listed + any_fixed;
    chart.height_px = 90;
    chart.bare = bare;
    html_chart(page->out, &chart);
}

void run_write_footprint(const struct run_page *page)
{
    const struct factors *factors = &page->report->factors;
    bool carbon = factors->carbon_series.steps.count, price = factors->price_series.steps.count;
    char per_kwh[sizeof factors->currency + 8];
    snprintf(per_kwh, sizeof per_kwh, "%s/kWh", factors->currency);
    html_section_begin(page->out, "Footprint");
    if ((carbon || price) && page->report->has_dates && page->hosts.count) {
        html_figure_begin(page->out);
        if (carbon)
            draw_factor(page,
                        &(struct factor_view){"Carbon intensity",
                                              {"g/kWh"},
                                              &factors->carbon_series.steps,
                                              factors->carbon_g_per_kwh},
                        price);
        if (price)
            draw_factor(
                page,
                &(struct factor_view){
                    "Price", {per_kwh}, &factors->price_series.steps, factors->price_per_kwh},
                false);
        html_figure_end(page->out, "The %s applied during the run.",
                        !price   ? "carbon intensity"
                        : carbon ? "carbon intensity and price"
                                 : "price");
    }
    run_write_paragraphs(page, text_print_footprint);
    html_section_end(page->out);
}
