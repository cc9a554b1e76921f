/* The rounds, side by side. */
#include "report/html/run.h"
#include "report/rounds.h"
#include "report/text.h"

static void draw_bars(const struct run_page *page)
{
    const struct report *report = page->report;
    struct usage each[MOST_BARS];
    double runtimes_s[MOST_BARS];
    struct text_list names = {0};
    bool left_out = false;
    for (size_t i = 0; i < report->round_count; i++) {
        const struct report_round *round = &report->rounds[i];
        text_list_addf(&names, "Round %u%s", round->number + 1, round->counted ? "" : " *");
        each[i] = round->usage;
        runtimes_s[i] = round->usage.runtime_s;
        left_out |= !round->counted;
    }
    struct round_means means = round_means_of(report);
    html_figure_begin(page->out);
    if (report->usage.total.basis)
        run_draw_energy_bars(page->out, &report->usage, each, &names,
                             mean_or_unknown(&means.energy_j));
    html_bars(page->out, &(struct bar_chart){"Runtime", HTML_SECONDS, names.count,
                                             (const char *const *)names.items,
                                             &(struct bar_part){NULL, COLOUR_SKY}, 1, runtimes_s,
                                             mean_or_unknown(&means.runtime_s)});
    html_figure_end(page->out, "%s of each round. The dashed line is the mean%s.",
                    report->usage.total.basis ? "Energy and runtime" : "Runtime",
                    left_out ? ", which leaves out the rounds marked *" : "");
    text_list_clear(&names);
}

static void draw_power(const struct run_page *page)
{
    struct lane_view view = {&page->rounds, COURSE_POWER, FOLD_SUM, "Power", HTML_WATTS};
    if (page->rounds.count > MOST_LINES) {
        run_draw_heat_map(page->out, &view, "rounds",
                          page->report->usage.total.basis == BASIS_MODELLED
                              ? "Power from each round's start, at least partly modelled"
                              : "Power from each round's start");
        return;
    }
    struct grid grid = grid_even(page->rounds.span_s, GRID_MAX_STEPS / 2);
    html_figure_begin(page->out);
    run_draw_lines(page->out, &view, &grid,
                   (struct chart){"Power", HTML_WATTS, grid.span_s, grid.count});
    html_figure_end(page->out, "Power of each round, from its own start.");
}

void run_write_rounds(const struct run_page *page)
{
    const struct report *report = page->report;
    if (!report_has_rounds(report))
        return;
    html_section_begin(page->out, "Rounds");
    if (report->round_count > 1 && report->round_count <= MOST_BARS)
        draw_bars(page);
    if (page->rounds.count > 1 && report->usage.total.basis)
        draw_power(page);
    text_print_rounds(report, MARKUP_HTML, page->out);
    html_section_end(page->out);
}
