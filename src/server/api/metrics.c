/* The server's own metrics, for Prometheus. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "server/api/routes.h"
#include "server/store/nodes.h"

#define METRIC "jobwatt_server_"

static void describe(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP " METRIC "%s %s\n# TYPE " METRIC "%s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

static void print_metric(FILE *out, const char *name, const char *help, double value)
{
    describe(out, name, help);
    fprintf(out, METRIC "%s %.15g\n", name, value);
}

static void print_nodes(FILE *out, struct store *store)
{
    struct node *nodes;
    size_t count = store_find_nodes(store, &(struct filter){0}, &nodes), silent = 0;
    for (size_t i = 0; i < count; i++)
        silent += node_is_silent(&nodes[i], clock_unix_ms());
    free(nodes);
    print_metric(out, "nodes", "Nodes that have ever reported.", (double)count);
    print_metric(out, "silent_nodes", "Nodes that have missed three pushes.", (double)silent);
}

static void print_tasks(FILE *out, struct site *site)
{
    describe(out, "task_failures_total", "Failed runs of a background task.");
    for (size_t i = 0; i < site->task_count; i++)
        fprintf(out, METRIC "task_failures_total{task=\"%s\"} %" PRIu64 "\n",
                site->tasks[i].task.name, site_task_status(site, i).failures);
    describe(out, "task_success_timestamp_seconds", "When a background task last went well.");
    for (size_t i = 0; i < site->task_count; i++) {
        struct task_status status = site_task_status(site, i);
        if (status.succeeded_s >= 0)
            fprintf(out, METRIC "task_success_timestamp_seconds{task=\"%s\"} %" PRId64 "\n",
                    status.name, status.succeeded_s);
    }
}

void handle_metrics(struct request *request, json_object *reply)
{
    (void)reply;
    size_t size;
    struct counters *counters = request->counters;
    FILE *out = open_memstream(&request->answer, &size);
    if (!out) {
        request_no_memory(request);
        return;
    }
    describe(out, "answers_total", "Answers to requests, by class of status.");
    for (int i = 2; i <= 5; i++)
        fprintf(out, METRIC "answers_total{status=\"%dxx\"} %.0f\n", i,
                (double)counters->answers[i]);
    print_metric(out, "messages_total", "Agents' messages stored.", (double)counters->messages);
    print_metric(out, "commits_total", "Transactions that took them.", (double)counters->commits);
    print_metric(out, "commit_seconds_total", "Time in those.", (double)counters->commit_ns / 1e9);
    print_metric(out, "storing", "0 if the last of them failed.", !counters->cannot_write);
    print_metric(out, "waiting_bytes", "Request bodies in memory.", (double)counters->held_bytes);
    print_metric(out, "database_bytes", "Size of the database.",
                 (double)store_size_bytes(request->store));
    print_nodes(out, request->store);
    print_tasks(out, request->site);
    fclose(out);
    request->answer_type = "text/plain; version=0.0.4; charset=utf-8";
}
