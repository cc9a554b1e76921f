/* The end of the text report: whose energy it was, the factors, and what it all came to. */
#include "report/factors.h"
#include "report/text.h"

static void print_share(const struct report *report, FILE *out)
{
    static const char *const idle_origins[] = {
        [IDLE_CONFIGURED] = "configured",
        [IDLE_LEARNED] = "seen while the node was quiet",
        [IDLE_ESTIMATED] = "an estimate; see --idle-power",
    };
    const struct host_result *first = NULL;
    size_t shared = 0, allocated = 0;
    for (size_t i = 0; i < report->host_count; i++) {
        if (report->hosts[i].sharing && !shared++)
            first = &report->hosts[i];
        allocated += report->hosts[i].sharing == SHARING_ALLOCATION;
    }
    if (!first || !report->usage.charged.basis)
        return;

    char why[192], idle[128] = "", text[UNITS_TEXT];
    if (report->host_count > 1)
        snprintf(why, sizeof why, "%s %zu of the job's %zu %s, %s",
                 report->round_count > 1 ? "in" : "on", shared, report->host_count,
                 report->round_count > 1 ? "recordings" : "nodes",
                 allocated == shared ? "it was given only some of the CPUs"
                 : allocated ? "it was given only some of the CPUs or other processes took some"
                             : "other processes took some of the CPUs");
    else if (first->sharing == SHARING_ALLOCATION)
        snprintf(why, sizeof why, "%s gave the job %u of the node's %u CPUs", first->info.scheduler,
                 first->info.allocated_cpus, first->info.cpu_count);
    else
        snprintf(why, sizeof why, "other processes took %s of the node's CPUs",
                 units_percent(text, first->others_cpu_pct));
    if (report->host_count == 1 && !isnan(first->idle_w))
        snprintf(idle, sizeof idle, " The CPUs' idle power was taken as %s (%s).",
                 units_power(text, first->idle_w), idle_origins[first->idle_origin]);
    paragraph_print(out, 2,
                    "Shared: %s, so the footprint starts from the command's own share, %s%s.%s",
                    why, text_mark(report->usage.charged),
                    units_energy(text, energy_joules(report->usage.charged)), idle);
}

static void print_wall(const struct report *report, FILE *out)
{
    char text[FACTORS_TEXT], energy[UNITS_TEXT];
    if (report->usage.wall.basis)
        paragraph_print(out, 2, "Wall energy: ~%s, %s.",
                        units_energy(energy, energy_joules(report->usage.wall)),
                        factors_describe_wall(text, report));
}

static void print_factors(const struct report *report, FILE *out)
{
    const struct factors *factors = &report->factors;
    char text[FACTORS_TEXT], job[UNITS_TEXT], facility[UNITS_TEXT];
    paragraph_print(out, 2, "Factors: %s.", factors_describe(text, report));
    struct energy charged = report->usage.charged;
    if (factors->pue > 1 || factors->overhead_w > 0)
        paragraph_print(out, 2, "Facility energy: %s%s, from %s%s %s.", text_mark(charged),
                        units_energy(facility, report->footprint.facility_j), text_mark(charged),
                        units_energy(job, energy_joules(charged)),
                        report->usage.wall.basis          ? "at the wall"
                        : charged.basis == BASIS_MODELLED ? "modelled"
                                                          : "measured");
}

static const char *describe(char *text, size_t size, const struct footprint *footprint,
                            const char *mark, const char *currency)
{
    char kwh[UNITS_TEXT], kg[UNITS_TEXT], cost[UNITS_TEXT];
    snprintf(text, size, "used %s%s kWh, emitted %s%s kg CO2e and cost %s%s %s", mark,
             units_number(kwh, footprint->facility_j / JOULES_PER_KWH), mark,
             units_number(kg, footprint->co2e_g / 1000), mark, units_money(cost, footprint->cost),
             currency);
    return text;
}

static void describe_all_runs(char *text, size_t size, const struct report *report)
{
    const struct app_totals *all = &report->all_runs;
    char figures[256], unmeasured[64] = "", foreign[96] = "";
    if (all->runs_without_energy)
        snprintf(unmeasured, sizeof unmeasured, " (%u of them gave no energy figure)",
                 all->runs_without_energy);
    if (all->runs_in_other_currency)
        snprintf(foreign, sizeof foreign, " (less the cost of %u priced in another currency)",
                 all->runs_in_other_currency);
    const char *factors = !report->repriced  ? ""
                          : report->windowed ? " (with the factors given at the time)"
                                             : " (the others with the factors given at the time)";
    if (all->runs == 1 && !report->windowed)
        snprintf(text, size, " It is the only run of %s so far.", report->app);
    else if (all->runs > all->runs_without_energy)
        snprintf(text, size, " All %u run%s of %s so far%s%s %s%s.", all->runs,
                 all->runs == 1 ? "" : "s", report->app, unmeasured, factors,
                 describe(figures, sizeof figures, &all->footprint, all->modelled ? "~" : "",
                          report->factors.currency),
                 foreign);
}

void text_print_footprint(const struct report *report, FILE *out)
{
    const char *subject = report->windowed ? "This part of the run" : "This run";
    char figures[256], all_runs[1024] = "", with_rounds[96];
    if (report->round_count > 1 && !report->windowed) {
        snprintf(with_rounds, sizeof with_rounds, "This run, all %zu rounds together,",
                 report->round_count);
        subject = with_rounds;
    }
    describe_all_runs(all_runs, sizeof all_runs, report);
    if (!report->usage.charged.basis) {
        fputc('\n', out);
        paragraph_print(out, 0,
                        "%s has no energy figure, so its kWh, CO2e and cost are unknown; "
                        "\"jobwatt sensors\" shows what can be measured here.%s",
                        subject, all_runs);
        return;
    }
    print_wall(report, out);
    print_share(report, out);
    print_factors(report, out);
    fputc('\n', out);
    paragraph_print(out, 0, "%s %s.%s", subject,
                    describe(figures, sizeof figures, &report->footprint,
                             text_mark(report->usage.charged), report->factors.currency),
                    all_runs);
}
