/* The providers of emission factors. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/country.h"
#include "base/array.h"
#include "server/grid/feed.h"
#include "server/grid/file.h"

#define FILE_PERIOD_S 60

enum grid_option {
    GRID_COUNTRY,
    GRID_INTENSITY,
    GRID_FILE,
    GRID_FILE_COLUMN,
    GRID_FILE_TIME,
    GRID_FILE_UNIT,
    GRID_FILE_ZONE,
    GRID_RTE,
    GRID_RTE_URL,
    GRID_EMAPS_ZONE,
    GRID_EMAPS_TOKEN,
    GRID_EMAPS_URL,
    GRID_UK_REGION,
    GRID_UK_URL,
    GRID_WATTTIME_REGION,
    GRID_WATTTIME_LOGIN,
    GRID_WATTTIME_SIGNAL,
    GRID_WATTTIME_URL,
    GRID_PERIOD,
    GRID_TIMEOUT,
    GRID_NONE
};

static const struct option_spec options[] = {
    [GRID_COUNTRY] = {"country", OPTION_TEXT, FOR_SERVE, "CODE", NULL,
                      "use this country's carbon intensity (FR, FRA); by default the world's",
                      .max = 63},
    [GRID_INTENSITY] = {"carbon_intensity", OPTION_NUMBER, FOR_SERVE, "G", NULL,
                        "grams of CO2e per kWh, in place of a country", 0, 5000},
    [GRID_FILE] = {"carbon_file", OPTION_TEXT, FOR_SERVE, "FILE", NULL,
                   "intensities over time, as CSV; read again when it changes", INPUT_FILE},
    [GRID_FILE_COLUMN] = {"carbon_column", OPTION_TEXT, FOR_SERVE, "NAME", NULL,
                          "the column of intensities"},
    [GRID_FILE_TIME] = {"carbon_time", OPTION_TEXT, FOR_SERVE, "NAME", NULL,
                        "the column of their times"},
    [GRID_FILE_UNIT] = {"carbon_unit", OPTION_TEXT, FOR_SERVE, "UNIT", NULL,
                        "their unit: g/kWh, kg/MWh, lbs/MWh, ..."},
    [GRID_FILE_ZONE] = {"carbon_zone", OPTION_TEXT, FOR_SERVE, "NAME", NULL,
                        "their zone, if there are several"},
    [GRID_RTE] = {"rte", OPTION_SWITCH, FOR_SERVE, NULL, "no",
                  "fetch France's intensities from RTE \u00e9CO2mix"},
    [GRID_RTE_URL] = {"rte_url", OPTION_TEXT, FOR_SERVE, "URL", "https://odre.opendatasoft.com",
                      "of that service", .max = 1023},
    [GRID_EMAPS_ZONE] = {"emaps_zone", OPTION_TEXT, FOR_SERVE, "ZONE", NULL,
                         "fetch this zone's from Electricity Maps (DE, US-CAL-CISO)", .max = 63},
    [GRID_EMAPS_TOKEN] = {"emaps_token_file", OPTION_TEXT, FOR_SERVE, "FILE", NULL,
                          "holds the token for it", INPUT_FILE},
    [GRID_EMAPS_URL] = {"emaps_url", OPTION_TEXT, FOR_SERVE, "URL",
                        "https://api.electricitymaps.com", "of that service", .max = 1023},
    [GRID_UK_REGION] = {"uk_region", OPTION_TEXT, FOR_SERVE, "REGION", NULL,
                        "fetch from the UK Carbon Intensity API: national, a region's number, or "
                        "the first half of a postcode",
                        .max = 15},
    [GRID_UK_URL] = {"uk_url", OPTION_TEXT, FOR_SERVE, "URL", "https://api.carbonintensity.org.uk",
                     "of that service", .max = 1023},
    [GRID_WATTTIME_REGION] = {"watttime_region", OPTION_TEXT, FOR_SERVE, "REGION", NULL,
                              "fetch this region's from WattTime (CAISO_NORTH)", .max = 63},
    [GRID_WATTTIME_LOGIN] = {"watttime_login_file", OPTION_TEXT, FOR_SERVE, "FILE", NULL,
                             "holds USER:PASSWORD for it", INPUT_FILE},
    [GRID_WATTTIME_SIGNAL] = {"watttime_signal", OPTION_TEXT, FOR_SERVE, "NAME", "co2_moer",
                              "co2_moer, the marginal rate, or co2_aoer, the average", .max = 31},
    [GRID_WATTTIME_URL] = {"watttime_url", OPTION_TEXT, FOR_SERVE, "URL",
                           "https://api.watttime.org", "of that service", .max = 1023},
    [GRID_PERIOD] = {"carbon_period", OPTION_NUMBER, FOR_SERVE, "SECONDS", "900",
                     "between requests for the latest intensities", 0.01, 6 * HOUR_S},
    [GRID_TIMEOUT] = {"carbon_timeout", OPTION_NUMBER, FOR_SERVE, "SECONDS", "30",
                      "that one such request may take", 0.1, 600},
};

/* The first that is set up is the default, so the marginal rate comes last. */
static const struct binding {
    const struct service *service;
    enum grid_option on, url, secret, signal;
} bindings[] = {
    {&rte_service, GRID_RTE, GRID_RTE_URL, GRID_NONE, GRID_NONE},
    {&emaps_service, GRID_EMAPS_ZONE, GRID_EMAPS_URL, GRID_EMAPS_TOKEN, GRID_NONE},
    {&uk_service, GRID_UK_REGION, GRID_UK_URL, GRID_NONE, GRID_NONE},
    {&watttime_service, GRID_WATTTIME_REGION, GRID_WATTTIME_URL, GRID_WATTTIME_LOGIN,
     GRID_WATTTIME_SIGNAL},
};

