#include "cli/perun/convert.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/units.h"
#include "format/perun/formats.h"

struct run_conversion {
    struct perun_tree *tree;
    const struct report *report;
    const struct perun_settings *settings;
    struct recording_list list;
    struct perun_item *run;
    struct text_list notes;
    int64_t period_ns;
};

const char *perun_time(char text[PERUN_TIME_BYTES], int64_t unix_ns)
{
    time_t seconds = unix_ns / NS_PER_S;
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    size_t length = strftime(text, PERUN_TIME_BYTES, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(text + length, PERUN_TIME_BYTES - length, ".%06d", (int)(unix_ns % NS_PER_S / 1000));
    return text;
}

/* A node's own attributes are all text. */
PRINTF_LIKE(4, 5)
static void note(struct perun_tree *tree, struct perun_item *node, const char *name,
                 const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    perun_set_text(tree, node, name, text);
}

/* As a settled list is sorted. */
static int order_of(const struct listed_recording *listed, const struct host_result *host)
{
    if (listed->round != host->round)
        return listed->round < host->round ? -1 : 1;
    return strverscmp(listed->host, host->info.name);
}

/* Should the host have several, it is the last to have begun. */
static size_t find_recording(const struct recording_list *list, const struct host_result *host)
{
    size_t found = list->count, first = 0;
    for (size_t end = list->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (order_of(&list->items[middle], host) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; i < list->count && order_of(&list->items[i], host) == 0; i++) {
        const struct listed_recording *listed = &list->items[i];
        if (!listed->annex &&
            (found == list->count || listed->anchor_unix_ns <= host->from_unix_ns))
            found = i;
    }
    return found;
}

static void note_ranks(struct perun_tree *tree, struct perun_item *node,
                       const struct host_result *host)
{
    struct number_list ranks = {0};
    for (size_t i = 0; i < host->rank_count; i++)
        number_list_add(&ranks, host->ranks[i].rank);
    number_list_settle(&ranks);
    char *text = malloc(12 * ranks.count + 4), *end = text;
    for (size_t i = 0; text && i < ranks.count; i++)
        end +=
            sprintf(end, "%s%u%s", i ? ", " : "[", ranks.items[i], i + 1 < ranks.count ? "" : "]");
    perun_set_text(tree, node, "mpi_ranks", text && ranks.count ? text : "[0]");
    free(text);
    number_list_clear(&ranks);
}

static void describe_host(struct run_conversion *c, struct perun_item *node,
                          const struct host_result *host)
{
    double modelled_j = NAN;
    note_ranks(c->tree, node, host);
    note(c->tree, node, "jobwatt_start_unix_ns", "%lld", (long long)host->from_unix_ns);
    if (host->usage.coverage < 1)
        note(c->tree, node, "jobwatt_coverage", "%.9g", host->usage.coverage);
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (host->usage.components[i].basis == BASIS_MODELLED)
            figure_add(&modelled_j, energy_joules(host->usage.components[i]));
    }
    if (!isnan(modelled_j)) {
        note(c->tree, node, "jobwatt_modelled_energy_j", "%.9g", modelled_j);
        text_list_addf(&c->notes, "%s", PERUN_MODEL_NOTE);
    }
    if (host->usage.wall.basis) {
        note(c->tree, node, "jobwatt_wall_energy_j", "%.9g", energy_joules(host->usage.wall));
        text_list_addf(&c->notes, "%s", PERUN_WALL_NOTE);
    }
    double overhead_w = c->report->factors.overhead_w;
    perun_set_metric(c->tree, node, "POWER", perun_metric(node, "POWER") + overhead_w);
    perun_set_metric(c->tree, node, "ENERGY",
                     perun_metric(node, "ENERGY") + overhead_w * host->usage.runtime_s);
}

static int add_host(struct run_conversion *c, struct perun_item *round,
                    const struct host_result *host, struct round_regions *regions,
                    struct error *err)
{
    size_t own = find_recording(&c->list, host);
    if (own == c->list.count)
        return error_set(err, -ENOENT, "the recording of %s cannot be read", host->info.name);
    struct readings *readings = calloc(1, sizeof *readings);
    if (!readings)
        return error_no_memory(err);
    int rc = readings_load(readings, &c->list.items[own], recording_list_annexes(&c->list, own),
                           host, err);
    if (rc == 0) {
        struct course course = {0};
        struct perun_item *node = perun_add_node(c->tree, round, PERUN_HOST, host->info.name);
        perun_convert_sensors(c->tree, node, readings, host, c->settings, &course);
        perun_convert_regions(c->tree, round, readings, &course, regions);
        describe_host(c, node, host);
        c->period_ns = readings->period_ns;
        for (int kind = 0; kind < COURSE_KINDS; kind++)
            free(course.sums[kind]);
    }
    readings_clear(readings);
    free(readings);
    return rc;
}

struct rates {
    double grams, price; /* for a kWh */
};

static double per_kwh(struct footprint footprint, double amount, double fixed)
{
    double mean = amount / (footprint.facility_j / JOULES_PER_KWH);
    return isfinite(mean) && fabs(mean - fixed) > 1e-9 * fixed ? mean : fixed;
}

/* Under a series of intensities or prices, what a round or the run came to on average. */
static struct rates rates_of(const struct usage *usage, const struct factors *factors)
{
    struct footprint footprint = footprint_of(usage, factors);
    return (struct rates){per_kwh(footprint, footprint.co2e_g, factors->carbon_g_per_kwh),
                          per_kwh(footprint, footprint.cost, factors->price_per_kwh)};
}

static int add_round(struct run_conversion *c, const struct report_round *round, struct error *err)
{
    struct perun_tree *tree = c->tree;
    const struct host_info *first = &round->hosts[0].info;
    char id[16];
    snprintf(id, sizeof id, "%u", round->number);
    struct perun_item *node = perun_add_node(tree, c->run, PERUN_ROUND, id);
    perun_add(tree, node, PERUN_GROUP, "regions");
    perun_set_text(tree, node, "perun_version", PERUN_VERSION);
    perun_set_text(tree, node, "platform", "Linux");
    perun_set_text(tree, node, "hostname", first->name);
    perun_set_text(tree, node, "python", "");
    perun_set_text(tree, node, "processor", first->cpu_model);
    note(tree, node, "core_count", "%u", first->cpu_count);
    perun_set_text(tree, node, "mpi_version", "");
    struct round_regions regions = {0};
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < round->host_count; i++)
        rc = add_host(c, node, &round->hosts[i], &regions, err);
    perun_conclude_regions(tree, &regions);
    perun_summarise(tree, node);
    double joules = perun_metric(node, "ENERGY") * c->report->factors.pue;
    struct rates rates = rates_of(&round->usage, &c->report->factors);
    perun_set_metric(tree, node, "ENERGY", joules);
    perun_set_metric(tree, node, "MONEY", joules / JOULES_PER_KWH * rates.price);
    perun_set_metric(tree, node, "CO2", joules / JOULES_PER_KWH * rates.grams);
    return rc;
}

