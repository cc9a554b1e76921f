#include "report/factors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "report/columns.h"
#include "report/warnings.h"

#define MOST_SPANS_NAMED 3

/* A carbon intensity or a price, with all that differs between the two. */
struct factor {
    const char *name, *unit;
    const struct factor_series *series;
    struct weighing weighing;
    double fixed;
    double used; /* the mean, by energy; the fixed value if there is no series or no energy */
};

static struct factor factor_of(const struct report *report, bool is_carbon)
{
    const struct factors *factors = &report->factors;
    const struct footprint *footprint = &report->footprint;
    struct factor factor = is_carbon
                               ? (struct factor){"carbon", "g CO2e", &factors->carbon_series,
                                                 report->usage.carbon, factors->carbon_g_per_kwh}
                               : (struct factor){"price", factors->currency, &factors->price_series,
                                                 report->usage.price, factors->price_per_kwh};
    double amount = is_carbon ? footprint->co2e_g : footprint->cost;
    bool varies = factor.weighing.covered > 0 && footprint->facility_j > 0;
    factor.used = varies ? amount * JOULES_PER_KWH / footprint->facility_j : factor.fixed;
    return factor;
}

static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    return (a->begin_ns > b->begin_ns) - (a->begin_ns < b->begin_ns);
}

/* Hosts overlap, and between rounds nothing runs. */
static int find_outside(const struct report *report, struct factor_series *series)
{
    struct step_series *outside = &series->outside;
    for (size_t i = 0; series->path[0] && i < report->host_count; i++) {
        const struct host_result *host = &report->hosts[i];
        int64_t to_ns = host->from_unix_ns + (int64_t)(host->usage.runtime_s * 1e9 + 0.5);
        to_ns = to_ns < report->to_unix_ns ? to_ns : report->to_unix_ns;
        for (struct step hole = {host->from_unix_ns}, *slot;
             step_series_next_hole(&series->steps, to_ns, &hole.begin_ns, &hole.end_ns);
             hole.begin_ns = hole.end_ns) {
            if (!(slot = ARRAY_ADD(outside->steps, outside->count)))
                return -ENOMEM;
            *slot = hole;
        }
    }
    if (!outside->count)
        return 0;
    qsort(outside->steps, outside->count, sizeof *outside->steps, compare_steps);
    struct step *last = outside->steps;
    for (const struct step *hole = last + 1; hole < outside->steps + outside->count; hole++) {
        if (hole->begin_ns > last->end_ns)
            *++last = *hole;
        else if (hole->end_ns > last->end_ns)
            last->end_ns = hole->end_ns;
    }
    outside->count = (size_t)(last + 1 - outside->steps);
    return 0;
}

static const char *describe_span(char text[96], int64_t from_ns, int64_t to_ns)
{
    char from[UNITS_TEXT], to[UNITS_TEXT];
    time_for_programs(from, from_ns);
    if (to_ns > INT64_MAX - NS_PER_S)
        snprintf(text, 96, "from %.19sZ on", from);
    else
        snprintf(text, 96, "from %.19sZ to %.19sZ", from,
                 time_for_programs(to, to_ns + NS_PER_S - 1));
    return text;
}

static void warn_of_outside(struct report *report, struct factor factor)
{
    const struct step_series *outside = &factor.series->outside, *steps = &factor.series->steps;
    char spans[512] = "", span[96], length[UNITS_TEXT], reach[128] = "";
    double seconds = 0;
    for (size_t i = 0; i < outside->count; i++) {
        const struct step *hole = &outside->steps[i];
        size_t used = strlen(spans);
        seconds += clock_seconds(hole->end_ns - hole->begin_ns);
        if (i < MOST_SPANS_NAMED)
            snprintf(spans + used, sizeof spans - used, "%s%s", i ? ", " : "",
                     describe_span(span, hole->begin_ns, hole->end_ns));
        else if (i == MOST_SPANS_NAMED)
            snprintf(spans + used, sizeof spans - used, ", and %zu more", outside->count - i);
    }
    if (steps->count && !factor.weighing.covered)
        snprintf(
            reach, sizeof reach, " The series goes %s.",
            describe_span(span, steps->steps[0].begin_ns, steps->steps[steps->count - 1].end_ns));
    if (outside->count)
        text_list_addf(&report->warnings,
                       "%s of the run is outside the %s series %s (%s), so the fixed %.10g %s/kWh "
                       "is used for that time.%s",
                       units_duration(length, seconds), factor.name, factor.series->path, spans,
                       factor.fixed, factor.unit, reach);
}

static void warn_of_wall(struct report *report)
{
    struct text_list without = {0};
    if (!report->usage.wall.basis)
        return;
    for (size_t i = 0; i < report->host_count; i++) {
        const struct usage *usage = &report->hosts[i].usage;
        if (usage->total.basis && usage->runtime_s > 0 && !usage->wall.basis)
            text_list_add(&without, report->hosts[i].info.name);
    }
    warn_of_hosts(report, &without,
                  "has no wall energy; the footprint starts from its total instead.");
    if (report->factors.overhead_w > 0)
        text_list_addf(&report->warnings,
                       "The overhead of %g W is added to the wall energy, which already holds all "
                       "that the node draws. Keep it only for what is outside the node.",
                       report->factors.overhead_w);
}

