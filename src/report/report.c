#include "report/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/census.h"
#include "report/factors.h"
#include "report/stacks.h"
#include "report/warnings.h"

static int check_folded(const struct report *report, struct error *err)
{
    return stacks_check_folded(report->stacks, report->folds_by_energy, err);
}

static int write_folded(const struct report *report, FILE *out)
{
    return stacks_write_folded(report->stacks, report->folds_by_energy, out);
}

static const struct report_format formats[] = {
    {"text", "report.txt", report_write_text, .holds_warnings = true},
    {"json", "report.json", report_write_json, .holds_warnings = true},
    {"csv", "report.csv", report_write_csv},
    {"html", "report.html", report_write_html, DETAIL_FULL},
    {"hdf5", "report.hdf5", NULL},
    {"bench", "bench.json", report_write_bench},
    {"folded", "stacks.folded", write_folded, .check = check_folded},
};

const struct report_format *report_format_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
        if (strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    }
    return NULL;
}

static int compare_hosts(const void *left, const void *right)
{
    const struct host_result *a = left, *b = right;
    if (a->round != b->round)
        return a->round < b->round ? -1 : 1;
    return strverscmp(a->info.name, b->info.name);
}

static void warn_of_excess(struct report *report)
{
    bool exceeds = report->usage.total.uj == UINT64_MAX;
    for (size_t i = 0; i < report->host_count; i++)
        exceeds |= report->hosts[i].usage.total.uj >= ENERGY_MOST_STEP_UJ;
    if (exceeds)
        text_list_addf(&report->warnings,
                       "The energy may be too low: it is counted only up to 1 TJ on a host, and 18 "
                       "TJ in all. Report on shorter times, with --from and --to.");
}

/* A sum over hosts looks whole even where it is not. */
static void warn_of_partial_sums(struct report *report)
{
    struct text_list without_any = {0}, without_cpu = {0}, repeated = {0};
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        const struct usage *usage = &host->usage;
        bool lacks_all = !usage->total.basis && report->usage.total.basis;
        bool lacks_cpu = !usage->components[COMPONENT_CPU].basis &&
                         !usage->components[COMPONENT_OTHER].basis &&
                         report->usage.components[COMPONENT_CPU].basis;
        if (usage->runtime_s > 0 && (lacks_all || lacks_cpu))
            text_list_add(lacks_all ? &without_any : &without_cpu, host->info.name);
        if (host > report->hosts && compare_hosts(host - 1, host) == 0)
            text_list_add(&repeated, host->info.name);
    }
    warn_of_hosts(report, &without_any, "gave no energy figure, so the totals lack it.");
    warn_of_hosts(report, &without_cpu, "gave no CPU energy figure, so the totals lack it.");
    warn_of_hosts(report, &repeated,
                  "has several recordings; time that they share is counted in each.");
}

static int gather_rounds(struct report *report)
{
    struct report_round *round = NULL;
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        if (!round || round->number != host->round) {
            if (!(round = ARRAY_ADD(report->rounds, report->round_count)))
                return -ENOMEM;
            *round = (struct report_round){.number = host->round, .hosts = host, .complete = true};
        }
        round->host_count++;
        round->complete &= host->complete;
    }
    for (round = report->rounds; round < report->rounds + report->round_count; round++)
        round->usage = usage_of_hosts(round->hosts, round->host_count);
    return 0;
}

/* A round that broke off would pull the means down. If all did, they are all there is. */
static void choose_rounds(struct report *report)
{
    bool any = false;
    for (int lenient = 0; lenient < 2 && !any; lenient++) {
        for (size_t i = 0; i < report->round_count; i++) {
            struct report_round *round = &report->rounds[i];
            round->counted =
                round->usage.runtime_s > 0 && (lenient || (round->complete && !round->failed));
            any |= round->counted;
        }
    }
}

int report_conclude(struct report *report, const struct round_plan *plans, size_t plan_count)
{
    qsort(report->hosts, report->host_count, sizeof *report->hosts, compare_hosts);
    for (size_t i = 0; i < report->host_count; i++)
        report->is_profiled |= report->hosts[i].profiling.status_count > 0;
    report->usage = usage_of_hosts(report->hosts, report->host_count);
    report->footprint = footprint_of(&report->usage, &report->factors);
    int rc = gather_rounds(report);
    if (rc == 0)
        rc = census_take(report, plans, plan_count);
    if (rc == 0)
        rc = factors_conclude(report);
    choose_rounds(report);
    warn_of_excess(report);
    warn_of_partial_sums(report);
    return rc < 0 ? rc : warnings_gather(report);
}

void report_clear(struct report *report)
{
    for (size_t i = 0; i < report->host_count; i++)
        host_result_clear(&report->hosts[i]);
    free(report->hosts);
    free(report->advice);
    free(report->rounds);
    step_series_clear(&report->factors.carbon_series.steps);
    step_series_clear(&report->factors.price_series.steps);
    step_series_clear(&report->factors.carbon_series.outside);
    step_series_clear(&report->factors.price_series.outside);
    stack_tree_destroy(report->stacks);
    census_clear(&report->gaps);
    text_list_clear(&report->warnings);
    *report = (struct report){0};
}
