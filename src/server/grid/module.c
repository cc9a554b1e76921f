/* The providers of emission factors. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "analysis/country.h"
#include "base/array.h"
#include "server/module.h"

enum {
    GRID_COUNTRY,
    GRID_INTENSITY
};

static const struct option_spec options[] = {
    [GRID_COUNTRY] = {"country", OPTION_TEXT, FOR_SERVE, "CODE", NULL,
                      "use this country's carbon intensity (FR, FRA); by default the world's",
                      .max = 63},
    [GRID_INTENSITY] = {"carbon_intensity", OPTION_NUMBER, FOR_SERVE, "G", NULL,
                        "grams of CO2e per kWh, in place of a country", 0, 5000},
};

static int start(const struct module_setup *setup, struct site *site, void **state,
                 struct error *err)
{
    (void)state;
    const struct setting *code = &setup->settings[GRID_COUNTRY];
    const struct country *country = country_find(code->text ? code->text : "world");
    if (!country)
        return error_set(err, -EINVAL, "%s: unknown country \"%s\"", code->place, code->text);
    struct provider yearly = {"country", "", "A yearly average.", country->g_per_kwh};
    snprintf(yearly.title, sizeof yearly.title, "%s, %s", country->name, country_origin(country));
    struct provider fixed = {"fixed", "Set by the site", "One value for all times.",
                             setup->settings[GRID_INTENSITY].number};
    int rc = site_add_provider(site, &yearly, err);
    return rc < 0 || isnan(fixed.g_per_kwh) ? rc : site_add_provider(site, &fixed, err);
}

const struct module grid_module = {options, ARRAY_LENGTH(options), start};
