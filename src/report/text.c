/* The text report: plain lines of at most 79 columns, to which a terminal adds a curve. */
#include "report/text.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "report/advice.h"
#include "report/net/run.h"
#include "report/profiling/run.h"
#include "report/regions.h"
#include "report/stacks.h"

#define MOST_WARNINGS 20
#define COMMAND_COLUMNS 140
/* The slowest counters in use, NVIDIA's and Cray's, move ten times a second. */
#define METER_STEP_S 0.1

static const char *local_time(char *text, size_t size, int64_t unix_ns)
{
    time_t seconds = unix_ns / NS_PER_S;
    struct tm parts;
    strftime(text, size, "%Y-%m-%d %H:%M:%S %z", localtime_r(&seconds, &parts));
    return text;
}

const char *text_when(char text[TEXT_WHEN_SIZE], const struct report *report)
{
    char when[160] = "", ending[128] = "", from[64], to[64];
    if (report->has_dates)
        local_time(from, sizeof from, report->from_unix_ns);
    if (report->has_dates && (report->windowed || report->is_log))
        snprintf(when, sizeof when, "From %s to %s. ", from,
                 local_time(to, sizeof to, report->to_unix_ns));
    else if (report->has_dates)
        snprintf(when, sizeof when, "Started %s. ", from);
    if (report->has_exit && report->signal)
        snprintf(ending, sizeof ending, "Ended by signal %d (%s). ", report->signal,
                 strsignal(report->signal));
    else if (report->has_exit)
        snprintf(ending, sizeof ending, "Exit status %d. ", report->exit_status);
    snprintf(text, TEXT_WHEN_SIZE, "%s%s%s", when, ending, report->complete ? "" : "INCOMPLETE.");
    return text_trim(text);
}

static void print_heading(const struct report *report, FILE *out)
{
    if (report->is_log)
        paragraph_print(out, 2, "jobwatt report: power log %s", report->app);
    else
        paragraph_print(out, 2, "jobwatt report: %s, run %s", report->app, report->run_id);
    size_t shown = text_fit(report->command, COMMAND_COLUMNS);
    if (shown)
        paragraph_print(out, 2, "Command: %.*s%s", (int)shown, report->command,
                        report->command[shown] ? "..." : "");

    char when[TEXT_WHEN_SIZE];
    paragraph_print(out, 2, "%s", text_when(when, report));
    fputc('\n', out);
}

struct list {
    char text[1024];
    size_t used;
};

static void list_add(struct list *list, const char *before, const char *mark, const char *figure,
                     const char *after)
{
    int length = snprintf(list->text + list->used, sizeof list->text - list->used, "%s%s%s%s%s",
                          list->used ? ", " : "", before, mark, figure, after);
    if (list->used + (size_t)length < sizeof list->text)
        list->used += (size_t)length;
    list->text[list->used] = '\0';
}

static void list_add_known(struct list *list, const char *(*format)(char *, double), double value,
                           const char *after)
{
    char text[UNITS_TEXT];
    if (!isnan(value))
        list_add(list, "", "", format(text, value), after);
}

static void list_print(const struct list *list, const char *label, FILE *out)
{
    if (list->used)
        paragraph_print(out, 2, "%s: %s.", label, list->text);
}

static void print_components(const struct usage *usage, FILE *out)
{
    static const char *const labels[COMPONENT_COUNT] = {"CPU ", "DRAM ", "GPU ",
                                                        "rest of the node "};
    struct list list = {0};
    char text[UNITS_TEXT], basis[32];
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        struct energy energy = usage->components[i];
        if (!energy.basis)
            continue;
        snprintf(basis, sizeof basis, " (%s)", basis_names[energy.basis]);
        bool alone = i == COMPONENT_OTHER && !list.used;
        list_add(&list, alone ? "whole node " : labels[i], text_mark(energy),
                 units_energy(text, energy_joules(energy)), basis);
    }
    if (usage->coverage < 1) {
        /* Rounded down, so that a gap never shows as 100%. */
        snprintf(text, sizeof text, "%.1f%%", (double)(int)(usage->coverage * 1000) / 10);
        list_add(&list, "coverage ", "", text, "");
    }
    list_print(&list, "Energy", out);
}

