/*
 * One thread does all the network's work and never waits. Queries go to one pool; messages to a
 * second, which checks them, and on to a single writer, which commits all that has gathered.
 */
#include "server/api/http.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/listen.h"
#include "base/thread.h"
#include "ledger/message.h"
#include "server/api/delivery.h"
#include "server/api/pool.h"
#include "server/api/routes.h"
#include "server/api/wire.h"
#include "server/log.h"
#include "server/options.h"

#define MOST_WAITING_MESSAGES 1024 /* which leaves most connections to others */
#define MOST_DISCARDED_BYTES (16 << 20)
#define MOST_CONNECTIONS 4096
#define SPARE_DESCRIPTORS 256
#define HEADER_BYTES 32768
#define IDLE_S 20
#define BUSY_TEXT "the server is busy; try again shortly"

/* Bodies in memory are limited by who sends them, so that none can crowd out the others. */
enum sender {
    SENDER_UNKNOWN, /* until the whole body is there, as with a MUNGE credential around it */
    SENDER_PERSON,
    SENDER_AGENT,
    SENDER_COUNT
};

static const size_t most_held_bytes[SENDER_COUNT] = {16 << 20, 16 << 20, 32 << 20};

struct http {
    struct site *site;
    struct counters counters;
    int fd;
    struct MHD_Daemon *daemon;
    struct pool *queries, *checks, *writes;
    size_t held_bytes[SENDER_COUNT], waiting_messages; /* the network thread's */
};

struct exchange {
    struct delivery delivery;
    struct MHD_Connection *connection;
    uint64_t length; /* of the body, if it was announced */
    size_t held, discarded;
    enum sender sender;
    bool is_screened, is_whole, is_waiting, answered;
};

static void finish(struct exchange *exchange)
{
    route_answer(&exchange->delivery.request);
    exchange->answered = true;
    MHD_resume_connection(exchange->connection);
}

static void answer_queries(void *self, struct store *store, void **items, size_t count)
{
    (void)self;
    for (size_t i = 0; i < count; i++) {
        struct exchange *exchange = items[i];
        exchange->delivery.request.store = store;
        finish(exchange);
    }
}

static void screen(struct exchange *exchange)
{
    struct request *request = &exchange->delivery.request;
    delivery_admit(request);
    exchange->sender = request->route->kind == ROUTE_INGEST ? SENDER_AGENT : SENDER_PERSON;
    MHD_resume_connection(exchange->connection);
}

static void check_messages(void *self, struct store *store, void **items, size_t count)
{
    const struct http *http = self;
    for (size_t i = 0; i < count; i++) {
        struct exchange *exchange = items[i];
        struct request *request = &exchange->delivery.request;
        request->store = store;
        if (!exchange->is_whole) {
            screen(exchange);
            continue;
        }
        delivery_read(&exchange->delivery);
        bytes_clear(&request->body);
        if (!request->status && pool_offer(http->writes, exchange))
            continue;
        if (!request->status)
            ledger_clear(&exchange->delivery.message);
        request_refuse(request, 503, BUSY_TEXT);
        finish(exchange);
    }
}

static void write_messages(void *self, struct store *store, void **items, size_t count)
{
    (void)self;
    struct delivery *deliveries[POOL_MOST_BATCH];
    for (size_t i = 0; i < count; i++)
        deliveries[i] = &((struct exchange *)items[i])->delivery;
    delivery_write(store, deliveries, count);
    for (size_t i = 0; i < count; i++)
        finish(items[i]);
}

static mhd_result send_answer(struct exchange *exchange)
{
    struct request *request = &exchange->delivery.request;
    if (!exchange->answered)
        route_answer(request);
    struct MHD_Response *response = answer_response(request);
    if (!response)
        return MHD_NO;
    /* Thousands of agents would each hold a connection idle between their pushes. */
    if (request->route && request->route->kind == ROUTE_INGEST)
        MHD_add_response_header(response, "Connection", "close");
    request->counters->answers[request->status / 100]++;
    mhd_result result = MHD_queue_response(exchange->connection, request->status, response);
    MHD_destroy_response(response);
    return result;
}

