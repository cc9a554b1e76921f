#include "report/profiling/print.h"

#include "base/array.h"
#include "base/units.h"

#define NONE PROF_FIGURES

struct pair {
    const char *title;
    unsigned total, rate;
    const char *after_rate;
};

static const struct pair cpu_pairs[] = {
    {"CPU time", PROF_TOTAL_TASK_NS, NONE},
    {"Instructions", PROF_TOTAL_INSTRUCTIONS, PROF_RATE_IPC, " per cycle"},
    {"Cycles", PROF_TOTAL_CYCLES, PROF_RATE_FREQUENCY},
    {"Reference cycles", NONE, PROF_RATE_REF_FREQUENCY},
    {"Cache misses", PROF_TOTAL_CACHE_MISSES, PROF_RATE_CACHE_MISS},
    {"L1D read misses", NONE, PROF_RATE_L1D_MISS},
    {"Last-level read misses", NONE, PROF_RATE_LLC_READ_MISS},
    {"Last-level write misses", NONE, PROF_RATE_LLC_WRITE_MISS},
    {"Branch misses", PROF_TOTAL_BRANCH_MISSES, PROF_RATE_BRANCH_MISS},
    {"Page faults", PROF_TOTAL_PAGE_FAULTS, PROF_RATE_FAULT_RATE},
    {"Major page faults", PROF_TOTAL_MAJOR_FAULTS, NONE},
    {"Context switches", PROF_TOTAL_SWITCHES, PROF_RATE_SWITCH_RATE},
    {"CPU migrations", PROF_TOTAL_MIGRATIONS, PROF_RATE_MIGRATION_RATE},
    {0},
};

static const struct pair io_pairs[] = {
    {"Read", PROF_TOTAL_READ_BYTES, PROF_RATE_READ_SPEED},
    {"Written", PROF_TOTAL_WRITE_BYTES, PROF_RATE_WRITE_SPEED},
    {"Read calls", PROF_TOTAL_READS, PROF_RATE_READ_RATE},
    {"Write calls", PROF_TOTAL_WRITES, PROF_RATE_WRITE_RATE},
    {0},
};

struct sheet {
    enum markup markup;
    FILE *out;
};

static const char *show_count(char text[UNITS_TEXT], double count)
{
    static const char prefixes[] = "MGTPE";
    if (count < 1e7) {
        snprintf(text, UNITS_TEXT, count < 100 && count != (double)(int)count ? "%.2g" : "%.0f",
                 count);
        return text;
    }
    size_t prefix = 0;
    for (count /= 1e6; count >= 999.5 && prefixes[prefix + 1]; prefix++)
        count /= 1000;
    snprintf(text, UNITS_TEXT, "%.3g %c", count, prefixes[prefix]);
    return text;
}

static void add_cell(struct table *table, const struct prof_line *line, unsigned figure,
                     const char *after)
{
    char text[UNITS_TEXT];
    double value = figure == NONE ? NAN : line->values[figure];
    if (isnan(value)) {
        table_add(table, "-");
        return;
    }
    enum prof_unit unit = prof_figures[figure].unit;
    if (unit == PROF_RATIO || unit == PROF_GHZ)
        snprintf(text, sizeof text, "%.2f%s", value, unit == PROF_GHZ ? " GHz" : "");
    else if (unit == PROF_PERCENT)
        snprintf(text, sizeof text, "%.1f%%", value);
    else if (unit == PROF_SECONDS)
        units_duration(text, value);
    else
        (unit == PROF_BYTES || unit == PROF_BYTES_PER_S ? units_bytes : show_count)(text, value);
    table_add(table, "%s%s%s", text, unit == PROF_BYTES_PER_S || unit == PROF_PER_S ? "/s" : "",
              after ? after : "");
}

static void put_table(struct sheet sheet, struct table *table)
{
    markup_break(sheet.markup, sheet.out);
    markup_table(sheet.markup, table, 1, sheet.out);
}

static void print_pairs(struct sheet sheet, const char *title, const struct pair *pairs,
                        const struct prof_line *line)
{
    struct table table = table_start((const char *[]){title, "Total", "Rate", NULL});
    for (const struct pair *pair = pairs; pair->title; pair++) {
        if (isnan(line->values[pair->total == NONE ? pair->rate : pair->total]))
            continue;
        table_add(&table, "%s", pair->title);
        add_cell(&table, line, pair->total, NULL);
        add_cell(&table, line, pair->rate, pair->after_rate);
    }
    put_table(sheet, &table);
}

