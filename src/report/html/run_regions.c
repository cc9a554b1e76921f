/* When each region was open, under the power that was drawn meanwhile. */
#include <stdlib.h>
#include <string.h>

#include "report/html/run.h"
#include "report/regions.h"
#include "report/text.h"

#define MOST_STRIPS 16

static bool has_region(const struct host_result *host, const char *name)
{
    for (size_t i = 0; i < host->region_count; i++) {
        if (strcmp(host->regions[i].name, name) == 0)
            return true;
    }
    return false;
}

/* A host that never entered the region counts as 0; one that kept no course of it, not at all. */
static void add_leg(struct fold *fold, const struct leg *leg, double step_s, const char *name)
{
    const struct host_result *host = leg->host;
    for (size_t i = 0; i < host->profile->region_count; i++) {
        const struct region_profile *region = &host->profile->regions[i];
        if (strcmp(host->regions[region->region].name, name) == 0) {
            fold_add(fold, &region->inside, leg, step_s);
            return;
        }
    }
    float never = 0;
    if (!has_region(host, name))
        fold_add(fold, &(struct course){&never, 1, step_s}, leg, step_s);
}

static void draw_strip(const struct run_page *page, const struct region_result *region, bool last)
{
    struct fold inside;
    fold_start(&inside, &page->grid, FOLD_MEAN);
    for (size_t i = 0; i < page->hosts.leg_count; i++)
        add_leg(&inside, &page->hosts.legs[i], page->hosts.step_s, region->name);
    char runtime[UNITS_TEXT], energy[UNITS_TEXT], label[UNITS_TEXT + 1] = "", tip[160];
    units_energy(energy, energy_joules(region->energy));
    if (region->energy.basis)
        snprintf(label, sizeof label, "%s%s", text_mark(region->energy), energy);
    snprintf(tip, sizeof tip, "%llu call%s, %s", (unsigned long long)region->calls,
             region->calls == 1 ? "" : "s",
             html_quantity(runtime, region->runtime_s, HTML_SECONDS));
    struct chart chart = run_chart(page, region->name, HTML_COUNT);
    chart.series = &(struct chart_series){label, inside.values, .colour = COLOUR_TEAL};
    chart.series_count = 1;
    chart.bare = !last;
    html_strip(page->out, &chart, tip);
}

static void draw_power(const struct run_page *page)
{
    struct fold power;
    if (!lanes_fold(&page->hosts, ALL_LANES, COURSE_POWER, &page->grid, FOLD_SUM, &power))
        return;
    struct chart chart = run_chart(page, "Power", HTML_WATTS);
    chart.series =
        &(struct chart_series){"Total", power.values, .colour = COLOUR_GREY,
                               .modelled = page->report->usage.total.basis == BASIS_MODELLED};
    chart.series_count = 1;
    chart.height_px = 72;
    chart.bare = true;
    html_chart(page->out, &chart);
}

static bool is_among_longest(const struct region_result *regions, size_t count, size_t which)
{
    size_t longer = 0;
    for (size_t i = 0; i < count && longer < MOST_STRIPS; i++)
        longer += regions[i].runtime_s > regions[which].runtime_s ||
                  (regions[i].runtime_s == regions[which].runtime_s && i < which);
    return longer < MOST_STRIPS;
}

static void draw_timeline(const struct run_page *page, const struct region_result *regions,
                          size_t count)
{
    size_t left = count < MOST_STRIPS ? count : MOST_STRIPS;
    char which[96] = "each region was", step[UNITS_TEXT];
    if (left < count)
        snprintf(which, sizeof which, "the %zu longest of %zu regions were", left, count);
    html_figure_begin(page->out);
    draw_power(page);
    for (size_t i = 0; i < count && left; i++) {
        if (is_among_longest(regions, count, i))
            draw_strip(page, &regions[i], --left == 0);
    }
    html_figure_end(page->out,
                    "When %s open%s. A bar's height is the part of a step of %s that was spent in "
                    "the region%s; the briefest call still shows.",
                    which, page->report->usage.total.basis ? ", and the energy used meanwhile" : "",
                    html_quantity(step, page->grid.step_s, HTML_SECONDS),
                    page->hosts.count > 1 ? ", on average over the hosts" : "");
}

void run_write_regions(const struct run_page *page)
{
    const struct report *report = page->report;
    struct region_result *regions;
    size_t count;
    int rc = regions_of_hosts(report->hosts, report->host_count, &regions, &count);
    if (rc == 0 && !count)
        return;
    html_section_begin(page->out, "Regions");
    if (count && page->hosts.count)
        draw_timeline(page, regions, count);
    regions_print(report, MARKUP_HTML, page->out);
    html_section_end(page->out);
    regions_free(regions, count);
}