struct grid {
    struct grid_file file;
    struct feed feeds[ARRAY_LENGTH(bindings)];
};

static bool is_set(const struct setting *setting)
{
    return setting->text && setting->number != 0 && strcmp(setting->text, CONFIG_NO_INPUT) != 0;
}

static int add_constants(const struct setting *settings, struct site *site, struct error *err)
{
    const struct setting *code = &settings[GRID_COUNTRY];
    const struct country *country = country_find(code->text ? code->text : "world");
    if (!country)
        return error_set(err, -EINVAL, "%s: unknown country \"%s\"", code->place, code->text);
    struct provider yearly = {"country", "", "A yearly average.", country->g_per_kwh};
    snprintf(yearly.title, sizeof yearly.title, "%s, %s", country->name, country_origin(country));
    struct provider fixed = {"fixed", "Set by the site", "One value for all times.",
                             settings[GRID_INTENSITY].number};
    int rc = site_add_provider(site, &yearly, err);
    return rc < 0 || isnan(fixed.g_per_kwh) ? rc : site_add_provider(site, &fixed, err);
}

static int reload_file(void *state, struct task_run *run, struct error *err)
{
    return grid_file_load(state, run->store, err);
}

static int add_file(struct grid_file *file, const struct module_setup *setup, struct site *site,
                    struct error *err)
{
    const struct setting *settings = setup->settings;
    *file = (struct grid_file){settings[GRID_FILE].text,
                               {SERIES_CARBON, settings[GRID_FILE_COLUMN].text,
                                settings[GRID_FILE_TIME].text, settings[GRID_FILE_UNIT].text,
                                settings[GRID_FILE_ZONE].text, setup->date_order}};
    struct store *store;
    int rc = store_open(setup->data, &store, err);
    if (rc == 0)
        rc = grid_file_load(file, store, err);
    store_close(store);
    struct provider provider = {GRID_FILE_NAME, "", "Intensities from the site's own file.", NAN};
    TEXT_COPY(provider.title, basename(file->path));
    struct task task = {"carbon-file", fmin(settings[GRID_PERIOD].number, FILE_PERIOD_S),
                        reload_file, file};
    if (rc == 0)
        rc = site_add_provider(site, &provider, err);
    return rc < 0 ? rc : site_add_task(site, &task, err);
}

