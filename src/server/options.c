#include "server/options.h"

#include <stdlib.h>
#include <string.h>

#include "server/advice.h"
#include "server/remote/remote.h"

#define FOR_ALL (FOR_SERVE | FOR_IMPORT | FOR_TOKEN | FOR_BACKUP | FOR_MOVE)

const struct module *const server_modules[SERVER_MODULE_COUNT] = {&grid_module, &slurm_module,
                                                                  &advice_module, &remote_module};

static const struct option_spec own_specs[SERVER_OPTION_COUNT] = {
    [SERVER_DATA] =
        {"data", OPTION_TEXT, FOR_ALL, "DIR", NULL,
         "folder of the database and the first tokens; by default /var/lib/jobwatt-server "
         "for root, and ~/.local/share/jobwatt-server for others",
         .is_path = true},
    [SERVER_DATABASE] = {"database", OPTION_TEXT, FOR_ALL, "URL", NULL,
                         "PostgreSQL's, as postgresql://USER@HOST/NAME, in place of SQLite in that "
                         "folder; several servers may share it",
                         .personal = true},
    [SERVER_LISTEN] = {"listen", OPTION_TEXT, FOR_SERVE, "ADDR:PORT", "127.0.0.1:9780",
                       "where to answer; port 0 takes a free one", .max = 255},
    [SERVER_CLUSTER] = {"cluster", OPTION_TEXT, FOR_SERVE | FOR_IMPORT, "NAME", STORE_ANY_CLUSTER,
                        "the cluster of records that name none", .max = STORE_NAME_BYTES - 1},
    [SERVER_ADMINS] = {"admins", OPTION_TEXT, FOR_SERVE, "USERS", NULL,
                       "who sees everything, besides root by MUNGE; with commas between"},
    [SERVER_MUNGE_SOCKET] = {"munge_socket", OPTION_TEXT, FOR_SERVE, "PATH", NULL,
                             "munged's socket, if not the usual one; or none, to refuse MUNGE",
                             .is_path = true},
    [SERVER_USER_HEADER] = {"user_header", OPTION_TEXT, FOR_SERVE, "NAME", "X-Remote-User",
                            "in which a proxy that has a proxy token names the user", .max = 63},
    [SERVER_WEB_URL] = {"web_url", OPTION_TEXT, FOR_SERVE, "URL", NULL,
                        "where browsers find the dashboards, for the links of jobwatt web",
                        .max = 1024},
    [SERVER_SESSION_HOURS] = {"session_hours", OPTION_NUMBER, FOR_SERVE, "HOURS", "12",
                              "how long a browser stays signed in after such a link", 0, 8760},
    [SERVER_PROVIDER] = {"provider", OPTION_TEXT, FOR_SERVE, "NAME", NULL,
                         "of emission factors, for queries that name none; by default the first "
                         "that has a history",
                         .max = 31},
    [SERVER_PUE] = {"pue", OPTION_NUMBER, FOR_SERVE, "X", "1",
                    "power usage effectiveness of the data centre", 1, 10},
    [SERVER_PUE_FILE] = {"pue_file", OPTION_TEXT, FOR_SERVE, "FILE", NULL,
                         "PUE over time, as CSV, with the fixed one for other times", INPUT_FILE},
    [SERVER_PRICE] = {"price", OPTION_NUMBER, FOR_SERVE, "X", "0.25", "price of a kWh", 0, 1e9},
    [SERVER_PRICE_FILE] = {"price_file", OPTION_TEXT, FOR_SERVE, "FILE", NULL,
                           "prices over time, likewise", INPUT_FILE},
    [SERVER_PRICE_COLUMN] = {"price_column", OPTION_TEXT, FOR_SERVE, "NAME", NULL,
                             "the column of prices"},
    [SERVER_PRICE_TIME] = {"price_time", OPTION_TEXT, FOR_SERVE, "NAME", NULL,
                           "the column of their times"},
    [SERVER_PRICE_UNIT] = {"price_unit", OPTION_TEXT, FOR_SERVE, "UNIT", NULL,
                           "their unit: EUR/kWh, EUR/MWh, ct/kWh, ..."},
    [SERVER_PRICE_ZONE] = {"price_zone", OPTION_TEXT, FOR_SERVE, "NAME", NULL,
                           "their zone, if there are several"},
    [SERVER_DATE_ORDER] = {"date_order", OPTION_TEXT, FOR_SERVE, "ORDER", NULL,
                           "dmy or mdy, for dates such as 01/02/2024 in those files"},
    [SERVER_CURRENCY] = {"currency", OPTION_TEXT, FOR_SERVE, "NAME", "\u20ac",
                         "of prices; nothing is converted", .max = 15},
    [SERVER_THIN_AFTER] = {"thin_after", OPTION_NUMBER, FOR_SERVE, "DAYS", "30",
                           "then curves keep a mean and a peak for every five minutes", 0, 1e5},
    [SERVER_KEEP_CURVES] = {"keep_curves", OPTION_NUMBER, FOR_SERVE, "DAYS", NULL,
                            "then curves are deleted; by default never. Totals always stay", 0,
                            1e5},
    [SERVER_ROLE] = {"role", OPTION_TEXT, FOR_TOKEN, "ROLE", "user",
                     "of a new token: user, admin, agent, proxy or monitor"},
    [SERVER_EXPIRES] = {"expires", OPTION_NUMBER, FOR_TOKEN, "DAYS", NULL,
                        "how long a new token lasts; by default until it is revoked", 0, 1e5},
};

struct option_spec *server_option_specs(size_t *count)
{
    *count = SERVER_OPTION_COUNT;
    for (size_t i = 0; i < SERVER_MODULE_COUNT; i++)
        *count += server_modules[i]->option_count;
    struct option_spec *specs = calloc(*count, sizeof *specs), *next = specs;
    for (size_t i = 0; specs && i < SERVER_OPTION_COUNT; i++)
        *next++ = own_specs[i];
    for (size_t i = 0; specs && i < SERVER_MODULE_COUNT; i++) {
        for (size_t k = 0; k < server_modules[i]->option_count; k++)
            *next++ = server_modules[i]->options[k];
    }
    return specs;
}

const char *server_store_place(const struct config *config)
{
    const char *url = server_text(config, SERVER_DATABASE);
    return url && strcmp(url, CONFIG_NO_INPUT) != 0 ? url : server_text(config, SERVER_DATA);
}

struct module_setup server_module_setup(const struct config *config, const struct module *module)
{
    size_t first = SERVER_OPTION_COUNT;
    for (size_t i = 0; i < SERVER_MODULE_COUNT && server_modules[i] != module; i++)
        first += server_modules[i]->option_count;
    return (struct module_setup){config->settings + first, server_store_place(config),
                                 server_text(config, SERVER_CLUSTER),
                                 server_text(config, SERVER_DATE_ORDER)};
}
