/* The options of the jobwatt program, and what they come to. */
#pragma once

#include "base/config.h"
#include "cli/reckoning.h"

enum command_bit {
    FOR_RUN = 1,
    FOR_REPORT = 2,
    FOR_SENSORS = 4,
    FOR_CONFIG = 8,
    FOR_COMPARE = 16,
    FOR_REPEAT = 32,
    FOR_MARK = 64,
    FOR_ATTACH = 128,
    FOR_SERIES = 256,
    FOR_CALIBRATE = 512,
    FOR_NET_COLLECT = 1024,
    FOR_NET_DIFF = 2048,
    FOR_WHEN = 4096,
};

enum option_id {
    OPT_OUT,
    OPT_NAME,
    OPT_RUN_ID,
    OPT_QUIET,
    OPT_ROUNDS,
    OPT_WARMUP,
    OPT_ROUND_OF,
    OPT_WAIT,
    OPT_WATCH,
    OPT_ALL_HOSTS,
    OPT_THRESHOLD,
    OPT_WHICH,
    OPT_FORMAT,
    OPT_OUTPUT,
    OPT_FROM,
    OPT_TO,
    OPT_EXCLUDE_TIME,
    OPT_METER,
    OPT_METER_COLUMN,
    OPT_METER_TIME,
    OPT_METER_LAG,
    OPT_MODEL,
    OPT_PUE,
    OPT_OVERHEAD,
    OPT_COUNTRY,
    OPT_CARBON_INTENSITY,
    OPT_CARBON_FILE,
    OPT_CARBON_COLUMN,
    OPT_CARBON_TIME,
    OPT_CARBON_UNIT,
    OPT_CARBON_ZONE,
    OPT_PRICE,
    OPT_PRICE_FILE,
    OPT_PRICE_COLUMN,
    OPT_PRICE_TIME,
    OPT_PRICE_UNIT,
    OPT_PRICE_ZONE,
    OPT_CURRENCY,
    OPT_NO_MODEL,
    OPT_RATED_POWER,
    OPT_IDLE_POWER,
    OPT_WHOLE_NODE,
    OPT_PERIOD,
    OPT_PEAK_PERIOD,
    OPT_PROFILE,
    OPT_PROFILE_FORBID,
    OPT_PROFILE_FORCE,
    OPT_PROFILE_VARIABLES,
    OPT_DCGM_URL,
    OPT_STACK_RATE,
    OPT_WEIGHT,
    OPT_SOURCES,
    OPT_EXCLUDE,
    OPT_HOST,
    OPT_SYSFS,
    OPT_PROCFS,
    OPT_DEVFS,
    OPT_TIME_COLUMN,
    OPT_CPU_COLUMNS,
    OPT_DRAM_COLUMNS,
    OPT_GPU_COLUMNS,
    OPT_NODE_COLUMN,
    OPT_DATE_ORDER,
    OPT_NET,
    OPT_NAMES,
    OPT_ALL_COUNTERS,
    OPT_SOCKET,
    OPT_SERVER,
    OPT_TOKEN_FILE,
    OPT_MUNGE_SOCKET,
    OPT_CA_FILE,
    OPT_NO_UPLOAD,
    OPT_PROVIDER,
    OPT_HOURS,
    OPT_WITHIN,
    OPT_ADVICE, /* the first of several */
    OPT_LAST_OF_ADVICE = OPT_ADVICE + ADVICE_OPTION_COUNT - 1,
    OPT_COUNT,
};

extern const struct option_spec option_specs[OPT_COUNT];

static inline const char *option_text(const struct config *config, enum option_id id)
{
    return config->settings[id].text;
}

static inline double option_number(const struct config *config, enum option_id id)
{
    return config->settings[id].number;
}

static inline bool option_is_on(const struct config *config, enum option_id id)
{
    return config->settings[id].number == 1;
}
