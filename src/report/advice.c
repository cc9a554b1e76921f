#include "report/advice.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "base/units.h"
#include "report/html/page.h"

#define TEXT_BYTES 1280

static double share_of(const struct advice *advice, const struct advice_pricing *pricing)
{
    return pricing->energy_j > 0 ? figure_clamp(advice->energy_j / pricing->energy_j, 0, 1) : NAN;
}

static struct footprint footprint_at_stake(const struct advice *advice,
                                           const struct advice_pricing *pricing)
{
    double share = share_of(advice, pricing);
    return (struct footprint){share * pricing->footprint.facility_j,
                              share * pricing->footprint.co2e_g, share * pricing->footprint.cost};
}

static void describe_stake(char *text, size_t size, const struct advice *advice,
                           const struct advice_pricing *pricing)
{
    struct footprint stake = footprint_at_stake(advice, pricing);
    const char *mark = advice->modelled ? "~" : "";
    char kwh[UNITS_TEXT], kg[UNITS_TEXT], cost[UNITS_TEXT], share[UNITS_TEXT];
    if (isnan(stake.facility_j))
        snprintf(text, size, "The energy at stake was not measured.");
    else if (advice->energy_j <= 0)
        snprintf(text, size, "%s",
                 advice->overlaps ? "What is at stake is counted above."
                                  : "None of the measured energy is at stake.");
    else
        snprintf(text, size, "At stake%s: %s%s kWh (%s of the job's), %s%s kg CO2e and %s%s %s.",
                 advice->overlaps ? " besides" : "", mark,
                 units_number(kwh, stake.facility_j / JOULES_PER_KWH),
                 units_percent(share, 100 * share_of(advice, pricing)), mark,
                 units_number(kg, stake.co2e_g / 1000), mark, units_money(cost, stake.cost),
                 pricing->currency);
}

static const char *describe(char text[TEXT_BYTES], const struct advice *advice,
                            const struct advice_pricing *pricing)
{
    char stake[256];
    describe_stake(stake, sizeof stake, advice, pricing);
    snprintf(text, TEXT_BYTES, "%s %s %s", advice->finding, stake, advice->remedy);
    return text;
}

void advice_put_json(json_object *object, const struct advice_list *list,
                     const struct advice_pricing *pricing)
{
    json_object *array = json_put_array(object, "advice");
    for (size_t i = 0; list && i < list->count; i++) {
        const struct advice *advice = &list->items[i];
        struct footprint stake = footprint_at_stake(advice, pricing);
        char text[TEXT_BYTES];
        json_object *item = json_add_object(array);
        json_put_text(item, "kind", advice_kind_names[advice->kind]);
        json_put_text(item, "title", advice_titles[advice->kind]);
        json_put_text(item, "text", describe(text, advice, pricing));
        json_put_text(item, "option", advice->option);
        json_put_number(item, "energy_j", advice->energy_j);
        json_put_number(item, "share", share_of(advice, pricing));
        json_put_bool(item, "modelled", advice->modelled);
        json_put_number(item, "facility_energy_j", stake.facility_j);
        json_put_number(item, "co2e_g", stake.co2e_g);
        json_put_number(item, "cost", stake.cost);
    }
}

/* The first that failed, whose status the report has; else the last. */
static const struct report_round *choose_round(const struct report *report)
{
    const struct report_round *round = report->rounds;
    while (!round->failed && round + 1 < report->rounds + report->round_count)
        round++;
    return round;
}

static enum job_outcome outcome_of(const struct report *report, bool hit_time_limit)
{
    if (report->exit_status)
        return hit_time_limit ? OUTCOME_TIMEOUT : outcome_of_status(report->exit_status);
    return report->complete ? OUTCOME_DONE : OUTCOME_RUNNING;
}

static void name_round(struct advice *advice, unsigned number)
{
    char finding[sizeof advice->finding];
    snprintf(finding, sizeof finding, "Round %u: %s", number + 1, advice->finding);
    TEXT_COPY(advice->finding, finding);
}

int report_advise(struct report *report, const struct advice_limits *limits, bool hit_time_limit)
{
    if (report->windowed || !report->round_count ||
        !(report->usage.runtime_s > limits->min_runtime_s))
        return 0;
    const struct report_round *round = choose_round(report);
    const char *scheduler = round->hosts->info.scheduler;
    struct job_evidence job = {
        .outcome = outcome_of(report, hit_time_limit),
        .exit_status = report->exit_status,
        .scheduling = !scheduler[0]                     ? SCHEDULED_BY_NONE
                      : strcmp(scheduler, "Slurm") == 0 ? SCHEDULED_BY_SLURM
                                                        : SCHEDULED_BY_OTHER,
        .runtime_s = round->usage.runtime_s,
        .incomplete = report->gaps.absent_hosts.count || report->gaps.absent_ranks.count,
        .hosts = (struct host_evidence **)calloc(round->host_count, sizeof(void *)),
        .host_count = round->host_count,
    };
    report->advice = job.hosts ? malloc(sizeof *report->advice) : NULL;
    for (size_t i = 0; report->advice && i < job.host_count; i++) {
        job.hosts[i] = round->hosts[i].evidence;
        /* A recording that broke off is not a node that finished early. */
        job.incomplete |= !round->hosts[i].complete &&
                          job.hosts[i]->runtime_s < EVIDENCE_COVERAGE * job.runtime_s;
    }
    if (report->advice)
        advice_give(&job, limits, report->advice);
    for (size_t i = 0; report->advice && report_has_rounds(report) && i < report->advice->count;
         i++)
        name_round(&report->advice->items[i], round->number);
    free((void *)job.hosts);
    return report->advice ? 0 : -ENOMEM;
}

static struct advice_pricing pricing_of(const struct report *report)
{
    struct advice_pricing pricing = {NAN, report->footprint, report->factors.currency};
    for (size_t i = 0; i < report->host_count; i++) {
        const struct host_result *host = &report->hosts[i];
        figure_add(&pricing.energy_j,
                   energy_joules(host->sharing ? host->usage.own : host->usage.total));
    }
    return pricing;
}

void report_put_advice(const struct report *report, json_object *root)
{
    struct advice_pricing pricing = pricing_of(report);
    advice_put_json(root, report->advice, &pricing);
}

void report_print_advice(const struct report *report, FILE *out)
{
    struct advice_pricing pricing = pricing_of(report);
    char text[TEXT_BYTES];
    for (size_t i = 0; report->advice && i < report->advice->count; i++)
        paragraph_print(out, 2, "Advice: %s", describe(text, &report->advice->items[i], &pricing));
}

void report_write_advice_html(const struct report *report, FILE *out)
{
    struct advice_pricing pricing = pricing_of(report);
    struct text_list lines = {0};
    char text[TEXT_BYTES];
    for (size_t i = 0; report->advice && i < report->advice->count; i++)
        text_list_add(&lines, describe(text, &report->advice->items[i], &pricing));
    html_callout(out, "Advice", &lines);
    text_list_clear(&lines);
}
