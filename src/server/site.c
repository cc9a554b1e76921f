#include "server/site.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "server/duty.h"
#include "server/log.h"
#include "server/options.h"

void site_init(struct site *site, const struct config *config)
{
    *site = (struct site){config, .mutex = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&site->stop, &attributes);
    pthread_condattr_destroy(&attributes);
}

int site_add_task(struct site *site, const struct task *task, struct error *err)
{
    if (site->task_count == SITE_MOST_TASKS)
        return error_set(err, -EINVAL, "there are more than %d tasks", SITE_MOST_TASKS);
    site->tasks[site->task_count++] =
        (struct running_task){site, *task, .status = {task->name, STORE_UNKNOWN}};
    return 0;
}

int site_add_provider(struct site *site, const struct provider *provider, struct error *err)
{
    if (site->provider_count == SITE_MOST_PROVIDERS)
        return error_set(err, -EINVAL, "there are more than %d providers", SITE_MOST_PROVIDERS);
    site->providers[site->provider_count++] = *provider;
    return 0;
}

const struct provider *site_fallback_provider(const struct site *site)
{
    for (size_t i = site->provider_count; i-- > 0;) {
        if (!isnan(site->providers[i].g_per_kwh))
            return &site->providers[i];
    }
    return NULL;
}

const struct provider *site_provider(const struct site *site, const char *name)
{
    name = name ? name : server_text(site->config, SERVER_PROVIDER);
    for (size_t i = 0; i < site->provider_count; i++) {
        const struct provider *provider = &site->providers[i];
        if (name ? strcmp(provider->name, name) == 0 : isnan(provider->g_per_kwh))
            return provider;
    }
    return name ? NULL : site_fallback_provider(site);
}

static void note_result(struct task_status *status, int rc, const struct error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    if (rc < 0 && strcmp(status->failure.text, err->text) != 0)
        server_log("%s: %s", status->name, err->text);
    else if (rc >= 0 && status->failure.text[0])
        server_log("%s: works again", status->name);
    status->failure = rc < 0 ? *err : (struct error){""};
    status->failures += rc < 0;
    status->succeeded_s = rc < 0 ? status->succeeded_s : time(NULL);
    gethostname(host, sizeof host - 1);
    snprintf(status->server, sizeof status->server, "%s[%d]", host, (int)getpid());
}

/* Returns when the next run is due. */
static int64_t run_once(struct running_task *running, struct task_status *status)
{
    struct task_run run = {running->store, &running->site->stopping, running->task.period_s};
    struct error err = {"it failed"};
    int rc = running->task.run(running->task.state, &run, &err);
    if (*run.stopping)
        return 0;
    note_result(status, rc, &err);
    if (store_is_shared(running->store))
        duty_publish(running->store, status);
    return clock_monotonic_ns() + (int64_t)(run.pause_s * 1e9);
}

static void *run_task(void *argument)
{
    struct running_task *running = argument;
    struct site *site = running->site;
    struct task_status status = running->status;
    bool is_shared = store_is_shared(running->store);
    for (int64_t due_ns = 0; !site->stopping;) {
        bool is_ours = !is_shared || duty_claim(running->store, &status);
        if (is_ours && clock_monotonic_ns() >= due_ns &&
            (is_ours = !is_shared || duty_begin(running->store, &status)))
            due_ns = run_once(running, &status);
        int64_t claim_ns = clock_monotonic_ns() + DUTY_PERIOD_S * NS_PER_S;
        struct timespec next =
            clock_timespec(is_shared && (!is_ours || claim_ns < due_ns) ? claim_ns : due_ns);
        pthread_mutex_lock(&site->mutex);
        running->status = status;
        while (!site->stopping && pthread_cond_timedwait(&site->stop, &site->mutex, &next) == 0) {
        }
        pthread_mutex_unlock(&site->mutex);
    }
    return NULL;
}

int site_start_tasks(struct site *site, struct error *err)
{
    for (size_t i = 0; i < site->task_count; i++) {
        struct running_task *running = &site->tasks[i];
        int rc = store_open(server_store_place(site->config), &running->store, err);
        if (rc < 0)
            return rc;
        running->started = thread_start(&running->thread, run_task, running) == 0;
        if (!running->started)
            return error_set(err, -EAGAIN, "cannot start a thread");
    }
    return 0;
}

void site_stop_tasks(struct site *site)
{
    pthread_mutex_lock(&site->mutex);
    site->stopping = true;
    pthread_cond_broadcast(&site->stop);
    pthread_mutex_unlock(&site->mutex);
    for (size_t i = 0; i < site->task_count; i++) {
        if (site->tasks[i].started)
            pthread_join(site->tasks[i].thread, NULL);
        store_close(site->tasks[i].store);
    }
}

struct task_status site_task_status(struct site *site, size_t index)
{
    pthread_mutex_lock(&site->mutex);
    struct task_status status = site->tasks[index].status;
    pthread_mutex_unlock(&site->mutex);
    return status;
}
