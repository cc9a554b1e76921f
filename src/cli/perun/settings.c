#include "cli/perun/settings.h"

#include <errno.h>
#include <regex.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "cli/commands.h"
#include "format/perun/formats.h"
#include "report/columns.h"

#define MOST_BYTES 4095

const struct perun_key_spec perun_keys[PERUN_KEYS] = {
    {"post-processing", "power_overhead", "0", "watts to add for each host", PERUN_A_NUMBER, 0,
     1e5},
    {"post-processing", "pue", "1.0", "the facility's power usage effectiveness", PERUN_A_NUMBER, 1,
     10},
    {"post-processing", "emissions_factor", "230.0", "grams of CO2e per kWh", PERUN_A_NUMBER, 0,
     5000},
    {"post-processing", "price_factor", "0.2678", "price of a kWh", PERUN_A_NUMBER, 0, 1e9},
    {"post-processing", "price_unit", "\u20ac", "currency of the price", .max = 15},
    {"monitor", "sampling_period", "1", "seconds between readings", PERUN_A_NUMBER, 0.001, 86400},
    {"monitor", "queue_timeout", "60", "seconds to wait for the other hosts", PERUN_A_COUNT, 1,
     1e9},
    {"monitor", "include_backends", "", "use only backends that match", PERUN_A_FILTER},
    {"monitor", "include_sensors", "", "use only sensors that match", PERUN_A_FILTER},
    {"monitor", "exclude_backends", "", "leave out backends that match", PERUN_A_FILTER},
    {"monitor", "exclude_sensors", "", "leave out sensors that match", PERUN_A_FILTER},
    {"output", "app_name", NULL, "name of the application, or SLURM", .max = 200},
    {"output", "run_id", NULL, "name of this run, or SLURM; by default the time", .max = 200},
    {"output", "format", "text", "saved besides HDF5: text, json, hdf5, csv or bench",
     PERUN_A_FORMAT},
    {"output", "data_out", "./perun_results", "folder for results"},
    {"benchmarking", "rounds", "1", "run it so many times", PERUN_A_COUNT, 1, 10000},
    {"benchmarking", "warmup_rounds", "0", "unmeasured rounds before those", PERUN_A_COUNT, 0,
     10000},
    {"benchmarking", "metrics", "runtime,energy", "for the format bench", PERUN_METRIC_NAMES},
    {"benchmarking", "region_metrics", "runtime,power", "likewise, of regions", PERUN_METRIC_NAMES},
    {"benchmarking.units", "joule", "k", NULL, PERUN_A_PREFIX},
    {"benchmarking.units", "second", "", NULL, PERUN_A_PREFIX},
    {"benchmarking.units", "percent", "", NULL, PERUN_A_PREFIX},
    {"benchmarking.units", "watt", "", NULL, PERUN_A_PREFIX},
    {"benchmarking.units", "byte", "G", NULL, PERUN_A_PREFIX},
    {"debug", "log_lvl", "WARNING", "DEBUG, INFO, WARNING, ERROR or CRITICAL", PERUN_A_LEVEL},
    {"debug", "log_file", NULL, "write messages there, not on standard error"},
};

static const char *const levels[] = {"DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL", NULL};
static const char *const formats[] = {"text", "json", "hdf5", "csv", "bench", "pickle", NULL};

static int find_word(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++) {
        if (strcasecmp(words[i], word) == 0)
            return i;
    }
    return -1;
}

int perun_key_find(const char *key)
{
    for (int i = 0; i < PERUN_KEYS; i++) {
        if (strcasecmp(perun_keys[i].key, key) == 0)
            return i;
    }
    return strcasecmp(key, "emission_factor") == 0 ? PERUN_EMISSIONS_FACTOR
           : strcasecmp(key, "bench_metrics") == 0 ? PERUN_METRICS
                                                   : -1;
}

/*
 * Compiles the next of a filter's patterns, which spaces or commas part: 1, or 0 at the end, or -1
 * if it is malformed. Python's \d becomes what POSIX knows.
 */
static int next_pattern(const char **cursor, regex_t *pattern)
{
    char text[5 * MOST_BYTES + 8];
    const char *at = *cursor + strspn(*cursor, " ,\t");
    char *to = stpcpy(text, "^(");
    if (!*at)
        return 0;
    for (bool in_set = false, in_count = false; *at && !strchr(in_count ? " " : " ,\t", *at);
         at++) {
        in_set = *at == '[' || (in_set && *at != ']');
        in_count = *at == '{' || (in_count && *at != '}');
        if (at[0] == '\\' && at[1] == 'd') {
            to = stpcpy(to, in_set ? "0-9" : "[0-9]");
            at++;
        } else {
            *to++ = *at;
        }
    }
    stpcpy(to, ")");
    *cursor = at;
    return regcomp(pattern, text, REG_EXTENDED | REG_NOSUB) == 0 ? 1 : -1;
}

/* -1 if the filter is malformed. */
static int filter_matches(const char *filter, const char *name)
{
    regex_t pattern;
    int state, matched = 0;
    while ((state = next_pattern(&filter, &pattern)) > 0) {
        matched |= regexec(&pattern, name, 0, NULL, 0) == 0;
        regfree(&pattern);
    }
    return state < 0 ? -1 : matched;
}

static bool passes(const char *include, const char *exclude, const char *name)
{
    return exclude[0] ? !filter_matches(exclude, name)
                      : !include[0] || filter_matches(include, name);
}