static mhd_result take_parameter(void *self, enum MHD_ValueKind kind, const char *name,
                                 const char *value)
{
    (void)kind;
    struct request *request = self;
    if (request->parameter_count == MOST_PARAMETERS) {
        request_refuse(request, 400, "there are more than %d parameters", MOST_PARAMETERS);
        return MHD_NO;
    }
    request->parameters[request->parameter_count].name = name;
    request->parameters[request->parameter_count++].value = value ? value : "true";
    return MHD_YES;
}

static mhd_result take_header(void *self, enum MHD_ValueKind kind, const char *name,
                              const char *value)
{
    (void)kind;
    struct request *request = self;
    const char *user_header = server_text(request->site->config, SERVER_USER_HEADER);
    const char **header = strcasecmp(name, "Authorization") == 0  ? &request->authorization
                          : strcasecmp(name, "Content-Type") == 0 ? &request->content_type
                          : strcasecmp(name, user_header) == 0    ? &request->proxied_user
                                                                  : NULL;
    /* A proxy that appends its header would otherwise let the visitor's own stand. */
    if (header && *header)
        request_refuse(request, 400, "the header %.60s is given twice", name);
    if (header)
        *header = value;
    return MHD_YES;
}

static void check_size(struct request *request, uint64_t bytes)
{
    if (request->route && bytes > request->route->most_bytes)
        request_refuse(request, 413, "the body may have at most %zu bytes",
                       request->route->most_bytes);
}

static mhd_result begin(struct http *http, struct exchange *exchange, const char *path,
                        const char *method)
{
    struct request *request = &exchange->delivery.request;
    request->site = http->site;
    request->counters = &http->counters;
    request->connection = exchange->connection;
    request->method = method;
    request->path = path;
    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, take_header, request);
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, take_parameter, request);
    route_choose(request);
    const char *length =
        MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, "Content-Length");
    if (length && text_to_u64(length, &exchange->length))
        check_size(request, exchange->length);
    /* Closing on a client that is still sending would cost it the answer, so a modest body is read.
     */
    bool waits = MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, "Expect");
    return request->status && (waits || exchange->length > MOST_DISCARDED_BYTES)
               ? send_answer(exchange)
               : MHD_YES;
}

/* Leaves the data where it is until the headers' sender has been checked, if they tell of one. */
static bool waits_for_screening(const struct http *http, struct exchange *exchange)
{
    struct request *request = &exchange->delivery.request;
    if (request->status || exchange->is_screened || !request->route->roles ||
        delivery_is_sealed(request))
        return false;
    exchange->is_screened = true;
    MHD_suspend_connection(exchange->connection);
    if (!pool_offer(http->checks, exchange)) {
        request_refuse(request, 503, BUSY_TEXT);
        MHD_resume_connection(exchange->connection);
    }
    return true;
}

/* A body that comes in one piece is small and goes on at once, so it needs no such care. */
static mhd_result take_body(struct http *http, struct exchange *exchange, const char *data,
                            size_t *size)
{
    struct request *request = &exchange->delivery.request;
    size_t taken = *size;
    bool is_all = taken == exchange->length && !exchange->held;
    if (!is_all && !exchange->held && waits_for_screening(http, exchange))
        return MHD_YES;
    *size = 0;
    check_size(request, exchange->held + taken);
    if (!is_all && http->held_bytes[exchange->sender] > most_held_bytes[exchange->sender])
        request_refuse(request, 503, BUSY_TEXT);
    if (request->status)
        return (exchange->discarded += taken) <= MOST_DISCARDED_BYTES ? MHD_YES : MHD_NO;
    bytes_put(&request->body, data, taken);
    exchange->held += taken;
    http->held_bytes[exchange->sender] += taken;
    http->counters.held_bytes += (int64_t)taken;
    return MHD_YES;
}

