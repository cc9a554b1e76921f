/* A run's page. Its tables and sentences are the text report's own, so the two cannot disagree. */
#include "report/html/run.h"

#include <stdlib.h>
#include <string.h>

#include "report/advice.h"
#include "report/net/run.h"
#include "report/profiling/run.h"
#include "report/stacks.h"
#include "report/text.h"

#define WARNINGS_ON_TOP 8
#define LONGEST_WORD (PAGE_WIDTH - 2)
#define MOST_WARNINGS 300

/* A line that is indented, or lies in the closing block after an empty line, goes on a paragraph.
 */
static void write_unwrapped(FILE *out, char *text)
{
    char *to = text;
    bool closing = false;
    size_t word_bytes = 0;
    for (const char *from = text; *from; from++) {
        if (*from == '\n' && (from == text || from[1] == '\n')) {
            closing = true;
            from += from[1] == '\n';
            *to++ = '\n';
        } else if (*from == '\n' && (closing || from[1] == ' ')) {
            from += strspn(from + 1, " ");
            if (word_bytes < LONGEST_WORD) /* else the word itself was broken, as a path may be */
                *to++ = ' ';
            word_bytes = 0;
        } else {
            word_bytes = *from == ' ' || *from == '\n' ? 0 : word_bytes + 1;
            *to++ = *from;
        }
    }
    *to = '\0';
    for (char *paragraph; (paragraph = strsep(&text, "\n"));) {
        if (*text_trim(paragraph))
            html_paragraph(out, "%s", paragraph);
    }
}

void run_write_paragraphs(const struct run_page *page,
                          void (*print)(const struct report *report, FILE *out))
{
    char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (memory)
        print(page->report, memory);
    if (memory && fclose(memory) == 0)
        write_unwrapped(page->out, text);
    else
        html_note(page->out, "Some notes are left out, for want of memory.");
    free(text);
}

static void write_heading(const struct report *report, FILE *out)
{
    char title[600], when[TEXT_WHEN_SIZE];
    if (report->is_log)
        snprintf(title, sizeof title, "Power log %s", report->app);
    else
        snprintf(title, sizeof title, "%s, run %s", report->app, report->run_id);
    html_page_begin(out, title, text_when(when, report));
    if (report->command[0]) {
        fputs("<p><code>", out);
        html_text(out, report->command);
        fputs("</code></p>\n", out);
    }
}

static void write_tile(FILE *out, const char *label, struct energy basis, const char *value,
                       const char *unit, const char *note)
{
    char text[128] = "unknown";
    if (basis.basis && strcmp(value, "-") != 0)
        snprintf(text, sizeof text, "%s%s%s%s", text_mark(basis), value, *unit ? " " : "", unit);
    html_tile(out, label, text, basis.basis ? note : NULL);
}

static void write_energy_tile(FILE *out, const char *label, struct energy basis, double joules,
                              const char *remark)
{
    char value[UNITS_TEXT], kwh[UNITS_TEXT], note[128];
    snprintf(note, sizeof note, "%s kWh%s%s", units_number(kwh, joules / JOULES_PER_KWH),
             *remark ? ", " : "", remark);
    write_tile(out, label, basis, units_energy(value, joules), "", note);
}

static void write_use_tiles(const struct run_page *page)
{
    const struct report *report = page->report;
    const struct usage *usage = &report->usage;
    char value[UNITS_TEXT], note[96] = "";
    write_energy_tile(page->out, "Energy", usage->total, energy_joules(usage->total),
                      usage->total.basis == BASIS_MODELLED ? "modelled" : "measured");
    if (report->round_count > 1)
        snprintf(note, sizeof note, "%zu rounds together", report->round_count);
    html_tile(page->out, "Runtime", units_duration(value, usage->runtime_s),
              report->complete ? note : "incomplete");

    struct grid whole = grid_even(page->grid.span_s, 1);
    struct fold peak;
    note[0] = '\0';
    if (page->hosts.count > 1)
        snprintf(note, sizeof note, "%zu hosts together", page->hosts.count);
    else if (lanes_fold(&page->hosts, ALL_LANES, COURSE_PEAK, &whole, FOLD_HIGHEST, &peak))
        snprintf(note, sizeof note, "peak %s%s", text_mark(usage->total),
                 units_power(value, peak.values[0]));
    write_tile(page->out, "Mean power", usage->total,
               units_power(value, energy_joules(usage->total) / usage->runtime_s), "", note);
}

