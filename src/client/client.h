/* The commands that ask a server, and their options. */
#pragma once

#include <curl/curl.h>
#include <errno.h>
#include <json-c/json.h>
#include <stdint.h>

#include "base/config.h"

enum client_command {
    FOR_JOBS = 1,
    FOR_JOB = 2,
    FOR_USAGE = 4,
    FOR_TOP = 8,
    FOR_AUDIT = 16,
    FOR_UPLOAD = 32,
    FOR_WEB = 64,
    FOR_WASTE = 128,
    FOR_WHEN = 256,
};

enum client_option {
    OPT_SERVER,
    OPT_TOKEN_FILE,
    OPT_MUNGE_SOCKET,
    OPT_CA_FILE,
    OPT_TIMEOUT,
    OPT_FORMAT,
    OPT_PROVIDER,
    OPT_ALL,
    OPT_USERS,
    OPT_ACCOUNTS,
    OPT_PARTITIONS,
    OPT_CLUSTERS,
    OPT_JOBS,
    OPT_STATES,
    OPT_NAME,
    OPT_NODES,
    OPT_FROM,
    OPT_TO,
    OPT_STARTTIME,
    OPT_ENDTIME,
    OPT_FIELDS,
    OPT_LONG,
    OPT_NOHEADER,
    OPT_SORT,
    OPT_BY,
    OPT_ATTEMPT,
    OPT_WEIGHT,
    OPT_SERIES,
    OPT_PROFILE_CURVES,
    OPT_OUTPUT,
    OPT_STEP,
    OPT_WATCH,
    OPT_ONCE,
    OPT_INTERVAL,
    OPT_VALID,
    OPT_WEB_URL,
    OPT_RANK_BY,
    OPT_KINDS,
    OPT_WORST,
    OPT_HOURS,
    OPT_WITHIN,
    OPT_COUNT
};

extern const struct option_spec client_options[OPT_COUNT];

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_HDF5, /* these two are for one job only */
    FORMAT_FOLDED
};

struct client {
    const struct config *config;
    enum format format;
    CURL *curl;
    char *token; /* NULL: MUNGE */
    struct error err;
};

/* Of a flag that was given several times, the last. */
const char *client_text(const struct client *client, enum client_option option);

static inline double client_number(const struct client *client, enum client_option option)
{
    return client->config->settings[option].number;
}

static inline bool client_is_on(const struct client *client, enum client_option option)
{
    return client_number(client, option) == 1;
}

/* Each returns a negated errno, with the cause in the client; -EINVAL is a usage error. */
int command_jobs(struct client *client, char **operands);
int command_job(struct client *client, char **operands);
int command_usage(struct client *client, char **operands);
int command_top(struct client *client, char **operands);
int command_audit(struct client *client, char **operands);
int command_web(struct client *client, char **operands);
int command_waste(struct client *client, char **operands);
int command_when(struct client *client, char **operands);
int command_upload(struct client *client, char **operands);
