#include "format/perun/layout.h"

#include <ctype.h>
#include <float.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

const struct perun_unit perun_seconds = {"s", 1, PERUN_FLOAT32},
                        perun_watts = {"W", 1, PERUN_FLOAT32},
                        perun_percent = {"%", 1, PERUN_FLOAT32},
                        perun_bytes = {"B", 1, PERUN_UINT64};
static const struct perun_unit joules = {"J", 1, PERUN_FLOAT32}, grams = {"g", 1, PERUN_FLOAT32},
                               plain = {"", 1, PERUN_FLOAT32};

/* perun's reader fails on a name that it does not know. */
static const struct metric_kind {
    const char *name;
    const struct perun_unit *unit;
    const char *aggregate;
} kinds[] = {
    {"RUNTIME", &perun_seconds, "max"},
    {"ENERGY", &joules, "sum"},
    {"POWER", &perun_watts, "sum"},
    {"CPU_ENERGY", &joules, "sum"},
    {"CPU_POWER", &perun_watts, "sum"},
    {"CPU_UTIL", &perun_percent, "mean"},
    {"GPU_ENERGY", &joules, "sum"},
    {"GPU_POWER", &perun_watts, "sum"},
    {"GPU_UTIL", &perun_percent, "mean"},
    {"GPU_MEM", &perun_bytes, "sum"},
    {"DRAM_ENERGY", &joules, "sum"},
    {"DRAM_POWER", &perun_watts, "sum"},
    {"DRAM_MEM", &perun_bytes, "sum"},
    {"OTHER_ENERGY", &joules, "sum"},
    {"OTHER_POWER", &perun_watts, "sum"},
    {"OTHER_UTIL", &perun_percent, "mean"},
    {"NET_READ", &perun_bytes, "sum"},
    {"NET_WRITE", &perun_bytes, "sum"},
    {"DISK_READ", &perun_bytes, "sum"},
    {"DISK_WRITE", &perun_bytes, "sum"},
    {"N_RUNS", &plain, "sum"},
    {"MONEY", &plain, "sum"},
    {"CO2", &grams, "sum"},
};

static const struct metric_kind *find_kind(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        if (strcasecmp(kinds[i].name, name) == 0)
            return &kinds[i];
    }
    return NULL;
}

bool perun_is_metric(const char *name)
{
    return find_kind(name) != NULL;
}

const char *perun_free_name(struct perun_tree *tree, const struct perun_item *siblings,
                            const char *name)
{
    char step[320];
    text_copy(step, sizeof step - 24, name[0] && strcmp(name, ".") != 0 ? name : "_");
    for (char *slash = step; (slash = strchr(slash, '/'));)
        *slash = '_';
    size_t length = strlen(step);
    if (perun_has_group(tree, siblings, step)) {
        uint64_t highest = 0, number;
        PERUN_EACH (sibling, siblings, PERUN_GROUP) {
            const char *rest = text_after(sibling->name, step);
            if (rest && *rest == '_' && text_to_u64(rest + 1, &number) && number > highest)
                highest = number;
        }
        snprintf(step + length, sizeof step - length, "_%llu", (unsigned long long)highest + 1);
    }
    return perun_keep_text(tree, step);
}

static struct perun_item *ensure_group(struct perun_tree *tree, struct perun_item *parent,
                                       const char *name)
{
    struct perun_item *group = perun_group(parent, name);
    return group ? group : perun_add(tree, parent, PERUN_GROUP, name);
}

struct perun_item *perun_add_node(struct perun_tree *tree, struct perun_item *parent,
                                  enum perun_level level, const char *id)
{
    struct perun_item *siblings = parent ? ensure_group(tree, parent, "nodes") : NULL;
    struct perun_item *node =
        perun_add(tree, siblings, PERUN_GROUP, perun_free_name(tree, siblings, id));
    perun_set_value(tree, node, "type", PERUN_INT64, (union perun_value){level});
    perun_add(tree, node, PERUN_GROUP, "metrics");
    perun_add(tree, node, PERUN_GROUP, "nodes");
    return node;
}