static mhd_result hand_on(struct http *http, struct exchange *exchange)
{
    struct request *request = &exchange->delivery.request;
    bytes_put_text(&request->body, "");
    if (request->body.failed)
        request_no_memory(request);
    else
        request->body.size--;
    exchange->is_whole = true;
    exchange->is_waiting = !request->status && request->route->kind == ROUTE_INGEST;
    if (exchange->is_waiting && ++http->waiting_messages > MOST_WAITING_MESSAGES)
        request_refuse(request, 503, BUSY_TEXT);
    if (request->status || request->route->kind == ROUTE_OPEN)
        return send_answer(exchange);
    MHD_suspend_connection(exchange->connection);
    if (!pool_offer(request->route->kind == ROUTE_INGEST ? http->checks : http->queries,
                    exchange)) {
        request_refuse(request, 503, BUSY_TEXT);
        finish(exchange);
    }
    return MHD_YES;
}

static mhd_result on_request(void *self, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *data,
                             size_t *size, void **state)
{
    (void)version;
    struct exchange *exchange = *state;
    if (!exchange) {
        if (!(*state = exchange = calloc(1, sizeof *exchange)))
            return MHD_NO;
        exchange->connection = connection;
        return begin(self, exchange, path, method);
    }
    if (*size)
        return take_body(self, exchange, data, size);
    return exchange->answered ? send_answer(exchange) : hand_on(self, exchange);
}

static void on_completed(void *self, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    (void)connection;
    (void)code;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    struct http *http = self;
    http->waiting_messages -= exchange->is_waiting;
    http->held_bytes[exchange->sender] -= exchange->held;
    http->counters.held_bytes -= (int64_t)exchange->held;
    bytes_clear(&exchange->delivery.request.body);
    answer_clear(&exchange->delivery.request);
    free(exchange);
}

int http_create(struct site *site, struct http **http, struct error *err)
{
    if (!(*http = calloc(1, sizeof **http)))
        return error_no_memory(err);
    (*http)->site = site;
    (*http)->fd = -1;
    struct listen_address address;
    int rc = listen_parse(&address, server_text(site->config, SERVER_LISTEN), err);
    if (rc == 0)
        rc = (*http)->fd = listen_open(&address, MOST_CONNECTIONS, err);
    return rc < 0 ? rc : 0;
}

static unsigned connection_limit(void)
{
    struct rlimit limit = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t wanted = MOST_CONNECTIONS + SPARE_DESCRIPTORS;
    limit.rlim_cur = limit.rlim_max < wanted ? limit.rlim_max : wanted;
    setrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)(limit.rlim_cur > 2 * SPARE_DESCRIPTORS ? limit.rlim_cur - SPARE_DESCRIPTORS
                                                             : limit.rlim_cur / 2);
}

int http_start(struct http *http, struct error *err)
{
    const char *folder = server_store_place(http->site->config);
    int rc = pool_create(&(struct pool_plan){1, POOL_MOST_BATCH, 2048, write_messages}, folder,
                         &http->writes, err);
    if (rc == 0)
        rc = pool_create(&(struct pool_plan){2, 1, 2048, check_messages, http}, folder,
                         &http->checks, err);
    if (rc == 0)
        rc = pool_create(&(struct pool_plan){4, 1, 512, answer_queries}, folder, &http->queries,
                         err);
    if (rc < 0)
        return rc;
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, http->fd, MHD_OPTION_NOTIFY_COMPLETED, on_completed, http,
        MHD_OPTION_CONNECTION_LIMIT, connection_limit(), MHD_OPTION_CONNECTION_TIMEOUT, IDLE_S,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_BYTES, MHD_OPTION_THREAD_STACK_SIZE,
        THREAD_STACK_BYTES, MHD_OPTION_END);
    if (!http->daemon)
        return error_set(err, -EIO, "cannot start to answer: %s", strerror(errno));
    char shown[LISTEN_SHOWN_BYTES];
    listen_show(http->fd, shown);
    server_log("listening on http://%s", shown);
    return 0;
}

void http_destroy(struct http *http)
{
    if (!http)
        return;
    pool_close(http->queries);
    pool_close(http->checks);
    pool_close(http->writes);
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    else if (http->fd >= 0)
        close(http->fd);
    pool_destroy(http->queries);
    pool_destroy(http->checks);
    pool_destroy(http->writes);
    free(http);
}