int factors_conclude(struct report *report)
{
    if (find_outside(report, &report->factors.carbon_series) < 0 ||
        find_outside(report, &report->factors.price_series) < 0)
        return -ENOMEM;
    warn_of_outside(report, factor_of(report, true));
    warn_of_outside(report, factor_of(report, false));
    warn_of_wall(report);
    return 0;
}

#define FACTOR_TEXT 900

/* `origin` is the fixed value's, and may be NULL. */
static const char *describe(char text[FACTOR_TEXT], struct factor factor, const char *origin)
{
    char fixed[192], mean[UNITS_TEXT];
    snprintf(fixed, sizeof fixed, "%.*g %s/kWh%s%s%s", origin ? 6 : 10, factor.fixed, factor.unit,
             origin ? " (" : "", origin ? origin : "", origin ? ")" : "");
    bool partly = factor.series->outside.count;
    snprintf(mean, sizeof mean, "%.*g", fabs(factor.used) < 1e4 ? 4 : 10, factor.used);
    if (factor.weighing.covered > 0)
        snprintf(text, FACTOR_TEXT, "a mean of %s %s/kWh (\"%s\" in %s%s%s)", mean, factor.unit,
                 factor.series->column, factor.series->path, partly ? "; outside it, " : "",
                 partly ? fixed : "");
    else
        snprintf(text, FACTOR_TEXT, "%s", fixed);
    return text;
}

const char *factors_describe(char text[FACTORS_TEXT], const struct report *report)
{
    const struct factors *factors = &report->factors;
    char overhead[64] = "", carbon[FACTOR_TEXT], price[FACTOR_TEXT];
    if (factors->overhead_w > 0)
        snprintf(overhead, sizeof overhead, ", %g W of overhead per node", factors->overhead_w);
    snprintf(text, FACTORS_TEXT, "PUE %g%s, %s, %s", factors->pue, overhead,
             describe(carbon, factor_of(report, true), factors->carbon_origin),
             describe(price, factor_of(report, false), NULL));
    return text;
}

const char *factors_describe_wall(char text[FACTORS_TEXT], const struct report *report)
{
    const struct wall_model *model = &report->factors.model;
    char error[64] = "its error is not known", formula[WALL_FORMULA_TEXT];
    if (!isnan(report->usage.wall_error_pct))
        snprintf(error, sizeof error, "it was within %.1f%% on held-out data",
                 report->usage.wall_error_pct);
    if (report->models_differ)
        snprintf(text, FACTORS_TEXT, "from each host's own model; at worst, %s", error);
    else
        snprintf(text, FACTORS_TEXT, "from the model %s, %s; %s", report->factors.model_path,
                 wall_model_formula(formula, model), error);
    return text;
}

static void put_series(json_object *parent, const char *key, const struct report *report,
                       struct factor factor, const char *fixed_origin)
{
    if (!factor.series->path[0]) {
        json_put(parent, key, NULL);
        return;
    }
    json_object *object = json_put_object(parent, key);
    json_put_text(object, "file", factor.series->path);
    json_put_text(object, "column", factor.series->column);
    json_put_number(object, "coverage",
                    footprint_coverage(&report->usage, &report->factors, factor.weighing));
    json_put_number(object, "fallback", factor.fixed);
    if (fixed_origin)
        json_put_text(object, "fallback_source", fixed_origin);
    json_object *outside = json_put_array(object, "outside");
    for (size_t i = 0; i < factor.series->outside.count; i++) {
        const struct step *hole = &factor.series->outside.steps[i];
        char time[UNITS_TEXT];
        json_object *item = json_add_object(outside);
        json_put_text(item, "start", time_for_programs(time, hole->begin_ns));
        json_put_text(item, "end", time_for_programs(time, hole->end_ns));
    }
}

static void put_model(json_object *parent, const struct report *report)
{
    const struct wall_model *model = &report->factors.model;
    if (!report->usage.wall.basis) {
        json_put(parent, "model", NULL);
        return;
    }
    char parts[WALL_PARTS_TEXT];
    json_object *object = json_put_object(parent, "model");
    json_put_text(object, "file", report->factors.model_path);
    json_put_number(object, "constant_w", report->models_differ ? NAN : model->constant_w);
    json_put_number(object, "slope", report->models_differ ? NAN : model->slope);
    json_put_text(object, "components", wall_parts_text(parts, model->node.parts, " "));
    json_put_number(object, "error_pct", report->usage.wall_error_pct);
}

void factors_put_json(const struct report *report, json_object *object)
{
    const struct factors *factors = &report->factors;
    struct factor carbon = factor_of(report, true), price = factor_of(report, false);
    json_put_number(object, "pue", factors->pue);
    json_put_number(object, "overhead_w", factors->overhead_w);
    json_put_number(object, "carbon_intensity_g_per_kwh", carbon.used);
    json_put_text(object, "carbon_source",
                  carbon.weighing.covered > 0 ? carbon.series->path : factors->carbon_origin);
    json_put_number(object, "price_per_kwh", price.used);
    json_put_text(object, "currency", factors->currency);
    put_series(object, "carbon_series", report, carbon, factors->carbon_origin);
    put_series(object, "price_series", report, price, NULL);
    put_model(object, report);
}
