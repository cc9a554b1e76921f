#include "cli/reckoning.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/country.h"
#include "cli/options.h"

/* The options of a series follow its file's, in this order. */
enum {
    COLUMN_AFTER_FILE = 1,
    TIME_AFTER_FILE,
    UNIT_AFTER_FILE,
    ZONE_AFTER_FILE
};
_Static_assert(OPT_CARBON_ZONE == OPT_CARBON_FILE + ZONE_AFTER_FILE &&
                   OPT_PRICE_ZONE == OPT_PRICE_FILE + ZONE_AFTER_FILE,
               "the options of a series stay together");

static const enum option_id file_options[SERIES_KINDS] = {OPT_CARBON_FILE, OPT_PRICE_FILE};

/* The highest place that gives a fixed value for what this file has. */
static enum origin fixed_origin(const struct config *config, size_t file)
{
    const struct setting *got = config->settings;
    if (file == OPT_PRICE_FILE)
        return got[OPT_PRICE].origin;
    enum origin country = got[OPT_COUNTRY].origin, given = got[OPT_CARBON_INTENSITY].origin;
    return country > given ? country : given;
}

bool reckoning_overrides(const struct config *config, size_t index)
{
    bool is_rival = index == OPT_COUNTRY || index == OPT_CARBON_INTENSITY ||
                    index == OPT_CARBON_FILE || index == OPT_PRICE_FILE;
    return is_rival && config->settings[index].origin < fixed_origin(config, index);
}

static int choose_intensity(const struct config *config, struct factors *factors, struct error *err)
{
    const struct setting *code = &config->settings[OPT_COUNTRY];
    const struct setting *given = &config->settings[OPT_CARBON_INTENSITY];
    const struct country *world = country_find("world");
    const struct country *country = code->text ? country_find(code->text) : world;
    if (!country)
        return error_set(err, -EINVAL,
                         "%s: no figure for the country \"%s\"; give an ISO 3166 code such as FR "
                         "or FRA, or --carbon-intensity",
                         code->place, code->text);
    if (code->text && given->text && code->origin == given->origin)
        return error_set(err, -EINVAL, "%s and %s: give a country or a carbon intensity, not both",
                         code->place, given->place);
    if (given->origin > code->origin) {
        factors->carbon_g_per_kwh = given->number;
        TEXT_COPY(factors->carbon_origin, "as given");
    } else {
        factors->carbon_g_per_kwh = country->g_per_kwh;
        snprintf(factors->carbon_origin, sizeof factors->carbon_origin, "%s average, %s",
                 country == world ? "world" : country->name, country_origin(country));
    }
    return 0;
}

static void copy_option(char *to, size_t size, const struct config *config, size_t index)
{
    const char *text = config->settings[index].text;
    snprintf(to, size, "%s", text ? text : "");
}

static bool choose_file(const struct config *config, size_t file, struct factor_source *source)
{
    const char *path = config->settings[file].text;
    if (!path || strcmp(path, CONFIG_NO_INPUT) == 0 || reckoning_overrides(config, file))
        return false;
    copy_option(source->path, sizeof source->path, config, file);
    return true;
}

static void choose_series(const struct config *config, size_t file, struct factor_source *source)
{
    if (!choose_file(config, file, source))
        return;
    copy_option(source->column, SOURCE_OPTION_BYTES, config, file + COLUMN_AFTER_FILE);
    copy_option(source->time_column, SOURCE_OPTION_BYTES, config, file + TIME_AFTER_FILE);
    copy_option(source->unit, SOURCE_OPTION_BYTES, config, file + UNIT_AFTER_FILE);
    copy_option(source->zone, SOURCE_OPTION_BYTES, config, file + ZONE_AFTER_FILE);
    copy_option(source->date_order, SOURCE_OPTION_BYTES, config, OPT_DATE_ORDER);
}

int reckoning_from_config(const struct config *config, struct reckoning *reckoning,
                          struct error *err)
{
    *reckoning = (struct reckoning){
        .factors = {.pue = option_number(config, OPT_PUE),
                    .overhead_w = option_number(config, OPT_OVERHEAD),
                    .price_per_kwh = option_number(config, OPT_PRICE)},
        .analysis = {.from_ns = INT64_MIN,
                     .to_ns = INT64_MAX,
                     .use_model = !option_is_on(config, OPT_NO_MODEL),
                     .whole_node = option_is_on(config, OPT_WHOLE_NODE),
                     .cpu_rated_w = option_number(config, OPT_RATED_POWER),
                     .socket_idle_w = option_number(config, OPT_IDLE_POWER)},
        .currency_given = config->settings[OPT_CURRENCY].origin != ORIGIN_DEFAULT,
    };
    TEXT_COPY(reckoning->factors.currency, option_text(config, OPT_CURRENCY));
    for (int kind = 0; kind < SERIES_KINDS; kind++)
        choose_series(config, file_options[kind], &reckoning->series[kind]);
    choose_file(config, OPT_MODEL, &reckoning->model);
    int rc = advice_limits_read(&config->settings[OPT_ADVICE], &reckoning->advice, err);
    return rc < 0 ? rc : choose_intensity(config, &reckoning->factors, err);
}

