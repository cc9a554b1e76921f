/* A part of the server that has options of its own, and brings tasks, providers or a command. */
#pragma once

#include <stdatomic.h>

#include "base/config.h"
#include "server/store/store.h"

/* Bits of option_spec.commands. */
enum server_command {
    FOR_SERVE = 1,
    FOR_IMPORT = 2,
    FOR_TOKEN = 4,
    FOR_BACKUP = 8,
    FOR_MOVE = 16,
};

#define INPUT_FILE .is_path = true, .is_input = true /* in an option_spec */

/* What a task has during one run. */
struct task_run {
    struct store *store;         /* its own connection, in no transaction */
    const atomic_bool *stopping; /* look at it in anything slow, and return soon once it is set */
    double pause_s;              /* until the next run; it starts as the period */
};

/*
 * Runs on its own thread, at the start and then after each pause, so it never holds up a request.
 * Of servers that share a database, only one runs it.
 */
struct task {
    const char *name; /* in the log, /metrics and /api/v1/status */
    double period_s;
    /* A failure is logged once until its text changes, and the task runs again as usual. */
    int (*run)(void *state, struct task_run *run, struct error *err);
    void *state;
};

/* A source of emission factors. A query chooses one by name. */
struct provider {
    char name[32];         /* rte; also the name of its history in the store */
    char title[128];       /* "France, Ember 2024" */
    char explanation[512]; /* for people choosing: what it counts, and how fresh it is */
    double g_per_kwh;      /* at all times; NAN if it has a history */
};

#define SITE_MOST_PROVIDERS 12

struct site;

/*
 * Each copies its argument. The last provider with a fixed value also stands in for the quarter
 * hours that a history lacks. Queries default to the first with a history, and else to that one.
 */
int site_add_task(struct site *site, const struct task *task, struct error *err);
int site_add_provider(struct site *site, const struct provider *provider, struct error *err);

/* The server's own options that a module may need. */
struct module_setup {
    const struct setting *settings; /* one for each of the module's options, in their order */
    const char *data;               /* for store_open: --database, or else --data */
    const char *cluster;            /* --cluster, or STORE_ANY_CLUSTER */
    const char *date_order;         /* --date-order, or NULL */
};

struct module {
    const struct option_spec *options;
    size_t option_count;
    /* Before the server listens, with libcurl initialised. -EINVAL is a usage error. */
    int (*start)(const struct module_setup *setup, struct site *site, void **state,
                 struct error *err);
    /* After its tasks have ended, or after a failed start that left a state. */
    void (*stop)(void *state);
};

extern const struct module slurm_module, grid_module;

/* jobwatt-server import-sacct FILE, with slurm_module's settings. Returns the exit status. */
int command_import_sacct(const struct module_setup *setup, char **operands);