/* A row for each line, and a column for each of the figures from first to last that any has. */
static void print_rows(struct sheet sheet, const char *title, const struct prof_line *const *lines,
                       size_t count, unsigned first, unsigned last)
{
    static const char *const totals[] = {"Read",   "Written",  "Reads",
                                         "Writes", "Metadata", "Errors"};
    unsigned columns[TABLE_MAX_COLUMNS];
    struct table table = {1, 1};
    for (unsigned figure = first; figure <= last; figure++) {
        size_t i = 0;
        while (i < count && isnan(lines[i]->values[figure]))
            i++;
        if (i < count)
            columns[table.columns++] = figure;
    }
    if (table.columns == 1)
        return;
    table_add(&table, "%s", title);
    for (size_t k = 1; k < table.columns; k++)
        table_add(&table, "%s",
                  columns[k] < PROF_RATES ? prof_figures[columns[k]].name
                                          : totals[columns[k] - PROF_TOTAL_READ_BYTES]);
    for (size_t i = 0; i < count; i++) {
        table_add(&table, "%s", lines[i]->name[0] ? lines[i]->name : "Mean of all");
        for (size_t k = 1; k < table.columns; k++)
            add_cell(&table, lines[i], columns[k], NULL);
    }
    put_table(sheet, &table);
}

static void print_remarks(struct sheet sheet, const struct prof_summary *summary,
                          enum profiler profiler)
{
    char text[PROFILING_SENTENCE_BYTES];
    if (summary->statuses[profiler].state != PROFILER_ON)
        return;
    if (summary->hosts_on[profiler] < summary->host_count)
        markup_note(sheet.markup, sheet.out, "This is of only %zu of the %zu hosts.",
                    summary->hosts_on[profiler], summary->host_count);
    if (profiling_sentence(text, profiler, &summary->statuses[profiler]))
        markup_note(sheet.markup, sheet.out, "%s", text);
}

static void print_gpus(struct sheet sheet, const struct prof_line *all,
                       const struct prof_line *gpus, size_t gpu_count)
{
    const struct prof_line *lines[PROFILING_MOST_GPUS + 1];
    size_t count = 0;
    for (; gpu_count <= PROFILING_MOST_GPUS && count < gpu_count; count++)
        lines[count] = &gpus[count];
    if (count != 1)
        lines[count++] = all;
    print_rows(sheet, "GPU profile", lines, count, PROF_RATE_ENGINE, PROF_RATE_FP16);
    print_rows(sheet, "GPU traffic", lines, count, PROF_RATE_PCIE_TX_SPEED,
               PROF_RATE_LINK_RX_SPEED);
}

static void print_mounts(struct sheet sheet, const struct prof_summary *summary)
{
    const struct prof_line *lines[PROFILING_MAX_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < summary->line_count && count < ARRAY_LENGTH(lines); i++) {
        if (summary->lines[i].subject == PROF_OF_MOUNT && prof_line_has_traffic(&summary->lines[i]))
            lines[count++] = &summary->lines[i];
    }
    if (!count)
        return;
    print_rows(sheet, "Mount, node-wide", lines, count, PROF_TOTAL_READ_BYTES, PROF_TOTAL_ERRORS);
    markup_note(sheet.markup, sheet.out,
                "A mount's figures are node-wide: other jobs' traffic is in them.");
}

void profiling_print(const struct prof_summary *summary, const struct prof_line *gpus,
                     size_t gpu_count, enum markup markup, FILE *out)
{
    struct sheet sheet = {markup, out};
    const struct prof_line *line;
    if ((line = prof_summary_find(summary, PROF_OF_GPU))) {
        print_gpus(sheet, line, gpus, gpu_count);
        print_remarks(sheet, summary, PROFILER_GPU);
    }
    if ((line = prof_summary_find(summary, PROF_OF_CPU))) {
        print_pairs(sheet, "CPU profile", cpu_pairs, line);
        print_remarks(sheet, summary, PROFILER_CPU);
    }
    if ((line = prof_summary_find(summary, PROF_OF_IO))) {
        print_pairs(sheet, "I/O profile", io_pairs, line);
        markup_note(markup, out,
                    "These are the processes' read and write calls: on any file system, cached or "
                    "not, and on pipes. Mapped files are not in them.");
        print_remarks(sheet, summary, PROFILER_IO);
    }
    print_mounts(sheet, summary);
}