struct perun_item *perun_add_region(struct perun_tree *tree, struct perun_item *regions,
                                    const char *name)
{
    struct perun_item *region =
        perun_add(tree, regions, PERUN_GROUP, perun_free_name(tree, regions, name));
    perun_set_text(tree, region, "id", name);
    perun_set_value(tree, region, "processed", PERUN_BOOL, (union perun_value){1});
    perun_add(tree, region, PERUN_GROUP, "metrics");
    perun_add(tree, region, PERUN_GROUP, "raw_data");
    return region;
}

static void set_number(struct perun_tree *tree, struct perun_item *item, const char *name,
                       enum perun_type type, double number)
{
    perun_set_value(tree, item, name, type, perun_from_double(type, number));
}

void perun_describe(struct perun_tree *tree, struct perun_item *item, struct perun_unit unit)
{
    bool is_real = perun_is_real(unit.type);
    double most = unit.type == PERUN_UINT32 ? UINT32_MAX : unit.unit[0] == '%' ? 100 : FLT_MAX;
    bool is_footprint = strcmp(item->name, "MONEY") == 0 || strcmp(item->name, "CO2") == 0;
    perun_set_text(tree, item, "unit", unit.unit);
    set_number(tree, item, "mag", PERUN_FLOAT64, unit.magnitude);
    perun_set_text(tree, item, "dtype", perun_type_names[unit.type]);
    set_number(tree, item, "valid_min", unit.type, 0);
    set_number(tree, item, "valid_max", unit.type, most);
    set_number(tree, item, "fill", unit.type, is_footprint ? 0 : is_real ? -1 : most);
}

static struct perun_item *begin_metric(struct perun_tree *tree, struct perun_item *metrics,
                                       const struct metric_kind *kind)
{
    char type[32] = "";
    for (size_t i = 0; kind->name[i]; i++)
        type[i] = (char)tolower(kind->name[i]);
    struct perun_item *metric = ensure_group(tree, metrics, kind->name);
    perun_describe(tree, metric, *kind->unit);
    perun_set_text(tree, metric, "type", type);
    return metric;
}

void perun_set_metric(struct perun_tree *tree, struct perun_item *node, const char *name,
                      double value)
{
    const struct metric_kind *kind = find_kind(name);
    if (!kind || !isfinite(value))
        return;
    struct perun_item *metric = begin_metric(tree, ensure_group(tree, node, "metrics"), kind);
    perun_set_text(tree, metric, "agg_type", kind->aggregate);
    set_number(tree, metric, "value", kind->unit->type, value);
}

void perun_set_statistics(struct perun_tree *tree, struct perun_item *metrics, const char *name,
                          const struct spread *spread)
{
    const struct metric_kind *kind = find_kind(name);
    if (!kind || !spread->count)
        return;
    struct perun_item *metric = begin_metric(tree, metrics, kind);
    enum perun_type type = kind->unit->type;
    set_number(tree, metric, "sum", type, spread->mean * (double)spread->count);
    set_number(tree, metric, "mean", type, spread->mean);
    set_number(tree, metric, "std", type, perun_deviation(spread));
    set_number(tree, metric, "max", type, spread->most);
    set_number(tree, metric, "min", type, spread->least);
}

double perun_deviation(const struct spread *spread)
{
    struct spread of_population = *spread;
    of_population.count++;
    return spread_deviation(&of_population);
}

double perun_metric(const struct perun_item *node, const char *name)
{
    const struct perun_item *metric = perun_group(perun_group(node, "metrics"), name);
    double value = perun_number(metric, "value");
    return isnan(value) ? perun_number(metric, "mean") : value;
}

static void gather(const struct perun_item *node, const char *name, struct spread *spread)
{
    PERUN_EACH_NODE (child, node)
        spread_add(spread, perun_metric(child, name));
}

