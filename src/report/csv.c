/* The CSV report: one table, with rows for the whole run, rounds, hosts, GPUs and regions. */
#include <string.h>

#include "analysis/regions.h"
#include "report/columns.h"
#include "report/report.h"

struct row {
    const char *scope;
    const struct host_result *host; /* NULL for all of them */
    const struct usage *usage;      /* NULL for a GPU */
    const struct gpu_result *gpu;
    const struct report_round *round;
    const struct region_result *region;
};

/* A spreadsheet would run a cell that begins like a formula; an apostrophe keeps it text. */
static void put_text(FILE *out, const char *text)
{
    bool formula = text[0] && strchr("=+-@", text[strspn(text, " ")]);
    bool quoted = formula || strpbrk(text, "\",;");
    fputs(formula ? ",\"'" : quoted ? ",\"" : ",", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    if (quoted)
        fputc('"', out);
}

static void put_number(FILE *out, double value, bool whole)
{
    char text[UNITS_TEXT];
    fprintf(out, ",%s", isfinite(value) ? number_for_programs(text, value, whole) : "");
}

static void put_basis(FILE *out, struct energy energy)
{
    put_text(out, energy.basis ? basis_names[energy.basis] : "");
}

static const struct column *find_column(const struct column *columns, const char *key)
{
    while (columns->key && strcmp(columns->key, key) != 0)
        columns++;
    return columns->key ? columns : NULL;
}

/* With no row, the key itself. */
static void put_figure(FILE *out, const struct row *row, const char *key)
{
    if (!row) {
        put_text(out, key);
        return;
    }
    /* A region's hosts need not be in it for equally long. */
    if (row->region && strcmp(key, "power_w") == 0) {
        put_number(out, row->region->power_w, false);
        return;
    }
    const struct column *column = find_column(row->gpu ? gpu_columns : usage_columns, key);
    const void *figures = row->gpu ? (const void *)row->gpu : row->usage;
    put_number(out, column ? column_value(column, figures) : NAN, column && column->whole);
}

static void put_figures(FILE *out, const struct row *row)
{
    for (const struct column *column = usage_columns; column->key; column++)
        put_figure(out, row, column->key);
    for (const struct column *column = gpu_columns; column->key; column++) {
        if (!find_column(usage_columns, column->key))
            put_figure(out, row, column->key);
    }
}

static void put_row(FILE *out, const struct report *report, const struct row *row)
{
    fputs(row->scope, out);
    put_text(out, report->app);
    put_text(out, report->run_id);
    put_number(out, row->round ? (double)row->round->number : NAN, true);
    put_text(out, row->host ? row->host->info.name : "All");
    put_text(out, row->gpu ? row->gpu->device.name : "");
    put_text(out, row->gpu ? row->gpu->device.id : "");
    bool complete = row->round ? row->round->complete : report->complete;
    put_text(out, (row->host ? row->host->complete : complete) ? "true" : "false");
    put_figures(out, row);

    const struct usage *usage = row->usage ? row->usage : &usage_unknown;
    put_basis(out, row->gpu ? row->gpu->energy : usage->total);
    for (int i = 0; i < COMPONENT_COUNT; i++)
        put_basis(out, usage->components[i]);
    struct footprint footprint = footprint_of(usage, &report->factors);
    put_number(out, footprint.facility_j, false);
    put_number(out, footprint.co2e_g, false);
    put_number(out, footprint.cost, false);
    put_text(out, row->usage && !row->region ? report->factors.currency : "");
    put_text(out, row->region ? row->region->name : "");
    put_number(out, row->region ? (double)row->region->calls : NAN, true);
    put_text(out, !row->region ? "" : row->region->interpolated ? "true" : "false");
    fputc('\n', out);
}

static void put_round(FILE *out, const struct report *report, const struct report_round *round)
{
    if (report_has_rounds(report))
        put_row(out, report, &(struct row){"round", NULL, &round->usage, NULL, round});
    for (const struct host_result *host = round->hosts; host < round->hosts + round->host_count;
         host++) {
        put_row(out, report, &(struct row){"host", host, &host->usage, NULL, round});
        for (size_t i = 0; i < host->gpu_count; i++) {
            const struct gpu_result *gpu = &host->gpus[i];
            put_row(out, report,
                    &(struct row){device_kind_names[gpu->device.kind], host, NULL, gpu, round});
        }
    }
}

static void put_regions(FILE *out, const struct report *report)
{
    struct region_result *regions;
    size_t count;
    if (regions_of_hosts(report->hosts, report->host_count, &regions, &count) < 0)
        return;
    for (size_t i = 0; i < count; i++) {
        struct usage usage = usage_unknown;
        usage.runtime_s = regions[i].runtime_s;
        usage.total = regions[i].energy;
        usage.cpu_util_pct = regions[i].cpu_util_pct;
        usage.gpu_mem_peak_bytes = regions[i].gpu_mem_peak_bytes;
        put_row(out, report, &(struct row){"region", .usage = &usage, .region = &regions[i]});
    }
    regions_free(regions, count);
}

void report_write_csv(const struct report *report, FILE *out)
{
    fputs("scope,app,run_id,round,host,gpu,uuid,complete", out);
    put_figures(out, NULL);
    fputs(",basis,cpu_basis,dram_basis,gpu_basis,other_basis,facility_energy_j,co2e_g,cost,"
          "currency,region,calls,interpolated\n",
          out);
    put_row(out, report, &(struct row){"run", NULL, &report->usage});
    for (size_t i = 0; i < report->round_count; i++)
        put_round(out, report, &report->rounds[i]);
    put_regions(out, report);
}
