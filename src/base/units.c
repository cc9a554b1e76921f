#include "base/units.h"

#include <math.h>
#include <stdio.h>

#include "base/array.h"

#define MOST_DECIMALS 12

static int decimals_for(double value)
{
    int decimals = 0;
    double size = value < 0 ? -value : value;
    for (; size > 0 && size < 99.95 && decimals < MOST_DECIMALS; decimals++)
        size *= 10;
    return decimals;
}

static const char *with_unit(char *text, double value, int decimals, const char *unit)
{
    if (isfinite(value))
        snprintf(text, UNITS_TEXT, "%.*f%s", decimals, value, unit);
    else
        snprintf(text, UNITS_TEXT, "-");
    return text;
}

static const char *scaled(char *text, double value, double step, const char *const *units,
                          size_t count)
{
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < count; unit++)
        value /= step;
    return with_unit(text, value, decimals_for(value), units[unit]);
}

const char *units_number(char text[UNITS_TEXT], double value)
{
    return with_unit(text, value, decimals_for(value / 10), "");
}

const char *units_money(char text[UNITS_TEXT], double value)
{
    return with_unit(text, value, value == 0 || value >= 0.1 ? 2 : decimals_for(value), "");
}

const char *units_energy(char text[UNITS_TEXT], double joules)
{
    static const char *const units[] = {" mJ", " J", " kJ", " MJ", " GJ", " TJ"};
    if (joules == 0)
        return with_unit(text, 0, 0, " J");
    return scaled(text, joules * 1000, 1000, units, ARRAY_LENGTH(units));
}

const char *units_power(char text[UNITS_TEXT], double watts)
{
    static const char *const units[] = {" W", " kW", " MW"};
    return watts < 1 ? with_unit(text, watts, 2, " W")
                     : scaled(text, watts, 1000, units, ARRAY_LENGTH(units));
}

const char *units_bytes(char text[UNITS_TEXT], double bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB"};
    size_t unit = 0;
    for (; bytes >= 1023.5 && unit + 1 < ARRAY_LENGTH(units); unit++)
        bytes /= 1024;
    return with_unit(text, bytes, unit ? decimals_for(bytes) : 0, units[unit]);
}

const char *units_duration(char text[UNITS_TEXT], double seconds)
{
    if (seconds > 0 && seconds < 0.9995)
        return with_unit(text, seconds * 1000, decimals_for(seconds * 1000), " ms");
    if (!(seconds >= 999.5 && seconds < 1e12))
        return with_unit(text, seconds, decimals_for(seconds), " s");
    long long whole = (long long)(seconds + 0.5);
    snprintf(text, UNITS_TEXT, "%lld:%02lld:%02lld", whole / 3600, whole / 60 % 60, whole % 60);
    return text;
}

const char *units_percent(char text[UNITS_TEXT], double percent)
{
    return with_unit(text, percent, percent > 0 && percent < 9.95, "%");
}
