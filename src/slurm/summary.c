#include "slurm/summary.h"

#include "analysis/footprint.h"
#include "base/clock.h"
#include "base/units.h"

#define LABEL "\n  %-9s"

static const struct settings everything = {.components = ALL_COMPONENTS, .modelled = true};

static void write_parts(const struct summary *summary, FILE *out)
{
    static const char *const titles[COMPONENT_COUNT] = {"CPU", "DRAM", "GPU", "other"};
    const struct account *account = summary->account;
    const char *gap = "";
    char text[UNITS_TEXT];
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (!account->tallies[i].has_any)
            continue;
        fprintf(out, "%s%s %s%s", gap, titles[i],
                units_energy(text, tally_joules(&account->tallies[i], summary->now_ns)),
                account->modelled >> i & 1 ? " (modelled)" : "");
        gap = ", ";
    }
}

static void write_footprint(const struct account *account, double joules, FILE *out)
{
    char amount[UNITS_TEXT], factor[UNITS_TEXT], pue[UNITS_TEXT];
    if (!(account->weighed_j > 0)) {
        fprintf(out, LABEL "not known, nor is the cost: the site's factors have not come",
                "Carbon");
        return;
    }
    double scale = joules / account->weighed_j;
    fprintf(out, LABEL "%s g CO2e, at PUE %s and %s g/kWh (%s)", "Carbon",
            units_number(amount, account->co2e_g * scale),
            units_number(pue, account->facility_j / account->weighed_j),
            units_number(factor, account->co2e_g / account->facility_j * JOULES_PER_KWH),
            account->origin);
    fprintf(out, LABEL "%s %s", "Cost", units_money(amount, account->cost * scale),
            account->currency);
}

static void write_use(const struct account *account, const char *place, FILE *out)
{
    char percent[UNITS_TEXT], bytes[UNITS_TEXT];
    bool is_shared = false;
    for (size_t i = 0; i < account->gpu_count; i++)
        is_shared |= account->gpus[i].is_shared > 0;
    if (!isnan(account->cpu_util_pct))
        fprintf(out, LABEL "%.0f%s, %s busy", "CPUs", account->cpus, place,
                units_percent(percent, account->cpu_util_pct));
    if (account->gpu_count)
        fprintf(out, LABEL "%zu%s%s, %s busy, peak memory %s", "GPUs", account->gpu_count, place,
                is_shared ? ", shared with other jobs" : "",
                units_percent(percent, account->gpu_util_pct),
                units_bytes(bytes, account->gpu_mem_peak_bytes));
}

static void write_doubts(const struct summary *summary, FILE *out)
{
    const struct account *account = summary->account;
    char text[UNITS_TEXT];
    int64_t guessed_ns = 0;
    for (int i = 0; i < COMPONENT_OTHER; i++) {
        int64_t own_ns = tally_guessed_ns(&account->tallies[i], summary->now_ns);
        guessed_ns = account->tallies[i].has_any && own_ns > guessed_ns ? own_ns : guessed_ns;
    }
    if (account->had_stand_in)
        fputs("\n  While no agent ran here, the whole node's CPU and DRAM energy was counted.",
              out);
    if (guessed_ns > NS_PER_S)
        fprintf(out, "\n  The energy of %s without readings is estimated.",
                units_duration(text, clock_seconds(guessed_ns)));
}

void summary_write(const struct summary *summary, FILE *out)
{
    const struct account *account = summary->account;
    char text[UNITS_TEXT], place[sizeof summary->node + 8] = "";
    double here_j = account->has_run ? account_joules(account, &everything, summary->now_ns) : NAN;
    bool is_one = summary->node_count == 1, of_all = !isnan(summary->all_nodes_j + here_j);
    fprintf(out, "jobwatt: job %u", summary->job_id);
    if (is_one)
        fprintf(out, " on %s", summary->node);
    else if (of_all)
        fprintf(out, " on all its %llu nodes", (unsigned long long)summary->node_count);
    else
        fprintf(out, " on %s ONLY, 1 of its %llu nodes", summary->node,
                (unsigned long long)summary->node_count);
    if (of_all)
        snprintf(place, sizeof place, " on %s", summary->node);
    fprintf(out, LABEL, "Energy");
    if (isnan(here_j)) {
        fputs(account->is_blind ? "not known: some of its GPUs cannot be read"
                                : "not known: there were too few readings",
              out);
    } else {
        fputs(units_energy(text, of_all ? summary->all_nodes_j : here_j), out);
        fprintf(out, "%s%s: ", of_all ? "; of that" : "", place);
        write_parts(summary, out);
        write_footprint(account, of_all ? summary->all_nodes_j : here_j, out);
    }
    write_use(account, place, out);
    if (!isnan(here_j))
        write_doubts(summary, out);
    if (!is_one)
        fprintf(out, "\n  Every node: jobwatt job %u", summary->job_id);
}
