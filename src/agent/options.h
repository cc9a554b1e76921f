/* The options of jobwatt-agent. */
#pragma once

#include <stdint.h>

#include "base/config.h"

enum agent_command {
    FOR_DAEMON = 1,
    FOR_HOOK = 2
};

enum agent_option {
    AGENT_SERVER,
    AGENT_TOKEN_FILE,
    AGENT_MUNGE_SOCKET,
    AGENT_CA_FILE,
    AGENT_CLUSTER,
    AGENT_PUSH_PERIOD,
    AGENT_STATE,
    AGENT_SPOOL_LIMIT,
    AGENT_SOCKET,
    AGENT_LISTEN,
    AGENT_METRICS_TOKEN_FILE,
    AGENT_METRICS_OPEN,
    AGENT_CEEMS_METRICS,
    AGENT_CGROUP_PATTERN,
    AGENT_GRES_CONF,
    AGENT_EXCLUSIVE,
    AGENT_IDLE_POWER,
    AGENT_MODEL,
    AGENT_NO_MODEL,
    AGENT_RATED_POWER,
    AGENT_METER_GPUS,
    AGENT_PUE,
    AGENT_COUNTRY,
    AGENT_INTENSITY,
    AGENT_PRICE,
    AGENT_CURRENCY,
    AGENT_DCMI,
    AGENT_DCMI_COMMAND,
    AGENT_REDFISH_URL,
    AGENT_REDFISH_CREDENTIALS_FILE,
    AGENT_REDFISH_AUTH,
    AGENT_REDFISH_CHASSIS,
    AGENT_REDFISH_CA_FILE,
    AGENT_REDFISH_INSECURE,
    AGENT_BMC_TIMEOUT,
    AGENT_STACK_RATE,
    AGENT_PERIOD,
    AGENT_PEAK_PERIOD,
    AGENT_PROFILE_FORBID,
    AGENT_PROFILE_FORCE,
    AGENT_PROFILE_VARIABLES,
    AGENT_DCGM_URL,
    AGENT_SOURCES,
    AGENT_EXCLUDE,
    AGENT_HOST,
    AGENT_SYSFS,
    AGENT_PROCFS,
    AGENT_DEVFS,
    AGENT_OPTIONS
};

extern const struct option_spec agent_option_specs[AGENT_OPTIONS];

static inline const char *agent_text(const struct config *config, enum agent_option id)
{
    return config->settings[id].text;
}

static inline bool agent_is_on(const struct config *config, enum agent_option id)
{
    return config->settings[id].number == 1;
}

static inline bool agent_is_given(const struct config *config, enum agent_option id)
{
    return config->settings[id].origin != ORIGIN_DEFAULT;
}

static inline int64_t agent_ns(const struct config *config, enum agent_option id)
{
    return (int64_t)(config->settings[id].number * 1e9 + 0.5);
}
