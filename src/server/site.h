/* What a running server is made of. Nothing here changes once it listens, but for the tasks' state.
 */
#pragma once

#include <pthread.h>

#include "server/module.h"

#define SITE_MOST_TASKS 32

struct task_status {
    const char *name;
    int64_t succeeded_s; /* last; STORE_UNKNOWN if never */
    uint64_t failures;
    struct error failure; /* empty if the last run went well */
    char server[96];      /* that ran it last: its host and process */
};

struct running_task {
    struct site *site;
    struct task task;
    struct store *store;
    pthread_t thread;
    bool started;
    struct task_status status;
};

struct site {
    const struct config *config;
    struct provider providers[SITE_MOST_PROVIDERS];
    size_t provider_count;
    struct running_task tasks[SITE_MOST_TASKS];
    size_t task_count;
    struct remote *remote; /* NULL unless curves go to a store of time series */
    atomic_bool stopping;
    pthread_mutex_t mutex;
    pthread_cond_t stop;
};

void site_init(struct site *site, const struct config *config);
int site_start_tasks(struct site *site, struct error *err);
void site_stop_tasks(struct site *site);
struct task_status site_task_status(struct site *site, size_t index);

/* NULL names the default. NULL if there is none of that name. */
const struct provider *site_provider(const struct site *site, const char *name);
const struct provider *site_fallback_provider(const struct site *site);
