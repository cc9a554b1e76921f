/* Numbers as perun's files spell them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/perun/formats.h"

static const struct {
    const char *symbol;
    double factor;
} prefixes[] = {{"T", 1e12}, {"G", 1e9},       {"M", 1e6},  {"k", 1e3},  {"", 1},
                {"m", 1e-3}, {"\u00b5", 1e-6}, {"n", 1e-9}, {"p", 1e-12}};

double perun_prefix_factor(const char *symbol)
{
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        if (strcmp(prefixes[i].symbol, symbol) == 0)
            return prefixes[i].factor;
    }
    return NAN;
}

const char *perun_prefix_for(double value)
{
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        if (value > prefixes[i].factor)
            return prefixes[i].symbol;
    }
    return "";
}

const char *perun_spell_real(char text[PERUN_NUMBER_BYTES], double value, bool as_float32)
{
    if (!isfinite(value))
        return isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    if (fabs(value) < 1e15 && value == (double)(int64_t)value) {
        snprintf(text, PERUN_NUMBER_BYTES, "%" PRId64 ".0", (int64_t)value);
        return text;
    }
    for (int digits = as_float32 ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, PERUN_NUMBER_BYTES, "%.*g", digits, value);
        if (as_float32 ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value)
            break;
    }
    return text;
}

const char *perun_spell(char text[PERUN_NUMBER_BYTES], enum perun_type type,
                        union perun_value value, bool as_float32)
{
    if (perun_is_real(type))
        return perun_spell_real(text, value.real, as_float32 && type == PERUN_FLOAT32);
    if (perun_is_signed(type))
        snprintf(text, PERUN_NUMBER_BYTES, "%" PRId64, (int64_t)value.whole);
    else
        snprintf(text, PERUN_NUMBER_BYTES, "%" PRIu64, value.whole);
    return text;
}