bool perun_settings_admit(const struct perun_settings *settings, const char *backend,
                          const char *sensor)
{
    return passes(perun_setting(settings, PERUN_INCLUDE_BACKENDS),
                  perun_setting(settings, PERUN_EXCLUDE_BACKENDS), backend) &&
           (!sensor || passes(perun_setting(settings, PERUN_INCLUDE_SENSORS),
                              perun_setting(settings, PERUN_EXCLUDE_SENSORS), sensor));
}

/* A decimal comma becomes a point, unless it could be parting thousands. */
static bool is_number_in_range(const struct perun_key_spec *spec, char *text)
{
    char *comma = strchr(text, ',');
    if (comma && (strlen(comma + 1) != 3 || text[0] == '0'))
        *comma = '.';
    double number;
    return text_to_double(text, &number) && number >= spec->min && number <= spec->max &&
           (spec->form == PERUN_A_NUMBER || number == (double)(long)number);
}

static bool are_metrics(const char *text)
{
    while (*(text += strspn(text, ", "))) {
        char name[32];
        size_t length = strcspn(text, ", ");
        snprintf(name, sizeof name, "%.*s", (int)length, text);
        if (!perun_is_metric(name))
            return false;
        text += length;
    }
    return true;
}

static bool choose_word(const char *const *words, char *text)
{
    int found = find_word(words, strcasecmp(text, "WARN") == 0 ? "WARNING" : text);
    if (found >= 0)
        stpcpy(text, words[found]);
    return found >= 0;
}

/* Brings the text into its usual spelling. NULL if it is good, else what it should have been. */
static const char *check(const struct perun_key_spec *spec, char *text, char *wish, size_t size)
{
    switch (spec->form) {
    case PERUN_A_NUMBER:
    case PERUN_A_COUNT:
        snprintf(wish, size, "a %snumber from %g to %g",
                 spec->form == PERUN_A_COUNT ? "whole " : "", spec->min, spec->max);
        return is_number_in_range(spec, text) ? NULL : wish;
    case PERUN_A_FILTER:
        return filter_matches(text, "") >= 0 ? NULL : "regular expressions, parted by spaces";
    case PERUN_METRIC_NAMES:
        return are_metrics(text) ? NULL : "names of metrics, such as runtime,energy";
    case PERUN_A_PREFIX:
        return isnan(perun_prefix_factor(text)) ? "empty, or a prefix such as k or G" : NULL;
    case PERUN_A_FORMAT:
        return choose_word(formats, text) ? NULL : "text, json, hdf5, csv or bench";
    case PERUN_A_LEVEL:
        return choose_word(levels, text) ? NULL : spec->help;
    default:
        snprintf(wish, size, "at most %g bytes long", spec->max);
        return spec->max && (double)strlen(text) > spec->max ? wish : NULL;
    }
}

int perun_settings_set(struct perun_settings *settings, enum perun_key key, const char *value,
                       const char *place, struct error *err)
{
    const struct perun_key_spec *spec = &perun_keys[key];
    char text[MOST_BYTES + 1], room[96];
    if (snprintf(text, sizeof text, "%s", value) > MOST_BYTES)
        return error_set(err, -EINVAL, "%s: %s is longer than %d bytes", place, spec->key,
                         MOST_BYTES);
    bool is_default = !text[0] && spec->form != PERUN_A_PREFIX;
    const char *wish = is_default ? NULL : check(spec, text, room, sizeof room);
    if (wish)
        return error_set(err, -EINVAL, "%s: %s must be %s, not \"%.60s\"", place, spec->key, wish,
                         value);
    free(settings->values[key]);
    settings->values[key] = is_default ? NULL : strdup(text);
    return is_default || settings->values[key] ? 0 : error_no_memory(err);
}

const char *perun_setting(const struct perun_settings *settings, enum perun_key key)
{
    const char *value = settings->values[key] ? settings->values[key] : perun_keys[key].fallback;
    return value ? value : "";
}

double perun_setting_number(const struct perun_settings *settings, enum perun_key key)
{
    return strtod(perun_setting(settings, key), NULL);
}

void perun_settings_print(const struct perun_settings *settings, FILE *out)
{
    for (int i = 0; i < PERUN_KEYS; i++) {
        const struct perun_key_spec *spec = &perun_keys[i];
        if (!i || strcmp(spec->section, spec[-1].section) != 0)
            fprintf(out, "%s[%s]\n", i ? "\n" : "", spec->section);
        fprintf(out, "%s%s%s\n", spec->key, settings->values[i] || spec->fallback ? " = " : "",
                perun_setting(settings, i));
    }
    fputc('\n', out);
}

void perun_settings_clear(struct perun_settings *settings)
{
    for (int i = 0; i < PERUN_KEYS; i++)
        free(settings->values[i]);
    text_list_clear(&settings->warnings);
    *settings = (struct perun_settings){0};
}

void perun_log(const struct perun_settings *settings, enum perun_log_level level,
               const char *format, ...)
{
    char line[2048], now[UNITS_TEXT];
    if (level != PERUN_LOG_ERROR &&
        (int)level < find_word(levels, perun_setting(settings, PERUN_LOG_LVL)))
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    FILE *file =
        settings->values[PERUN_LOG_FILE] ? fopen(settings->values[PERUN_LOG_FILE], "ae") : NULL;
    if (file)
        fprintf(file, "%s %s %s\n", time_for_programs(now, clock_unix_ns()), levels[level], line);
    if (!file || fclose(file) != 0 || level == PERUN_LOG_ERROR)
        complain(0, "%s%s", level == PERUN_LOG_WARNING ? "warning: " : "", line);
}
