/* For github-action-benchmark, with the metrics and units that the run was made with. */
#include <json-c/json.h>
#include <string.h>

#include "base/array.h"
#include "format/perun/formats.h"

static bool is_listed(const char *list, const char *word)
{
    while (*(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ", ");
        if (strncasecmp(list, word, length) == 0 && !word[length])
            return true;
        list += length;
    }
    return false;
}

static const char *prefix_of(const struct perun_item *run, const char *unit)
{
    static const char *const settings[][3] = {{"J", "benchmarking.units.joule", "k"},
                                              {"s", "benchmarking.units.second", ""},
                                              {"W", "benchmarking.units.watt", ""},
                                              {"%", "benchmarking.units.percent", ""},
                                              {"B", "benchmarking.units.byte", "G"}};
    for (size_t i = 0; i < ARRAY_LENGTH(settings); i++) {
        const char *prefix = perun_text(run, settings[i][1], settings[i][2]);
        if (strcmp(unit, settings[i][0]) == 0 && !isnan(perun_prefix_factor(prefix)))
            return prefix;
    }
    return "";
}

static void put_number(json_object *entry, const char *key, double value)
{
    char text[PERUN_NUMBER_BYTES];
    if (isfinite(value))
        json_object_object_add(
            entry, key, json_object_new_double_s(value, perun_spell_real(text, value, false)));
}

static void add_entry(json_object *entries, const struct perun_item *run, const char *subject,
                      const struct perun_item *metric, double mean, double deviation)
{
    char text[1024];
    const char *unit = perun_text(metric, "unit", ""), *prefix = prefix_of(run, unit);
    double factor = perun_prefix_factor(prefix) / perun_number(metric, "mag");
    if (!isfinite(mean / factor))
        return;
    json_object *entry = json_object_new_object();
    snprintf(text, sizeof text, "%s_%s - %s", subject, run->name, metric->name);
    json_object_object_add(entry, "name", json_object_new_string(text));
    snprintf(text, sizeof text, "%s%s", prefix, unit);
    json_object_object_add(entry, "unit", json_object_new_string(text));
    put_number(entry, "value", mean / factor);
    put_number(entry, "range", deviation / factor);
    json_object_array_add(entries, entry);
}

static const struct perun_item *region_in(const struct perun_item *round, const char *name)
{
    return perun_group(perun_group(round, "regions"), name);
}

static void add_region(json_object *entries, const struct perun_item *run,
                       const struct perun_item *region)
{
    const char *wanted = perun_text(run, "benchmarking.region_metrics", "runtime,power");
    PERUN_EACH (metric, perun_region_metrics(region), PERUN_GROUP) {
        if (!is_listed(wanted, metric->name))
            continue;
        struct spread means = {0};
        PERUN_EACH_NODE (round, run) {
            const struct perun_item *same = perun_region_metrics(region_in(round, region->name));
            spread_add(&means, perun_number(perun_group(same, metric->name), "mean"));
        }
        if (means.count)
            add_entry(entries, run, perun_text(region, "id", region->name), metric, means.mean,
                      means.count > 1 ? perun_deviation(&means) : NAN);
    }
}

static bool is_first_of_its_name(const struct perun_item *run, const struct perun_item *region)
{
    PERUN_EACH_NODE (round, run) {
        if (region_in(round, region->name))
            return region_in(round, region->name) == region;
    }
    return false;
}

void perun_bench_write(const struct perun_item *app, const struct perun_item *run, FILE *out)
{
    json_object *entries = json_object_new_array();
    PERUN_EACH (metric, perun_group(run, "metrics"), PERUN_GROUP) {
        if (is_listed(perun_text(run, "benchmarking.metrics", "runtime,energy"), metric->name))
            add_entry(entries, run, app->name, metric, perun_number(metric, "mean"),
                      perun_number(metric, "std"));
    }
    PERUN_EACH_NODE (round, run) {
        PERUN_EACH (region, perun_group(round, "regions"), PERUN_GROUP) {
            if (is_first_of_its_name(run, region))
                add_region(entries, run, region);
        }
    }
    fputs(json_object_to_json_string_ext(entries, JSON_C_TO_STRING_PRETTY |
                                                      JSON_C_TO_STRING_SPACED |
                                                      JSON_C_TO_STRING_NOSLASHESCAPE),
          out);
    json_object_put(entries);
}
