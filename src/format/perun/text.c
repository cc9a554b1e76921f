/* The text report. Scripts parse it, so its wording and layout are perun's. */
#include <string.h>

#include "base/array.h"
#include "format/perun/formats.h"
#include "format/perun/markdown.h"

static const char *const host_headings[] = {"Round #", "Host",       "RUNTIME",  "ENERGY",
                                            "POWER",   "CPU_POWER",  "CPU_UTIL", "GPU_POWER",
                                            "GPU_MEM", "DRAM_POWER", "DRAM_MEM"};
static const char *const region_headings[] = {"Round #",     "Function",        "Avg Calls / Rank",
                                              "Avg Runtime", "Avg CPU Util",    "Avg RAM Mem Util",
                                              "Avg Power",   "Avg GPU Mem Util"};
static const char *const region_metrics[] = {"RUNTIME", "CPU_UTIL", "DRAM_MEM", "POWER", "GPU_MEM"};

static void add_figure(struct markdown *table, const struct perun_item *metric)
{
    const char *unit = perun_text(metric, "unit", "");
    double mean = perun_number(metric, "mean"), magnitude = perun_number(metric, "mag");
    double value = (isnan(mean) ? perun_number(metric, "value") : mean) * magnitude;
    const char *prefix = unit[0] && strchr("WJB", unit[0]) ? perun_prefix_for(value) : "";
    double factor = perun_prefix_factor(prefix);
    char cell[128] = "";
    if (!isnan(mean))
        snprintf(cell, sizeof cell, "%.2f \u00b1 %.2f %s%s", value / factor,
                 perun_number(metric, "std") * magnitude / factor, prefix, unit);
    else if (!isnan(value))
        snprintf(cell, sizeof cell, "%.3f %s%s", value / factor, prefix, unit);
    markdown_add(table, cell);
}

static void add_host(struct markdown *table, const char *round, const char *name,
                     const struct perun_item *node)
{
    markdown_add(table, round);
    markdown_add(table, name);
    for (size_t i = 2; i < ARRAY_LENGTH(host_headings); i++)
        add_figure(table, perun_group(perun_group(node, "metrics"), host_headings[i]));
}

static void add_region(struct markdown *table, const char *round, const struct perun_item *region)
{
    markdown_add(table, round);
    markdown_add(table, perun_text(region, "id", region->name));
    char calls[PERUN_NUMBER_BYTES];
    snprintf(calls, sizeof calls, "%.9g", perun_number(perun_group(region, "N_RUNS"), "mean"));
    markdown_add(table, calls);
    for (size_t i = 0; i < ARRAY_LENGTH(region_metrics); i++)
        add_figure(table, perun_group(perun_region_metrics(region), region_metrics[i]));
}

static void write_tables(const struct perun_item *run, FILE *out)
{
    struct markdown hosts = {host_headings, ARRAY_LENGTH(host_headings), {1, 0}};
    struct markdown regions = {region_headings, ARRAY_LENGTH(region_headings), {1, 0}};
    PERUN_EACH_NODE (round, run) {
        add_host(&hosts, round->name, "All", round);
        PERUN_EACH_NODE (host, round)
            add_host(&hosts, round->name, host->name, host);
        PERUN_EACH (region, perun_group(round, "regions"), PERUN_GROUP)
            add_region(&regions, round->name, region);
    }
    markdown_print(&hosts, out);
    if (regions.cells.count) {
        fputs("\nMonitored Functions\n\n", out);
        markdown_print(&regions, out);
    }
}

static double total(const struct perun_item *app, const char *name)
{
    return perun_number(perun_group(perun_group(app, "metrics"), name), "sum");
}

static void write_summary(const struct perun_item *app, const struct perun_item *run, FILE *out)
{
    size_t runs = 0;
    PERUN_EACH_NODE (each, app)
        runs++;
    double kwh = total(app, "ENERGY") / 3.6e6;
    fprintf(out, "\n%sThe application has been run %zu times.",
            isnan(kwh) ? "" : "Application Summary\n\n", runs);
    if (isnan(kwh))
        return;
    fprintf(out, " In total, it has used %.3f kWh", kwh);
    if (!isnan(total(app, "CO2")) && !isnan(total(app, "MONEY")))
        fprintf(out,
                ", released a total of %.3f kgCO2e into the atmosphere, and you paid %.2f %s in "
                "electricity for it",
                total(app, "CO2") / 1000, total(app, "MONEY"),
                perun_text(run, "post-processing.price_unit", ""));
    fputc('.', out);
}

void perun_text_write(const struct perun_item *app, const struct perun_item *run, FILE *out)
{
    fprintf(out, "PERUN REPORT\n\nApp name: %s\nFirst run: %s\nLast run: %s\n\n\nRUN ID: %s\n\n",
            app->name, perun_text(app, "creation_dt", ""), perun_text(app, "last_execution_dt", ""),
            run->name);
    write_tables(run, out);
    const char *notes = perun_text(run, "jobwatt_warnings", "");
    if (notes[0])
        fprintf(out, "\nNotes\n\n%s\n", notes);
    write_summary(app, run, out);
}
