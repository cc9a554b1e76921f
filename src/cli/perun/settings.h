/* perun's settings, from its files, its PERUN_* variables and its flags. */
#pragma once

#include <stdio.h>

#include "base/text.h"

#define PERUN_NO_PICKLE "pickle files are neither written nor read; json holds the same data"

enum perun_key {
    PERUN_POWER_OVERHEAD,
    PERUN_PUE,
    PERUN_EMISSIONS_FACTOR,
    PERUN_PRICE_FACTOR,
    PERUN_PRICE_UNIT,
    PERUN_SAMPLING_PERIOD,
    PERUN_QUEUE_TIMEOUT,
    PERUN_INCLUDE_BACKENDS,
    PERUN_INCLUDE_SENSORS,
    PERUN_EXCLUDE_BACKENDS,
    PERUN_EXCLUDE_SENSORS,
    PERUN_APP_NAME,
    PERUN_RUN_ID,
    PERUN_FORMAT,
    PERUN_DATA_OUT,
    PERUN_ROUNDS,
    PERUN_WARMUP_ROUNDS,
    PERUN_METRICS,
    PERUN_REGION_METRICS,
    PERUN_JOULE,
    PERUN_SECOND,
    PERUN_PERCENT,
    PERUN_WATT,
    PERUN_BYTE,
    PERUN_LOG_LVL,
    PERUN_LOG_FILE,
    PERUN_KEYS
};

struct perun_key_spec {
    const char *section, *key;
    const char *fallback; /* NULL: unset */
    const char *help;
    enum {
        PERUN_ANY_TEXT,
        PERUN_A_NUMBER,
        PERUN_A_COUNT,
        PERUN_A_FILTER,
        PERUN_METRIC_NAMES,
        PERUN_A_PREFIX,
        PERUN_A_FORMAT,
        PERUN_A_LEVEL
    } form;
    double min, max;
};

extern const struct perun_key_spec perun_keys[PERUN_KEYS];

/* Zeroed, it holds the defaults. */
struct perun_settings {
    char *values[PERUN_KEYS];
    struct text_list warnings; /* of values that were passed over */
};

/* -1 if there is no such key. */
int perun_key_find(const char *key);

/* Checks the value first. -EINVAL if it is bad. */
int perun_settings_set(struct perun_settings *settings, enum perun_key key, const char *value,
                       const char *place, struct error *err);

/*
 * Reads the user's file, the given one or ./.perun.ini, and the variables. As in perun, a bad value
 * there is passed over with a warning. So is a given file that does not exist.
 */
int perun_settings_read(struct perun_settings *settings, const char *path, struct error *err);

/* "" if it is unset. */
const char *perun_setting(const struct perun_settings *settings, enum perun_key key);
double perun_setting_number(const struct perun_settings *settings, enum perun_key key);

void perun_settings_print(const struct perun_settings *settings, FILE *out);
void perun_settings_clear(struct perun_settings *settings);

/* Whether the filters let a backend, or if `sensor` is not NULL one of its sensors, through. */
bool perun_settings_admit(const struct perun_settings *settings, const char *backend,
                          const char *sensor);

enum perun_log_level {
    PERUN_LOG_INFO = 1,
    PERUN_LOG_WARNING,
    PERUN_LOG_ERROR
};

/* One line in log_file, or else on standard error, if log_lvl allows. Errors always reach both. */
void perun_log(const struct perun_settings *settings, enum perun_log_level level,
               const char *format, ...) PRINTF_LIKE(3, 4);