void perun_summarise(struct perun_tree *tree, struct perun_item *node)
{
    double level = perun_number(node, "type");
    for (const struct metric_kind *kind = kinds; kind < kinds + ARRAY_LENGTH(kinds); kind++) {
        struct spread spread = {0};
        if (level == PERUN_APP) {
            PERUN_EACH_NODE (run, node)
                gather(run, kind->name, &spread);
        } else {
            gather(node, kind->name, &spread);
        }
        if (level <= PERUN_RUN)
            perun_set_statistics(tree, ensure_group(tree, node, "metrics"), kind->name, &spread);
        else if (spread.count)
            perun_set_metric(tree, node, kind->name,
                             strcmp(kind->aggregate, "max") == 0 ? spread.most
                             : strcmp(kind->aggregate, "mean") == 0
                                 ? spread.mean
                                 : spread.mean * (double)spread.count);
    }
}

struct perun_item *perun_add_file(struct perun_tree *tree, const char *app, const char *started)
{
    struct perun_item *root = perun_add(tree, NULL, PERUN_GROUP, "/");
    struct perun_item *node = perun_adopt(tree, root, perun_add_node(tree, NULL, PERUN_APP, app));
    perun_set_text(tree, node, "creation_dt", started);
    perun_set_text(tree, node, "last_execution_dt", started);
    return root;
}

struct perun_item *perun_append_run(struct perun_tree *tree, struct perun_item *app,
                                    const struct perun_item *run)
{
    struct perun_item *runs = ensure_group(tree, app, "nodes");
    const char *id = perun_free_name(tree, runs, run->name);
    struct perun_item *added = perun_adopt(tree, runs, run);
    added->name = id;
    const char *started = perun_text(run, "execution_dt", "");
    if (strcmp(started, perun_text(app, "last_execution_dt", "")) > 0)
        perun_set_text(tree, app, "last_execution_dt", started);
    if (strcmp(started, perun_text(app, "creation_dt", "")) < 0)
        perun_set_text(tree, app, "creation_dt", started);
    perun_summarise(tree, app);
    return added;
}

/* Type 1 was a series of rounds, and type 2 a single one. */
static void add_early_run(struct perun_tree *tree, struct perun_item *app,
                          const struct perun_item *top)
{
    struct perun_item *run = perun_add_node(tree, NULL, PERUN_RUN, top->name);
    struct perun_item *rounds = perun_group(run, "nodes");
    if (perun_number(top, "type") == 2)
        perun_adopt(tree, rounds, top)->name = "0";
    else
        PERUN_EACH_NODE (round, top)
            perun_adopt(tree, rounds, round);
    perun_set_text(tree, run, "execution_dt", perun_text(top, "startime", ""));
    perun_summarise(tree, run);
    perun_append_run(tree, app, run);
}

struct perun_item *perun_app_of(struct perun_tree *tree, const struct perun_item *root)
{
    struct perun_item *first = perun_first(root, PERUN_GROUP);
    double type = perun_number(first, "type");
    if (!perun_group(first, "nodes") || (type != 1 && type != 2))
        return NULL;
    if (type == PERUN_APP && !perun_text(first, "startime", NULL))
        return first;
    struct perun_item *app = perun_first(perun_add_file(tree, perun_text(first, "app_name", "app"),
                                                        perun_text(first, "startime", "")),
                                         PERUN_GROUP);
    PERUN_EACH (top, root, PERUN_GROUP)
        add_early_run(tree, app, top);
    return app;
}

struct perun_item *perun_find_run(const struct perun_item *app, const char *id)
{
    if (id)
        return perun_group(perun_group(app, "nodes"), id);
    struct perun_item *latest = NULL;
    PERUN_EACH_NODE (run, app) {
        if (strcmp(perun_text(run, "execution_dt", ""), perun_text(latest, "execution_dt", "")) >=
            0)
            latest = run;
    }
    return latest;
}