static void print_details(const struct host_result *host, FILE *out)
{
    struct list list = {0};
    double hottest_c = NAN;
    char text[UNITS_TEXT], name[64];
    for (size_t i = 0; i < host->sensor_count; i++) {
        const struct sensor_result *sensor = &host->sensors[i];
        if (sensor->kind != DEVICE_DETAIL)
            continue;
        figure_raise(&hottest_c, sensor->temp_max_c);
        snprintf(name, sizeof name, "%s ", sensor->name);
        if (sensor->energy.basis)
            list_add(&list, name, "",
                     units_power(text, energy_joules(sensor->energy) / host->usage.runtime_s), "");
    }
    list_print(&list, "Overlapping meters, added to nothing", out);

    struct mean clock = {0};
    for (size_t i = 0; i < host->core_count; i++)
        mean_add(&clock, host->cores[i].frequency_mhz, 1);
    list = (struct list){0};
    snprintf(text, sizeof text, "%.2f GHz", mean_value(clock) / 1000);
    if (clock.weight > 0)
        list_add(&list, "mean clock ", "", text, "");
    snprintf(text, sizeof text, "%.0f C", hottest_c);
    if (!isnan(hottest_c))
        list_add(&list, "peak temperature ", "", text, "");
    list_print(&list, "CPUs", out);
}

void text_print_energy(const struct report *report, FILE *out)
{
    print_components(&report->usage, out);
}

void text_print_activity(const struct report *report, FILE *out)
{
    if (report->host_count == 1)
        print_details(&report->hosts[0], out);
    const struct usage *usage = &report->usage;
    struct list list = {0};
    list_add_known(&list, units_duration, usage->job_cpu_s, " of CPU time");
    list_add_known(&list, units_bytes, usage->job_mem_peak_bytes, " peak memory");
    list_add_known(&list, units_bytes, usage->job_read_bytes, " read");
    list_add_known(&list, units_bytes, usage->job_write_bytes, " written");
    list_print(&list, "The command", out);
    list = (struct list){0};
    list_add_known(&list, units_bytes, usage->disk_read_bytes, " read");
    list_add_known(&list, units_bytes, usage->disk_write_bytes, " written");
    list_print(&list,
               report->host_count > report->round_count ? "Disk traffic of the whole nodes"
                                                        : "Disk traffic of the whole node",
               out);
}

static void print_model_note(const struct report *report, FILE *out)
{
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        char rating[UNITS_TEXT];
        if (host->usage.total.basis != BASIS_MODELLED)
            continue;
        paragraph_print(
            out, 2,
            "~ Modelled, not measured: no CPU meter could be read, so this is a rough figure "
            "from CPU time, memory and a rated power of %s (%s). \"jobwatt sensors\" says why.",
            units_power(rating, host->info.cpu_rated_w), host->info.cpu_rated_origin);
        return;
    }
}

static void print_brevity_note(const struct usage *usage, FILE *out)
{
    bool counted = false;
    for (int i = 0; i < COMPONENT_COUNT; i++)
        counted |= usage->components[i].basis == BASIS_COUNTER;
    if (counted && usage->runtime_s < METER_STEP_S)
        paragraph_print(
            out, 2,
            "Meters move in steps of up to 0.1 s, so figures for so short a time are rough.");
}

void text_print_caveats(const struct report *report, FILE *out)
{
    print_model_note(report, out);
    print_brevity_note(&report->usage, out);
}

static void print_warnings(const struct text_list *warnings, FILE *out)
{
    for (size_t i = 0; i < warnings->count && i < MOST_WARNINGS; i++)
        paragraph_print(out, 2, "Warning: %s", warnings->items[i]);
    if (warnings->count > MOST_WARNINGS)
        fprintf(out, "%zu more warnings are in --format json.\n", warnings->count - MOST_WARNINGS);
}

int report_write_text(const struct report *report, FILE *out)
{
    print_heading(report, out);
    text_print_hosts(report, MARKUP_TEXT, out);
    text_print_rounds(report, MARKUP_TEXT, out);
    text_print_gpus(report, MARKUP_TEXT, out);
    regions_print(report, MARKUP_TEXT, out);
    profiling_print_run(report, MARKUP_TEXT, out);
    stacks_print(report->stacks, MARKUP_TEXT, out);
    fputc('\n', out);
    if (report->on_terminal)
        text_print_curve(report, out);
    text_print_energy(report, out);
    text_print_activity(report, out);
    net_print_run_text(report, out);
    text_print_caveats(report, out);
    print_warnings(&report->warnings, out);
    report_print_advice(report, out);
    text_print_footprint(report, out);
    return 0;
}
