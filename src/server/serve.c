#include <curl/curl.h>
#include <errno.h>
#include <signal.h>

#include "server/api/http.h"
#include "server/auth/auth.h"
#include "server/commands.h"
#include "server/upkeep.h"

static int start_modules(struct site *site, void **states, struct error *err)
{
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < SERVER_MODULE_COUNT; i++) {
        struct module_setup setup = server_module_setup(site->config, server_modules[i]);
        rc = server_modules[i]->start(&setup, site, &states[i], err);
    }
    if (rc == 0 && !site_provider(site, NULL))
        rc = error_set(err, -EINVAL, "%s: no provider \"%s\" is set up",
                       site->config->settings[SERVER_PROVIDER].place,
                       server_text(site->config, SERVER_PROVIDER));
    return rc;
}

static int prepare_store(const struct config *config, struct upkeep *upkeep, struct error *err)
{
    struct store *store;
    int rc = store_open(server_store_place(config), &store, err);
    if (rc == 0)
        rc = upkeep_read_files(upkeep, store, err);
    /* With PostgreSQL only the first server needs the folder, and it then tells what is wrong. */
    store_make_folder(server_text(config, SERVER_DATA), NULL);
    if (rc == 0)
        rc = token_write_first(store, server_text(config, SERVER_DATA), err);
    store_close(store);
    return rc;
}

int command_serve(const struct config *config, char **operands)
{
    (void)operands;
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &ending, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);

    struct site site;
    struct http *http = NULL;
    struct upkeep *upkeep = NULL;
    struct error err;
    void *states[SERVER_MODULE_COUNT] = {0};
    site_init(&site, config);
    int rc = start_modules(&site, states, &err);
    if (rc == 0)
        rc = upkeep_create(&site, &upkeep, &err);
    if (rc == 0)
        rc = http_create(&site, &http, &err);
    if (rc == 0)
        rc = prepare_store(config, upkeep, &err);
    if (rc == 0)
        rc = site_start_tasks(&site, &err);
    if (rc == 0)
        rc = http_start(http, &err);
    if (rc == 0)
        sigwait(&ending, &(int){0});
    http_destroy(http);
    site_stop_tasks(&site);
    upkeep_destroy(upkeep);
    for (size_t i = 0; i < SERVER_MODULE_COUNT; i++) {
        if (states[i] && server_modules[i]->stop)
            server_modules[i]->stop(states[i]);
    }
    curl_global_cleanup();
    return command_status(rc, &err);
}
