/* Yearly average carbon intensity of electricity, by country. */
#pragma once

struct country {
    char alpha2[3], alpha3[4]; /* ISO 3166; empty for the world */
    char name[48];
    double g_per_kwh;
};

/* By either code or by name, in any case; also "world" and "EU". NULL if unknown. */
const struct country *country_find(const char *code);

/* Where a country's figure comes from, for reports. */
const char *country_origin(const struct country *country);
