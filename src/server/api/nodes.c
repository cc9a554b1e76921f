#include "server/store/nodes.h"

#include <stdlib.h>

#include "base/clock.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/api/summary.h"

#define USUAL_NODES 1000
#define MOST_NODES 10000

static void read_filter(struct request *request, struct filter *filter)
{
    *filter = (struct filter){0};
    request_list(request, "cluster", false, &filter->clusters);
    request_list(request, "node", false, &filter->names);
}

static void put_sensor(void *self, const char *name, const char *state, const char *reason)
{
    json_object *sensor = json_add_object(self);
    json_put_text(sensor, "name", name);
    json_put_text(sensor, "state", state);
    json_put_text(sensor, "reason", reason);
}

struct failing {
    int64_t *keys;
    size_t count;
};

static int compare_keys(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static bool is_failing(const struct failing *failing, const struct node *node)
{
    return failing->count &&
           bsearch(&node->key, failing->keys, failing->count, sizeof node->key, compare_keys);
}

/* Counts them all, and returns how many are kept. */
static size_t sift_nodes(struct request *request, struct node *nodes, size_t count,
                         const struct failing *failing, json_object *counts)
{
    bool only_trouble = request_flag(request, "trouble");
    int64_t at_ms = clock_unix_ms(), silent_count = 0, failing_count = 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_silent = node_is_silent(&nodes[i], at_ms), fails = is_failing(failing, &nodes[i]);
        silent_count += is_silent;
        failing_count += fails;
        if (is_silent || fails || !only_trouble)
            nodes[kept++] = nodes[i];
    }
    shape_count(counts, "nodes", (int64_t)count);
    shape_count(counts, "silent", silent_count);
    shape_count(counts, "failing", failing_count);
    return kept;
}

void handle_nodes(struct request *request, json_object *reply)
{
    struct filter filter;
    struct node *nodes;
    read_filter(request, &filter);
    json_object *list = json_put_array(reply, "nodes");
    size_t first, count = store_find_nodes(request->store, &filter, &nodes);
    struct failing failing;
    failing.count = store_find_failing_nodes(request->store, &failing.keys);
    count = sift_nodes(request, nodes, count, &failing, json_put_object(reply, "counts"));
    size_t end = request_page(request, count, USUAL_NODES, MOST_NODES, &first, reply);
    for (size_t i = first; i < end; i++) {
        json_object *object = json_add_object(list);
        json_put_text(object, "name", nodes[i].name);
        json_put_text(object, "cluster", nodes[i].cluster);
        shape_time(object, "heard", nodes[i].heard_ms);
        shape_time(object, "figures_until", nodes[i].time_ms);
        json_put_bool(object, "silent", node_is_silent(&nodes[i], clock_unix_ms()));
        json_put_bool(object, "failing", is_failing(&failing, &nodes[i]));
        shape_count(object, "cpus", nodes[i].cpus);
        shape_count(object, "mem_bytes", nodes[i].mem_bytes);
        shape_count(object, "gpus", nodes[i].gpus);
        store_read_sensors(request->store, nodes[i].key, put_sensor,
                           json_put_array(object, "sensors"));
    }
    free(failing.keys);
    free(nodes);
    filter_clear(&filter);
}

struct auditing {
    json_object *list;
    size_t count, first, end;
};

/* The books balance when they come; what the audit adds is that the stored jobs agree with them. */
static void put_books(void *self, const struct subject *subject, size_t span, const struct sum *sum)
{
    (void)span;
    struct auditing *auditing = self;
    const struct figures *books = &sum->figures;
    size_t index = auditing->count++;
    if (index < auditing->first || index >= auditing->end)
        return;
    wide meter = figures_uj(books, PART_COUNT), charged = figures_exact(books, SUM_CHARGED_UJ);
    wide idle = figures_exact(books, SUM_IDLE_UJ), system = figures_exact(books, SUM_SYSTEM_UJ);
    json_object *object = json_add_object(auditing->list);
    json_put_text(object, "name", subject->kind == SUBJECT_NODE ? subject->name : subject->cluster);
    json_put_text(object, "cluster", subject->cluster);
    shape_exact(object, "meter_uj", meter);
    shape_exact(object, "jobs_uj", figures_exact(books, SUM_JOBS_UJ));
    shape_exact(object, "idle_uj", idle);
    shape_exact(object, "system_uj", system);
    shape_exact(object, "charged_uj", charged);
    json_put_bool(object, "balanced", charged + idle + system == meter);
    json_put_text(object, "basis", basis_names[figures_basis(books, PART_COUNT)]);
    json_put_number(object, "coverage", figures_ratio(books, SUM_COVERED_NS, SUM_RUN_NS));
    json_put_number(object, "runtime_s", figures_real(books, SUM_RUN_NS) / 1e9);
    json_put_whole(object, "tx_bytes", figures_real(books, SUM_TX_BYTES));
    json_put_whole(object, "rx_bytes", figures_real(books, SUM_RX_BYTES));
}

void handle_audit(struct request *request, json_object *reply)
{
    struct filter filter;
    int64_t edges_s[2];
    struct auditing auditing = {json_put_array(reply, "nodes")};
    struct summary summary = {SUBJECT_NODE, &filter,  BY_CLUSTER | BY_NAME, edges_s, 1,
                              put_books,    &auditing};
    read_filter(request, &filter);
    summary_period(request, LAST_TIME_S, edges_s);
    if (!request_text(request, "to"))
        edges_s[1] = LAST_TIME_S;
    auditing.end = request_page(request, SIZE_MAX, MOST_NODES, MOST_NODES, &auditing.first, reply);
    if (!request->status)
        summary_read(request, &summary);
    if (auditing.count <= auditing.end)
        json_put_text(reply, "next", NULL);
    auditing = (struct auditing){json_put_array(reply, "clusters"), .end = SIZE_MAX};
    summary.kind = SUBJECT_CLUSTER;
    if (!request->status)
        summary_read(request, &summary);
    filter_clear(&filter);
}
