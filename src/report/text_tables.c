/* The text report's tables: hosts, rounds and GPUs. People count rounds from 1. */
#include <string.h>

#include "report/rounds.h"
#include "report/text.h"
#include "report/text_rows.h"

#define MOST_HOST_ROWS 12
#define MOST_GPU_ROWS 16

static size_t row_limit(const struct report *report, size_t most)
{
    return report->all_hosts ? SIZE_MAX : most;
}

static bool has_several_hosts(const struct report *report)
{
    for (size_t i = 1; i < report->host_count; i++) {
        if (strcmp(report->hosts[i].info.name, report->hosts[0].info.name) != 0)
            return true;
    }
    return report->host_count > report->round_count;
}

static const char *round_prefix(char text[UNITS_TEXT], const struct report *report,
                                const struct host_result *host)
{
    snprintf(text, UNITS_TEXT, "%u ", host->round + 1);
    return report_has_rounds(report) ? text : "";
}

static void print_host_rows(const struct report *report, enum markup markup, FILE *out)
{
    bool rounds = report_has_rounds(report);
    struct rows rows = {usage_columns, markup};
    char round[UNITS_TEXT];
    for (size_t i = 0; i < report->host_count; i++) {
        const struct host_result *host = &report->hosts[i];
        rows_add(&rows, &host->usage, "%s%s", round_prefix(round, report, host), host->info.name);
    }
    bool needs_no_sum = rounds || (markup == MARKUP_HTML && rows.count == 1);
    rows_print(&rows, (const char *[]){rounds ? "Round," : "", rounds ? "host" : "Host"},
               needs_no_sum ? NULL : &report->usage, row_limit(report, MOST_HOST_ROWS),
               rounds ? "rounds on hosts" : "hosts", out);
}

static void print_round_rows(const struct report *report, const char *host, enum markup markup,
                             FILE *out)
{
    struct rows rows = {usage_columns, markup};
    for (size_t i = 0; i < report->round_count; i++)
        rows_add(&rows, &report->rounds[i].usage, "%u", report->rounds[i].number + 1);
    bool one_line = markup == MARKUP_HTML && *host;
    rows_print(&rows, (const char *[]){one_line ? "Round on" : host, one_line ? host : "Round"},
               &report->usage, row_limit(report, MOST_HOST_ROWS), "rounds", out);
}

static void add_spread(struct table *table, const char *label, const struct spread *spread,
                       const char *(*format)(char *, double), bool modelled)
{
    double values[] = {spread->mean, spread_deviation(spread), spread->least, spread->most};
    char text[UNITS_TEXT];
    if (!spread->count)
        return;
    table_add(table, "%s", label);
    for (int i = 0; i < 4; i++)
        table_add(table, "%s%s", modelled && !isnan(values[i]) ? "~" : "", format(text, values[i]));
}

static void print_means(const struct report *report, enum markup markup, FILE *out)
{
    static const char *const headings[] = {"Mean", "Deviation", "Least", "Most"};
    struct round_means means = round_means_of(report);
    struct table table = {.columns = 5, .left_columns = 1};
    if (report->round_count < 2 || !means.runtime_s.count)
        return;
    table_add(&table, "Over %llu round%s", (unsigned long long)means.runtime_s.count,
              means.runtime_s.count == 1 ? "" : "s");
    for (int i = 0; i < 4; i++)
        table_add(&table, "%s", headings[i]);
    add_spread(&table, "Runtime", &means.runtime_s, units_duration, false);
    add_spread(&table, "Energy", &means.energy_j, units_energy, means.modelled);
    add_spread(&table, "Power", &means.power_w, units_power, means.modelled);
    markup_break(markup, out);
    markup_table(markup, &table, 1, out);

    struct number_list left_out = {0};
    char text[256];
    for (size_t i = 0; i < report->round_count; i++) {
        if (!report->rounds[i].counted)
            number_list_add(&left_out, report->rounds[i].number + 1);
    }
    if (left_out.count)
        markup_note(markup, out, "Left out of these as failed%s: round%s %s.",
                    report->windowed ? ", incomplete or outside the times" : " or incomplete",
                    left_out.count == 1 ? "" : "s", number_list_fold(text, sizeof text, &left_out));
    number_list_clear(&left_out);
}

