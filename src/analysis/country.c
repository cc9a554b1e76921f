#include "analysis/country.h"

#include <stddef.h>
#include <strings.h>

#include "base/array.h"

#include "analysis/country_table.inc"

const struct country *country_find(const char *code)
{
    if (strcasecmp(code, "UK") == 0)
        code = "GB";
    for (const struct country *country = countries;
         *code && country < countries + ARRAY_LENGTH(countries); country++) {
        if (strcasecmp(code, country->alpha2) == 0 || strcasecmp(code, country->alpha3) == 0 ||
            strcasecmp(code, country->name) == 0)
            return country;
    }
    return NULL;
}

const char *country_origin(const struct country *country)
{
    return country == &countries[0] ? WORLD_ORIGIN : COUNTRY_ORIGIN;
}
