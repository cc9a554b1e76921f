#include "cli/net/save.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"
#include "cli/net/files.h"
#include "source/net/collect.h"

/* Eight NICs take about 0.13 s. */
#define PATIENCE_NS (3 * NS_PER_S)

struct task {
    struct source_context context;
    char host[sizeof((struct snapshot *)0)->host], path[PATH_MAX];
    atomic_bool settled; /* set by the first: the thread having read, or the wait having ended */
    atomic_int users;
    int rc;
    struct error err;
};

static void let_go(struct task *task)
{
    if (atomic_fetch_sub(&task->users, 1) == 1)
        free(task);
}

static void *work(void *argument)
{
    struct task *task = argument;
    struct snapshot snapshot;
    task->rc = collect_node(&task->context, &snapshot, &task->err);
    if (task->rc == -ENODEV)
        error_format(&task->err, "the node has no Cassini or InfiniBand NIC");
    if (task->rc == 0 && !atomic_exchange(&task->settled, true)) {
        collect_sign(&task->context.root, task->host, &snapshot);
        task->rc = net_write_file(task->path, net_write_snapshot, &snapshot, &task->err);
    }
    snapshot_clear(&snapshot);
    let_go(task);
    return NULL;
}

int net_save_snapshot(const struct source_context *context, const char *host,
                      const char *recording_path, enum net_moment moment, struct error *err)
{
    struct task *task = calloc(1, sizeof *task);
    pthread_t thread;
    if (!task)
        return error_no_memory(err);
    task->context.root = context->root;
    task->context.ignored_nics = context->ignored_nics | 1U << NIC_ETHERNET;
    task->users = 2;
    TEXT_COPY(task->host, host);
    if (!net_snapshot_path(recording_path, moment, task->path) ||
        thread_start(&thread, work, task) < 0) {
        free(task);
        return error_set(err, -EAGAIN, "it could not be begun");
    }
    int rc;
    struct timespec limit = clock_timespec(clock_unix_ns() + PATIENCE_NS);
    if (pthread_timedjoin_np(thread, NULL, &limit) == 0) {
        rc = task->rc < 0 ? error_set(err, task->rc, "%s", task->err.text) : 0;
    } else {
        pthread_detach(thread);
        rc = atomic_exchange(&task->settled, true)
                 ? 0
                 : error_set(err, -ETIMEDOUT, "the NICs did not answer in time");
    }
    let_go(task);
    return rc;
}
