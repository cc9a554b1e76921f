#include "report/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static const struct report_format formats[] = {
    {"text", "report.txt", report_write_text},
    {"json", "report.json", report_write_json},
    {"csv", "report.csv", report_write_csv},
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

/* A sum over hosts looks whole even where it is not. */
static void warn_of_partial_sums(struct report *report)
{
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        const struct usage *usage = &host->usage;
        bool lacks_all = !usage->total.basis && report->usage.total.basis;
        bool lacks_cpu = !usage->components[COMPONENT_CPU].basis &&
                         !usage->components[COMPONENT_OTHER].basis &&
                         report->usage.components[COMPONENT_CPU].basis;
        if (usage->runtime_s > 0 && (lacks_all || lacks_cpu))
            text_list_addf(&report->warnings, "%s gave no %senergy figure, so the totals lack it.",
                           host->info.name, lacks_all ? "" : "CPU ");
        if (host > report->hosts && compare_hosts(host - 1, host) == 0)
            text_list_addf(&report->warnings,
                           "%s has several recordings; time that they share is counted in each.",
                           host->info.name);
    }
}

void report_conclude(struct report *report)
{
    qsort(report->hosts, report->host_count, sizeof *report->hosts, compare_hosts);
    report->usage = usage_of_hosts(report->hosts, report->host_count);
    report->footprint = footprint_of(&report->usage, &report->factors);
    warn_of_partial_sums(report);
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        for (size_t i = 0; i < host->warnings.count; i++) {
            if (report->host_count > 1)
                text_list_addf(&report->warnings, "%s: %s", host->info.name,
                               host->warnings.items[i]);
            else
                text_list_addf(&report->warnings, "%s", host->warnings.items[i]);
        }
    }
}

void report_clear(struct report *report)
{
    for (size_t i = 0; i < report->host_count; i++)
        host_result_clear(&report->hosts[i]);
    free(report->hosts);
    text_list_clear(&report->warnings);
    *report = (struct report){0};
}