void text_print_hosts(const struct report *report, enum markup markup, FILE *out)
{
    /* Otherwise the rounds' table names the one host. */
    if (has_several_hosts(report) || !report_has_rounds(report))
        print_host_rows(report, markup, out);
}

void text_print_rounds(const struct report *report, enum markup markup, FILE *out)
{
    bool several = has_several_hosts(report);
    if (!report_has_rounds(report))
        return;
    if (several)
        markup_break(markup, out);
    print_round_rows(report, several ? "" : report->hosts[0].info.name, markup, out);
    print_means(report, markup, out);
}

static void add_gpu(struct rows *rows, const char *round, const char *host,
                    const struct gpu_result *gpu)
{
    const struct device *device = &gpu->device;
    char share[32] = "";
    if (device->kind == DEVICE_GPU && device->share_num != device->share_den)
        snprintf(share, sizeof share, " (%u/%u)", device->share_num, device->share_den);
    if (device->kind != DEVICE_GPU)
        rows_add(rows, gpu, "  %s", device->name);
    else if (host)
        rows_add(rows, gpu, "%s%s %s%s", round, host, device->name, share);
    else /* The start of a UUID is enough to find the card again. */
        rows_add(rows, gpu, "%s%s%s%.12s%s", round, device->name, device->id[0] ? " " : "",
                 device->id, share);
}

/* Returns the number of cards. */
static size_t list_models(const struct report *report, struct text_list *models)
{
    size_t cards = 0;
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        for (size_t i = 0; i < host->gpu_count; i++) {
            const struct device *device = &host->gpus[i].device;
            char size[UNITS_TEXT];
            cards += device->kind == DEVICE_GPU;
            if (device->kind == DEVICE_GPU && device->model[0])
                text_list_addf(models, "%s%s%s", device->model, device->mem_total_bytes ? ", " : "",
                               device->mem_total_bytes
                                   ? units_bytes(size, (double)device->mem_total_bytes)
                                   : "");
        }
    }
    return cards;
}

/* The table is full, so what a running job holds now gets a table of its own. */
static void print_memory_now(const struct report *report, bool several, enum markup markup,
                             FILE *out)
{
    static const struct column columns[] = {
        {"mem_last_bytes",
         {"Memory at the", "last reading"},
         units_bytes,
         .offset = offsetof(struct gpu_result, mem_last_bytes),
         .finds_outliers = true},
        {0},
    };
    struct rows rows = {columns, markup};
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        for (size_t i = 0; i < host->gpu_count; i++) {
            if (host->gpus[i].device.kind == DEVICE_GPU && !isnan(host->gpus[i].mem_last_bytes))
                add_gpu(&rows, "", several ? host->info.name : NULL, &host->gpus[i]);
        }
    }
    if (!rows.count)
        return;
    markup_break(markup, out);
    rows_print(&rows, (const char *[]){"", "GPU"}, NULL, row_limit(report, MOST_GPU_ROWS), "GPUs",
               out);
}

void text_print_gpus(const struct report *report, enum markup markup, FILE *out)
{
    struct text_list models = {0};
    size_t cards = list_models(report, &models);
    if (!cards)
        return;
    bool summary = cards > row_limit(report, MOST_GPU_ROWS);
    bool several = has_several_hosts(report), rounds = report_has_rounds(report);
    struct rows rows = {gpu_columns, markup};
    char round[UNITS_TEXT];
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        for (size_t i = 0; i < host->gpu_count; i++) {
            if (!summary || host->gpus[i].device.kind == DEVICE_GPU)
                add_gpu(&rows, round_prefix(round, report, host), several ? host->info.name : NULL,
                        &host->gpus[i]);
        }
    }
    markup_break(markup, out);
    rows_print(&rows, (const char *[]){rounds ? "Round," : "", "GPU"}, NULL, summary ? 0 : SIZE_MAX,
               rounds ? "rounds on GPUs" : "GPUs", out);
    for (size_t i = 0; i < models.count; i++)
        markup_note(markup, out, "GPU model: %s", models.items[i]);
    text_list_clear(&models);
    print_memory_now(report, several, markup, out);
}
