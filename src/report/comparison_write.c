/* A comparison as text and as JSON. */
#include "base/table.h"
#include "base/units.h"
#include "report/comparison.h"
#include "report/json_build.h"

#define SCHEMA 1

static const char *const verdict_names[] = {NULL, "unknown", "within", "beyond"};

struct table change_table(const char *heading, bool with_noise)
{
    return table_start(
        (const char *[]){heading, "Before", "After", "Change", with_noise ? "Noise" : NULL, NULL});
}

void change_add_cells(struct table *table, const struct change *change)
{
    if (isfinite(change->percent))
        table_add(table, "%+.1f%%", change->percent);
    else
        table_add(table, "-");
    if (table->columns == 5)
        table_add(table, "%s", change->verdict ? verdict_names[change->verdict] : "-");
}

static void add_change(struct table *table, const char *label, const char *suffix,
                       const struct change *change, const char *(*format)(char *, double))
{
    char text[UNITS_TEXT];
    if (!change->before.count && !change->after.count)
        return;
    table_add(table, "%s%s", label, suffix);
    table_add(table, "%s%s", change->modelled[0] ? "~" : "",
              format(text, mean_or_unknown(&change->before)));
    table_add(table, "%s%s", change->modelled[1] ? "~" : "",
              format(text, mean_or_unknown(&change->after)));
    change_add_cells(table, change);
}

static void print_run(const char *label, const struct report *report, uint64_t rounds, FILE *out)
{
    paragraph_print(out, 2, "%s: %s%s%s, %s%llu round%s", label, report->app,
                    report->is_log ? "" : ", run ", report->run_id, rounds > 1 ? "mean of " : "",
                    (unsigned long long)rounds, rounds == 1 ? "" : "s");
}

/* Returns whether any energy is interpolated. */
static bool print_regions(const struct comparison *comparison, FILE *out)
{
    bool interpolated = false;
    if (!comparison->region_count)
        return false;
    struct table table = change_table("Region", true);
    for (size_t i = 0; i < comparison->region_count; i++) {
        const struct region_change *region = &comparison->regions[i];
        add_change(&table, region->name, ": runtime", &region->runtime_s, units_duration);
        add_change(&table, region->name, region->interpolated ? ": energy*" : ": energy",
                   &region->energy_j, units_energy);
        interpolated |= region->interpolated;
    }
    fputc('\n', out);
    table_print(&table, out);
    return interpolated;
}

void comparison_write_text(const struct comparison *comparison, FILE *out)
{
    static const char *const labels[COMPONENT_COUNT] = {"CPU", "DRAM", "GPU", "Rest of the node"};
    print_run("Before", comparison->before, comparison->runtime_s.before.count, out);
    print_run("After", comparison->after, comparison->runtime_s.after.count, out);
    fputc('\n', out);
    struct table table = change_table("Per round", true);
    add_change(&table, "Runtime", "", &comparison->runtime_s, units_duration);
    add_change(&table, "Energy", "", &comparison->energy_j, units_energy);
    for (int i = 0; i < COMPONENT_COUNT; i++)
        add_change(&table, "  ", labels[i], &comparison->components_j[i], units_energy);
    add_change(&table, "Power", "", &comparison->power_w, units_power);
    table_print(&table, out);
    bool interpolated = print_regions(comparison, out);
    net_sides_write_text(comparison->network, out);

    fputc('\n', out);
    if (comparison->runtime_s.verdict <= VERDICT_NOISE_UNKNOWN)
        paragraph_print(out, 2,
                        "With one round the noise is unknown, so a change may be chance. Give both "
                        "runs --rounds 3 or more.");
    else
        paragraph_print(out, 2,
                        "Noise: whether the change is within or beyond the scatter of the rounds, "
                        "by Welch's t-test at 95%%.");
    if (comparison->energy_j.modelled[0] || comparison->energy_j.modelled[1])
        paragraph_print(out, 2, "~ Modelled, not measured.");
    if (interpolated)
        paragraph_print(out, 2, "* Interpolated: the calls are shorter than the sampling period.");
    for (size_t i = 0; i < comparison->warnings.count; i++)
        paragraph_print(out, 2, "Warning: %s", comparison->warnings.items[i]);
}

void change_put_json(json_object *parent, const char *key, const struct change *change)
{
    json_object *object = json_put_object(parent, key);
    json_put_spread(object, "before", &change->before);
    json_put_spread(object, "after", &change->after);
    json_put_number(object, "change",
                    mean_or_unknown(&change->after) - mean_or_unknown(&change->before));
    json_put_number(object, "change_pct", change->percent);
    json_put_text(object, "noise", verdict_names[change->verdict]);
}

static void put_run(json_object *object, const struct report *report, uint64_t rounds)
{
    json_put_text(object, "app", report->app);
    json_put_text(object, "run_id", report->run_id);
    json_put_bool(object, "complete", report->complete);
    json_put_whole(object, "exit_status", report->has_exit ? (double)report->exit_status : NAN);
    json_put_whole(object, "rounds", (double)rounds);
    json_object *basis = json_put_object(object, "basis");
    for (int i = 0; i < COMPONENT_COUNT; i++)
        json_put_text(basis, component_names[i], basis_names[report->usage.components[i].basis]);
}

void comparison_write_json(const struct comparison *comparison, FILE *out)
{
    json_object *root = json_object_new_object();
    json_put_whole(root, "schema", SCHEMA);
    put_run(json_put_object(root, "before"), comparison->before,
            comparison->runtime_s.before.count);
    put_run(json_put_object(root, "after"), comparison->after, comparison->runtime_s.after.count);
    change_put_json(root, "runtime_s", &comparison->runtime_s);
    json_object *energy = json_put_object(root, "energy_j");
    change_put_json(energy, "total", &comparison->energy_j);
    for (int i = 0; i < COMPONENT_COUNT; i++)
        change_put_json(energy, component_names[i], &comparison->components_j[i]);
    change_put_json(root, "power_w", &comparison->power_w);

    json_object *regions = json_put_array(root, "regions");
    for (size_t i = 0; i < comparison->region_count; i++) {
        const struct region_change *region = &comparison->regions[i];
        json_object *item = json_add_object(regions);
        json_put_text(item, "name", region->name);
        json_put_bool(item, "interpolated", region->interpolated);
        change_put_json(item, "runtime_s", &region->runtime_s);
        change_put_json(item, "energy_j", &region->energy_j);
    }
    net_sides_put_json(comparison->network, root);
    json_put_number(root, "threshold_pct", comparison->threshold_pct);
    json_object *exceeded = json_put_array(root, "exceeded");
    if (change_exceeds(&comparison->runtime_s, comparison->threshold_pct))
        json_object_array_add(exceeded, json_object_new_string("runtime"));
    if (change_exceeds(&comparison->energy_j, comparison->threshold_pct))
        json_object_array_add(exceeded, json_object_new_string("energy"));
    if (comparison_after_is_broken(comparison))
        json_object_array_add(exceeded, json_object_new_string("failure"));
    json_put_texts(root, "warnings", &comparison->warnings);
    json_print(root, out);
}