bool reckoning_absolute_path(const char *path, char absolute[FACTOR_PATH_BYTES])
{
    char folder[PATH_MAX] = "", whole[2 * PATH_MAX];
    bool relative = path[0] != '/' && strcmp(path, CONFIG_NO_INPUT) != 0;
    bool known = !relative || getcwd(folder, sizeof folder);
    while (text_after(path, "./"))
        path += 1 + strspn(path + 1, "/");
    snprintf(whole, sizeof whole, "%s%s%s", folder, relative && folder[1] ? "/" : "", path);
    text_copy(absolute, FACTOR_PATH_BYTES, whole);
    return known && strcmp(absolute, whole) == 0;
}

static bool same_path(const char *a, const char *b)
{
    char left[FACTOR_PATH_BYTES], right[FACTOR_PATH_BYTES];
    return strcmp(a, b) == 0 || (*a && *b && reckoning_absolute_path(a, left) &&
                                 reckoning_absolute_path(b, right) && strcmp(left, right) == 0);
}

static bool same_source(const struct factor_source *a, const struct factor_source *b)
{
    return same_path(a->path, b->path) && !strcmp(a->column, b->column) &&
           !strcmp(a->time_column, b->time_column) && !strcmp(a->unit, b->unit) &&
           !strcmp(a->zone, b->zone) && !strcmp(a->date_order, b->date_order);
}

bool reckoning_same_factors(const struct reckoning *a, const struct reckoning *b)
{
    const struct factors *left = &a->factors, *right = &b->factors;
    bool same = left->pue == right->pue && left->overhead_w == right->overhead_w &&
                left->carbon_g_per_kwh == right->carbon_g_per_kwh &&
                left->price_per_kwh == right->price_per_kwh &&
                strcmp(left->currency, right->currency) == 0;
    for (int kind = 0; kind < SERIES_KINDS; kind++)
        same = same && same_source(&a->series[kind], &b->series[kind]) &&
               a->series[kind].as_recorded == b->series[kind].as_recorded;
    return same;
}

/*
 * A country and an intensity are two ways to set one thing, so either one replaces both. A fixed
 * value replaces a series too. How to read one file says nothing of another.
 */
static bool is_replaced(int index, int origin, const struct config *now,
                        const struct reckoning *recorded)
{
    if (index == OPT_COUNTRY || index == OPT_CARBON_INTENSITY || index == OPT_CARBON_FILE ||
        index == OPT_PRICE_FILE)
        return (int)fixed_origin(now, (size_t)index) >= origin;
    for (int kind = 0; kind < SERIES_KINDS; kind++) {
        int file = (int)file_options[kind];
        const struct setting *given = &now->settings[file];
        if (index > file && index <= file + ZONE_AFTER_FILE)
            return given->text && (int)given->origin >= origin &&
                   !same_path(given->text, recorded->series[kind].path);
    }
    return false;
}

/* `recorded` is needed only with `now`. */
static int merge(const struct run_info *info, const struct config *now,
                 const struct reckoning *recorded, struct reckoning *reckoning, struct error *err)
{
    struct config merged;
    int rc = config_init(&merged, option_specs, OPT_COUNT, err);
    for (size_t i = 0; rc == 0 && i < info->setting_count; i++) {
        const struct recorded_setting *setting = &info->settings[i];
        int index = config_find(&merged, setting->key);
        if (index >= 0 && !(now && is_replaced(index, setting->origin, now, recorded)))
            rc = config_set(&merged, (size_t)index, setting->value, setting->origin,
                            "the recording", err);
    }
    for (size_t i = 0; rc == 0 && now && i < OPT_COUNT; i++) {
        const struct setting *setting = &now->settings[i];
        if (option_specs[i].recorded && setting->origin != ORIGIN_DEFAULT)
            rc = config_set(&merged, i, setting->text, setting->origin, setting->place, err);
    }
    if (rc == 0)
        rc = reckoning_from_config(&merged, reckoning, err);
    config_clear(&merged);
    return rc;
}

/* A configuration that still names the run's file changes nothing. A flag asks for it afresh. */
static void note_own(struct factor_source *source, const struct factor_source *recorded,
                     const struct config *now, size_t file)
{
    source->as_recorded = source->path[0] && same_source(source, recorded) &&
                          !(now && now->settings[file].origin == ORIGIN_FLAG);
    if (source->as_recorded && source != recorded)
        memcpy(source->path, recorded->path, sizeof source->path);
}

int reckoning_from_recording(const struct run_info *info, const struct config *now,
                             struct reckoning *reckoning, struct error *err)
{
    struct reckoning earlier = {0};
    const struct reckoning *recorded = now ? &earlier : reckoning;
    /* What is wrong in the recording may be what `now` replaces. */
    if (now)
        merge(info, NULL, NULL, &earlier, err);
    int rc = merge(info, now, recorded, reckoning, err);
    if (rc < 0)
        return rc;
    for (int kind = 0; kind < SERIES_KINDS; kind++)
        note_own(&reckoning->series[kind], &recorded->series[kind], now, file_options[kind]);
    note_own(&reckoning->model, &recorded->model, now, OPT_MODEL);
    return 0;
}

void reckoning_record(const struct config *config, struct run_info *info)
{
    for (size_t i = 0; i < OPT_COUNT; i++) {
        const struct setting *setting = &config->settings[i];
        if (!option_specs[i].recorded || setting->origin == ORIGIN_DEFAULT)
            continue;
        char path[FACTOR_PATH_BYTES];
        if (option_specs[i].is_input)
            reckoning_absolute_path(setting->text, path);
        run_info_add_setting(info, option_specs[i].key,
                             option_specs[i].is_input ? path : setting->text, (int)setting->origin);
    }
}
