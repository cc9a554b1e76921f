/* The server's own options. The modules' follow them in the same configuration. */
#pragma once

#include "server/module.h"

enum server_option {
    SERVER_DATA,
    SERVER_DATABASE,
    SERVER_LISTEN,
    SERVER_CLUSTER,
    SERVER_ADMINS,
    SERVER_MUNGE_SOCKET,
    SERVER_USER_HEADER,
    SERVER_WEB_URL,
    SERVER_SESSION_HOURS,
    SERVER_PROVIDER,
    SERVER_PUE,
    SERVER_PUE_FILE,
    SERVER_PRICE,
    SERVER_PRICE_FILE,
    SERVER_PRICE_COLUMN,
    SERVER_PRICE_TIME,
    SERVER_PRICE_UNIT,
    SERVER_PRICE_ZONE,
    SERVER_DATE_ORDER,
    SERVER_CURRENCY,
    SERVER_THIN_AFTER,
    SERVER_KEEP_CURVES,
    SERVER_ROLE,
    SERVER_EXPIRES,
    SERVER_OPTION_COUNT
};

#define SERVER_MODULE_COUNT 4

extern const struct module *const server_modules[SERVER_MODULE_COUNT];

/* The server's and the modules', in one array that the caller frees. NULL without memory. */
struct option_spec *server_option_specs(size_t *count);

struct module_setup server_module_setup(const struct config *config, const struct module *module);

/* For store_open: --database, or else --data. */
const char *server_store_place(const struct config *config);

static inline const char *server_text(const struct config *config, enum server_option option)
{
    return config->settings[option].text;
}

static inline double server_number(const struct config *config, enum server_option option)
{
    return config->settings[option].number;
}
