#include "server/api/delivery.h"

#include <stdlib.h>

#include "base/clock.h"
#include "ledger/message.h"
#include "server/api/quick_read.h"
#include "server/api/routes.h"
#include "server/log.h"
#include "server/options.h"
#include "server/store/nodes.h"

bool delivery_is_sealed(const struct request *request)
{
    return request->route->kind == ROUTE_INGEST && request->content_type &&
           text_after(request->content_type, LEDGER_MUNGE_TYPE);
}

void delivery_admit(struct request *request)
{
    struct error err;
    store_begin_reading(request->store);
    route_admit(request);
    route_refuse_for(request, store_commit(request->store, &err), &err);
}

void delivery_read(struct delivery *delivery)
{
    struct request *request = &delivery->request;
    struct ledger_message *message = &delivery->message;
    const char *body = (const char *)request->body.data;
    char *payload = NULL;
    size_t length = request->body.size;
    struct error err;
    int rc = 0;
    if (delivery_is_sealed(request)) {
        rc = auth_open_envelope(request->site->config, body, &payload, &length, &err);
        body = payload ? payload : "";
    } else {
        delivery_admit(request);
    }
    if (rc == 0 && !request->status && !quick_read(body, length, message))
        rc = ledger_read(body, length, message, &err);
    route_refuse_for(request, rc, &err);
    free(payload);
    for (size_t i = 0; !request->status && i < message->job_count; i++) {
        struct ledger_job *job = &message->jobs[i];
        if (!job->user[0] && job->uid != LEDGER_UNKNOWN)
            auth_name_of_uid(job->uid, job->user);
    }
}

static int write_together(struct store *store, struct delivery **deliveries, size_t count,
                          struct error *err)
{
    struct counters *counters = deliveries[0]->request.counters;
    const char *cluster = server_text(deliveries[0]->request.site->config, SERVER_CLUSTER);
    int64_t started_ns = clock_monotonic_ns(), heard_ms = clock_unix_ms();
    store_begin(store);
    for (size_t i = 0; i < count; i++)
        store_ingest(store, &deliveries[i]->message, cluster, heard_ms);
    int rc = store_commit(store, err);
    counters->commits++;
    counters->commit_ns += (uint64_t)(clock_monotonic_ns() - started_ns);
    counters->messages += rc < 0 ? 0 : count;
    if (atomic_exchange(&counters->cannot_write, rc < 0) != (rc < 0))
        server_log("%s", rc < 0 ? err->text : "messages are stored again");
    return rc;
}

void delivery_write(struct store *store, struct delivery **deliveries, size_t count)
{
    struct error err;
    int together = write_together(store, deliveries, count, &err);
    for (size_t i = 0; i < count; i++) {
        /* A damaged record is one message's trouble; a full disk is everybody's. */
        int rc = together == -EBADMSG ? write_together(store, deliveries + i, 1, &err) : together;
        route_refuse_for(&deliveries[i]->request, rc, &err);
        ledger_clear(&deliveries[i]->message);
    }
}
