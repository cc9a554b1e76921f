#include <curl/curl.h>
#include <errno.h>
#include <signal.h>

#include "server/commands.h"
#include "server/site.h"

static int start_modules(struct site *site, void **states, struct error *err)
{
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < SERVER_MODULE_COUNT; i++) {
        struct module_setup setup = server_module_setup(site->config, server_modules[i]);
        if (server_modules[i]->start)
            rc = server_modules[i]->start(&setup, site, &states[i], err);
    }
    if (rc == 0 && !site_provider(site, NULL))
        rc = error_set(err, -EINVAL, "%s: no provider \"%s\" is set up",
                       site->config->settings[SERVER_PROVIDER].place,
                       server_text(site->config, SERVER_PROVIDER));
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
    curl_global_init(CURL_GLOBAL_DEFAULT);

    struct site site;
    struct error err;
    void *states[SERVER_MODULE_COUNT] = {0};
    site_init(&site, config);
    int rc = start_modules(&site, states, &err);
    if (rc == 0)
        rc = site_start_tasks(&site, &err);
    if (rc == 0)
        sigwait(&ending, &(int){0});
    site_stop_tasks(&site);
    for (size_t i = 0; i < SERVER_MODULE_COUNT; i++) {
        if (states[i] && server_modules[i]->stop)
            server_modules[i]->stop(states[i]);
    }
    curl_global_cleanup();
    return command_status(rc, &err);
}