static void note_setting(struct run_conversion *c, enum perun_key key, const char *value)
{
    char name[64];
    snprintf(name, sizeof name, "%s.%s", perun_keys[key].section, perun_keys[key].key);
    perun_set_text(c->tree, c->run, name, value);
}

/* The factors are the report's, and keep their spelling where perun's settings gave them. */
static void note_number(struct run_conversion *c, enum perun_key key, double value)
{
    char text[PERUN_NUMBER_BYTES];
    if (value != perun_setting_number(c->settings, key))
        note_setting(c, key, perun_spell_real(text, value, false));
}

static void note_settings(struct run_conversion *c)
{
    const struct report *report = c->report;
    struct rates rates = rates_of(&report->usage, &report->factors);
    for (int key = 0; key < PERUN_KEYS; key++)
        note_setting(c, key, perun_setting(c->settings, key));
    note_number(c, PERUN_POWER_OVERHEAD, report->factors.overhead_w);
    note_number(c, PERUN_PUE, report->factors.pue);
    note_number(c, PERUN_EMISSIONS_FACTOR, rates.grams);
    note_number(c, PERUN_PRICE_FACTOR, rates.price);
    if (!c->settings->values[PERUN_SAMPLING_PERIOD] && c->period_ns)
        note_number(c, PERUN_SAMPLING_PERIOD, clock_seconds(c->period_ns));
    if (report->planned_rounds)
        note(c->tree, c->run, "benchmarking.rounds", "%u", report->planned_rounds);
    note_setting(c, PERUN_PRICE_UNIT, report->factors.currency);
    note_setting(c, PERUN_APP_NAME, report->app);
    note_setting(c, PERUN_RUN_ID, c->run->name);
}

static void note_warnings(struct run_conversion *c)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; out && i < c->notes.count; i++)
        fprintf(out, "%s- %s", i ? "\n" : "", c->notes.items[i]);
    if (out && fclose(out) == 0 && size)
        perun_set_text(c->tree, c->run, "jobwatt_warnings", text);
    free(text);
}

static void describe_run(struct run_conversion *c)
{
    const struct report *report = c->report;
    char started[PERUN_TIME_BYTES];
    perun_time(started, report->from_unix_ns);
    perun_set_text(c->tree, c->run, "app_name", report->app);
    perun_set_text(c->tree, c->run, "perun_version", PERUN_VERSION);
    perun_set_text(c->tree, c->run, "execution_dt", started);
    perun_set_text(c->tree, c->run, "output.starttime", started);
    note(c->tree, c->run, "n_runs", "%zu", report->round_count);
    note_settings(c);
    perun_set_text(c->tree, c->run, "jobwatt_version", JOBWATT_VERSION);
    if (report->has_exit)
        note(c->tree, c->run, "jobwatt_exit_status", "%d", report->exit_status);
    if (!report->complete)
        perun_set_text(c->tree, c->run, "jobwatt_complete", "False");
    for (size_t i = 0; i < report->warnings.count; i++)
        text_list_addf(&c->notes, "%s", report->warnings.items[i]);
    note_warnings(c);
}

int perun_convert(struct perun_tree *tree, const struct text_list *places,
                  const struct report *report, const struct perun_settings *settings,
                  struct perun_item **run, struct error *err)
{
    struct run_conversion c = {tree, report, settings};
    struct text_list told_already = {0};
    for (size_t i = 0; i < places->count; i++)
        recording_list_add_place(&c.list, places->items[i], i, &told_already);
    recording_list_settle(&c.list, &told_already);
    text_list_clear(&told_already);
    *run = c.run = perun_add_node(tree, NULL, PERUN_RUN, report->run_id);
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < report->round_count; i++)
        rc = add_round(&c, &report->rounds[i], err);
    describe_run(&c);
    perun_summarise(tree, c.run);
    recording_list_clear(&c.list);
    text_list_clear(&c.notes);
    if (rc == 0 && tree->failure)
        rc = error_set(err, tree->failure, "cannot convert the run: %s", strerror(-tree->failure));
    return rc;
}