static int check_binding(const struct binding *binding, const struct setting *settings,
                         struct error *err)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    const struct setting *on = &settings[binding->on], *url = &settings[binding->url];
    char flag[CONFIG_NAME_BYTES], secret[WEB_SECRET_BYTES];
    if (on->text[strspn(on->text, plain)])
        return error_set(err, -EINVAL, "%s: \"%s\" may hold only letters, digits, - and _",
                         on->place, on->text);
    if (!text_after(url->text, "https://") && !text_after(url->text, "http://"))
        return error_set(err, -EINVAL, "%s: it must begin with https:// or http://", url->place);
    const struct setting *signal = binding->signal == GRID_NONE ? NULL : &settings[binding->signal];
    if (signal && strcmp(signal->text, "co2_moer") != 0 && strcmp(signal->text, "co2_aoer") != 0)
        return error_set(err, -EINVAL, "%s: it must be co2_moer or co2_aoer", signal->place);
    if (binding->secret == GRID_NONE)
        return 0;
    const struct setting *file = &settings[binding->secret];
    if (!file->text)
        return error_set(err, -EINVAL, "%s needs %s", on->place,
                         config_flag_name(&options[binding->secret], flag));
    struct error cause;
    int rc = web_read_secret(file->text, secret, &cause);
    return rc < 0 ? error_set(err, rc, "%s: %s", file->place, cause.text) : 0;
}

static int add_feed(struct feed *feed, const struct binding *binding,
                    const struct setting *settings, struct site *site, struct error *err)
{
    int rc = check_binding(binding, settings, err);
    if (rc < 0)
        return rc;
    const struct service *service = feed->service = binding->service;
    feed->web = (struct web){settings[binding->url].text, settings[GRID_TIMEOUT].number};
    feed->zone = options[binding->on].type == OPTION_SWITCH ? "France" : settings[binding->on].text;
    feed->signal = binding->signal == GRID_NONE ? "" : settings[binding->signal].text;
    feed->secret_file = binding->secret == GRID_NONE ? NULL : settings[binding->secret].text;
    feed->period_s = settings[GRID_PERIOD].number;
    struct provider provider = {.g_per_kwh = NAN};
    TEXT_COPY(provider.name, service->name);
    TEXT_COPY(provider.explanation, service->explanation);
    snprintf(provider.title, sizeof provider.title, "%s, %s%s%s", feed->zone, service->title,
             feed->signal[0] ? " " : "", feed->signal);
    rc = site_add_provider(site, &provider, err);
    struct task task = {service->name, feed->period_s, feed_run, feed};
    return rc < 0 ? rc : site_add_task(site, &task, err);
}

static int start(const struct module_setup *setup, struct site *site, void **state,
                 struct error *err)
{
    struct grid *grid = *state = calloc(1, sizeof *grid);
    int rc = grid ? add_constants(setup->settings, site, err) : error_no_memory(err);
    if (rc == 0 && is_set(&setup->settings[GRID_FILE]))
        rc = add_file(&grid->file, setup, site, err);
    for (size_t i = 0; rc == 0 && i < ARRAY_LENGTH(bindings); i++) {
        if (is_set(&setup->settings[bindings[i].on]))
            rc = add_feed(&grid->feeds[i], &bindings[i], setup->settings, site, err);
    }
    return rc;
}

static void stop(void *state)
{
    struct grid *grid = state;
    for (size_t i = 0; i < ARRAY_LENGTH(grid->feeds); i++)
        web_close(&grid->feeds[i].web);
    free(grid);
}

const struct module grid_module = {options, ARRAY_LENGTH(options), start, stop};
