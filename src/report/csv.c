/* The CSV report: one table, with rows for the whole run, rounds, hosts, GPUs, NICs and regions. */
#include <errno.h>
#include <string.h>

#include "analysis/net/nics.h"
#include "analysis/regions/regions.h"
#include "base/csv_cell.h"
#include "report/columns.h"
#include "report/profiling/run.h"

struct row {
    const char *scope;
    const struct host_result *host; /* NULL for all of them */
    const struct usage *usage;      /* NULL for a GPU or a NIC */
    const struct gpu_result *gpu;
    const struct report_round *round;
    const struct region_result *region;
    const struct nic_result *nic;
    const struct prof_line *profile; /* of which the row has one figure */
    enum prof_figure_id figure;
};

static void put_number(FILE *out, double value, bool whole)
{
    char text[UNITS_TEXT];
    fprintf(out, ",%s", isfinite(value) ? number_for_programs(text, value, whole) : "");
}

static void put_basis(FILE *out, struct energy energy)
{
    csv_cell_append(out, energy.basis ? basis_names[energy.basis] : "");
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
        csv_cell_append(out, key);
        return;
    }
    /* A region's hosts need not be in it for equally long. */
    if (row->region && strcmp(key, "power_w") == 0) {
        put_number(out, row->region->power_w, false);
        return;
    }
    const struct column *column = find_column(row->gpu ? gpu_columns : usage_columns, key);
    const void *figures = row->gpu ? (const void *)row->gpu : row->usage;
    put_number(out, column && figures ? column_value(column, figures) : NAN,
               column && column->whole);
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

static double bytes_of(const struct report *report, const struct row *row, enum direction direction)
{
    enum metric metric = METRIC_TX_BYTES + direction;
    if (row->nic)
        return nic_amount(row->nic, metric);
    if (row->region)
        return row->region->traffic[TRAFFIC_TX_BYTES + direction];
    const struct host_result *hosts = row->host    ? row->host
                                      : row->round ? row->round->hosts
                                                   : report->hosts;
    size_t count = row->gpu || row->profile ? 0
                   : row->host              ? 1
                   : row->round             ? row->round->host_count
                                            : report->host_count;
    double bytes = NAN;
    for (const struct host_result *host = hosts; host < hosts + count; host++) {
        for (size_t i = 0; host->network && i < host->network->count; i++)
            figure_add(&bytes, nic_amount(&host->network->nics[i], metric));
    }
    return bytes;
}

static void put_row(FILE *out, const struct report *report, const struct row *row)
{
    fputs(row->scope, out);
    csv_cell_append(out, report->app);
    csv_cell_append(out, report->run_id);
    put_number(out, row->round ? (double)row->round->number : NAN, true);
    csv_cell_append(out, row->host ? row->host->info.name : "All");
    const struct prof_line *gpu =
        row->profile && row->profile->subject == PROF_OF_GPU ? row->profile : NULL;
    csv_cell_append(out, row->gpu ? row->gpu->device.name : gpu ? gpu->name : "");
    csv_cell_append(out, row->gpu ? row->gpu->device.id : gpu ? gpu->label : "");
    bool complete = row->round ? row->round->complete : report->complete;
    csv_cell_append(out, (row->host ? row->host->complete : complete) ? "true" : "false");
    put_figures(out, row);

    const struct usage *usage = row->usage ? row->usage : &usage_unknown;
    put_basis(out, row->gpu ? row->gpu->energy : usage->total);
    for (int i = 0; i < COMPONENT_COUNT; i++)
        put_basis(out, usage->components[i]);
    struct footprint footprint = footprint_of(usage, &report->factors);
    put_number(out, footprint.facility_j, false);
    put_number(out, footprint.co2e_g, false);
    put_number(out, footprint.cost, false);
    csv_cell_append(out, row->usage && !row->region ? report->factors.currency : "");
    csv_cell_append(out, row->region ? row->region->name : "");
    put_number(out, row->region ? (double)row->region->calls : NAN, true);
    csv_cell_append(out, !row->region ? "" : row->region->interpolated ? "true" : "false");
    csv_cell_append(out, row->nic ? row->nic->name : "");
    put_number(out, bytes_of(report, row, SENT), true);
    put_number(out, bytes_of(report, row, RECEIVED), true);
    if (row->profile) {
        csv_cell_append(out, gpu ? "" : row->profile->name);
        csv_cell_append(out, prof_figures[row->figure].key);
        put_number(out, row->profile->values[row->figure],
                   prof_line_is_whole(row->profile, row->figure));
    } else if (report->is_profiled) {
        fputs(",,,", out);
    }
    fputc('\n', out);
}

static void put_profile(FILE *out, const struct report *report, struct row row)
{
    static const char *const scopes[PROF_SUBJECTS] = {"profile_cpu", "profile_io", "profile_mount",
                                                      "profile_gpu"};
    row.scope = scopes[row.profile->subject];
    for (row.figure = 0; row.figure < PROF_FIGURES; row.figure++) {
        if (!isnan(row.profile->values[row.figure]))
            put_row(out, report, &row);
    }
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
        for (size_t i = 0; host->network && i < host->network->count; i++)
            put_row(out, report,
                    &(struct row){"nic", host, .round = round, .nic = &host->network->nics[i]});
        for (size_t i = 0; i < host->profiling.row_count; i++) {
            struct prof_line line;
            prof_line_of_row(&line, &host->profiling.rows[i]);
            put_profile(out, report, (struct row){.host = host, .round = round, .profile = &line});
        }
    }
}

static void put_regions(FILE *out, const struct report *report, const struct region_result *regions,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct usage usage = usage_unknown;
        usage.runtime_s = regions[i].runtime_s;
        usage.total = regions[i].energy;
        usage.cpu_util_pct = regions[i].cpu_util_pct;
        usage.gpu_mem_peak_bytes = regions[i].gpu_mem_peak_bytes;
        put_row(out, report, &(struct row){"region", .usage = &usage, .region = &regions[i]});
    }
}

int report_write_csv(const struct report *report, FILE *out)
{
    struct region_result *regions;
    size_t count;
    int rc = regions_of_hosts(report->hosts, report->host_count, &regions, &count);
    if (rc < 0)
        return rc;
    struct prof_summary summary;
    if (!profiling_summarise(report, &summary)) {
        regions_free(regions, count);
        return -ENOMEM;
    }
    fputs("scope,app,run_id,round,host,gpu,uuid,complete", out);
    put_figures(out, NULL);
    fputs(",basis,cpu_basis,dram_basis,gpu_basis,other_basis,facility_energy_j,co2e_g,cost,"
          "currency,region,calls,interpolated,nic,tx_bytes,rx_bytes",
          out);
    fputs(report->is_profiled ? ",mount,figure,value\n" : "\n", out);
    put_row(out, report, &(struct row){"run", NULL, &report->usage});
    for (size_t i = 0; i < report->round_count; i++)
        put_round(out, report, &report->rounds[i]);
    put_regions(out, report, regions, count);
    regions_free(regions, count);
    for (size_t i = 0; i < summary.line_count; i++)
        put_profile(out, report, (struct row){.profile = &summary.lines[i]});
    prof_summary_clear(&summary);
    return 0;
}