static void write_footprint_tiles(const struct report *report, FILE *out)
{
    const struct usage *usage = &report->usage;
    const struct factors *factors = &report->factors;
    const struct footprint *footprint = &report->footprint;
    char value[UNITS_TEXT], note[128];
    double kwh = footprint->facility_j / JOULES_PER_KWH;
    bool shared = false;
    for (size_t i = 0; i < report->host_count; i++)
        shared |= report->hosts[i].sharing != SHARING_NONE;
    bool has_facility = usage->charged.basis && (factors->pue > 1 || factors->overhead_w > 0);
    shared &= usage->own.basis != BASIS_NONE;
    if (usage->wall.basis || shared || has_facility) { /* too many for one row */
        html_tiles_end(out);
        html_tiles_begin(out);
    }
    if (usage->wall.basis)
        write_energy_tile(out, "Wall energy", usage->wall, energy_joules(usage->wall), "modelled");
    if (shared)
        write_energy_tile(out, "The command's share", usage->own, energy_joules(usage->own), "");
    snprintf(note, sizeof note, "PUE %g", factors->pue);
    if (has_facility)
        write_energy_tile(out, "Facility energy", usage->charged, footprint->facility_j, note);

    double grams = footprint->co2e_g, per_unit = grams >= 999500 ? 1e6 : grams >= 999.5 ? 1e3 : 1;
    snprintf(note, sizeof note, "at %.4g g/kWh", kwh > 0 ? grams / kwh : factors->carbon_g_per_kwh);
    write_tile(out, "CO₂e", usage->charged, html_quantity(value, grams / per_unit, HTML_PLAIN),
               per_unit > 1e3 ? "t"
               : per_unit > 1 ? "kg"
                              : "g",
               note);
    snprintf(note, sizeof note, "at %.4g %s/kWh",
             kwh > 0 ? footprint->cost / kwh : factors->price_per_kwh, factors->currency);
    write_tile(out, "Cost", usage->charged, units_money(value, footprint->cost), factors->currency,
               note);
}

static void write_warnings(const struct text_list *warnings, FILE *out)
{
    size_t shown = warnings->count < MOST_WARNINGS ? warnings->count : MOST_WARNINGS;
    size_t on_top = shown < WARNINGS_ON_TOP ? shown : WARNINGS_ON_TOP;
    char heading[96];
    snprintf(heading, sizeof heading, "The first %zu of %zu warnings", on_top, warnings->count);
    html_callout(out,
                 on_top < shown ? heading
                 : on_top == 1  ? "Warning"
                                : "Warnings",
                 &(struct text_list){warnings->items, on_top});
    if (on_top == shown)
        return;
    html_details_begin(out, "More warnings");
    html_callout(out, shown < warnings->count ? "All of them are in --format json" : "The rest",
                 &(struct text_list){warnings->items + on_top, shown - on_top});
    html_details_end(out);
}

static void write_sections(struct run_page *page)
{
    FILE *out = page->out;
    page->grid = lanes_grid(&page->hosts);
    for (size_t i = 0; i <= page->grid.count; i++)
        page->edges_s[i] = grid_edge_s(&page->grid, i);
    html_tiles_begin(out);
    write_use_tiles(page);
    write_footprint_tiles(page->report, out);
    html_tiles_end(out);
    run_write_paragraphs(page, text_print_caveats);
    write_warnings(&page->report->warnings, out);
    report_write_advice_html(page->report, out);

    run_write_power(page);
    run_write_regions(page);
    profiling_write_html(page->report, out);
    stacks_write_html(page->report->stacks, out);
    run_write_rounds(page);
    run_write_hosts(page);
    run_write_gpus(page);
    net_write_run_html(page->report, out);
    run_write_footprint(page);
}

int report_write_html(const struct report *report, FILE *out)
{
    struct run_page page = {.out = out, .report = report};
    write_heading(report, out);
    if (lanes_build(report, LANES_OF_HOSTS, &page.hosts) == 0 &&
        lanes_build(report, LANES_OF_GPUS, &page.gpus) == 0 &&
        lanes_build(report, LANES_OF_ROUNDS, &page.rounds) == 0)
        write_sections(&page);
    else
        html_paragraph(out, "The report is left out, for want of memory.");
    html_note(out, "Made by jobwatt %s.", JOBWATT_VERSION);
    html_page_end(out);
    lanes_clear(&page.hosts);
    lanes_clear(&page.gpus);
    lanes_clear(&page.rounds);
    return 0;
}
