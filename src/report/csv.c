/* The CSV report: one table, with a row for the whole run, each host, and each GPU. */
#include <string.h>

#include "report/columns.h"
#include "report/report.h"

struct row {
    const char *scope;
    const struct host_result *host; /* NULL for the whole run */
    const struct usage *usage;      /* NULL for a GPU */
    const struct gpu_result *gpu;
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
    put_number(out, row->host ? (double)row->host->round : NAN, true);
    put_text(out, row->host ? row->host->info.name : "All");
    put_text(out, row->gpu ? row->gpu->device.name : "");
    put_text(out, row->gpu ? row->gpu->device.id : "");
    put_text(out, (row->host ? row->host->complete : report->complete) ? "true" : "false");
    put_figures(out, row);

    const struct usage *usage = row->usage ? row->usage : &usage_unknown;
    put_basis(out, row->gpu ? row->gpu->energy : usage->total);
    for (int i = 0; i < COMPONENT_COUNT; i++)
        put_basis(out, usage->components[i]);
    struct footprint footprint = footprint_of(usage, &report->factors);
    put_number(out, footprint.facility_j, false);
    put_number(out, footprint.co2e_g, false);
    put_number(out, footprint.cost, false);
    put_text(out, row->usage ? report->factors.currency : "");
    fputc('\n', out);
}

void report_write_csv(const struct report *report, FILE *out)
{
    fputs("scope,app,run_id,round,host,gpu,uuid,complete", out);
    put_figures(out, NULL);
    fputs(",basis,cpu_basis,dram_basis,gpu_basis,other_basis,facility_energy_j,co2e_g,cost,"
          "currency\n",
          out);
    put_row(out, report, &(struct row){"run", NULL, &report->usage, NULL});
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        put_row(out, report, &(struct row){"host", host, &host->usage, NULL});
        for (size_t i = 0; i < host->gpu_count; i++) {
            const struct gpu_result *gpu = &host->gpus[i];
            put_row(out, report,
                    &(struct row){device_kind_names[gpu->device.kind], host, NULL, gpu});
        }
    }
}
