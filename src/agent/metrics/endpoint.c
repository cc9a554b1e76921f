#include "agent/metrics/endpoint.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "agent/metrics/metrics.h"
#include "base/thread.h"

#define TOKEN_FILE "metrics.token"
#define MAX_CONNECTIONS 512U
#define CONNECTION_BYTES ((size_t)8 << 10)
/* A stranger's connection is soon dropped. Prometheus may keep its own from scrape to scrape. */
#define STRANGER_TIMEOUT_S 5U
#define SCRAPER_TIMEOUT_S 300U

int endpoint_parse_address(struct endpoint *endpoint, const char *text, struct error *err)
{
    return strcasecmp(text, "off") == 0 ? 0 : listen_parse(&endpoint->address, text, err);
}

int endpoint_prepare(struct endpoint *endpoint, const struct config *config, struct engine *engine,
                     const char *state_path, struct error *err)
{
    endpoint->engine = engine;
    endpoint->is_open = agent_is_on(config, AGENT_METRICS_OPEN);
    endpoint->with_ceems = agent_is_on(config, AGENT_CEEMS_METRICS);
    if (!endpoint->address.size || endpoint->is_open)
        return 0;
    if ((endpoint->token_file = agent_text(config, AGENT_METRICS_TOKEN_FILE)))
        return files_read_token(endpoint->token_file, endpoint->tokens[1], err);
    /* All nodes have that one, so that Prometheus needs no token for each. */
    if ((endpoint->token_file = agent_text(config, AGENT_TOKEN_FILE)))
        files_read_token(endpoint->token_file, endpoint->tokens[1], NULL);
    char path[PATH_MAX + sizeof TOKEN_FILE];
    snprintf(path, sizeof path, "%s/" TOKEN_FILE, state_path);
    int rc = files_make_token(spool_folder_fd(engine->spool), TOKEN_FILE);
    return rc < 0 ? error_set(err, rc, "cannot write %s: %s", path, strerror(-rc))
                  : files_read_token(path, endpoint->tokens[0], err);
}

/* Its time does not tell how much of the token was right. */
ON_TICK static bool is_token(const char *token, const char *given)
{
    size_t length = strlen(token), given_length = strlen(given);
    unsigned difference = length != given_length || !length;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(token[i] ^ given[i < given_length ? i : 0]);
    return !difference;
}

/* The token may have been replaced. Strangers cause at most one read a second. */
static bool is_new_token(struct endpoint *endpoint, const char *given)
{
    int64_t now_ns = clock_monotonic_ns();
    if (!endpoint->token_file || !given[0] || now_ns < endpoint->reread_ns)
        return false;
    endpoint->reread_ns = now_ns + NS_PER_S;
    files_read_token(endpoint->token_file, endpoint->tokens[1], NULL);
    return is_token(endpoint->tokens[1], given);
}

ON_TICK static bool is_admitted(struct endpoint *endpoint, struct MHD_Connection *connection)
{
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
    const char *given = header && strncasecmp(header, "Bearer ", 7) == 0 ? header + 7 : "";
    return endpoint->is_open || is_token(endpoint->tokens[0], given) ||
           is_token(endpoint->tokens[1], given) || is_new_token(endpoint, given);
}

/* Takes the bytes over. */
ON_TICK static mhd_result reply(struct MHD_Connection *connection, unsigned status, char *bytes,
                                size_t length)
{
    struct MHD_Response *response =
        bytes ? MHD_create_response_from_buffer(length, bytes, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response) {
        free(bytes);
        return MHD_NO;
    }
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    mhd_result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static mhd_result say(struct MHD_Connection *connection, unsigned status, const char *line)
{
    return reply(connection, status, strdup(line), strlen(line));
}

static mhd_result serve_health(const struct endpoint *endpoint, struct MHD_Connection *connection)
{
    engine_lock(endpoint->engine);
    const struct books *books = endpoint->engine->books;
    int64_t now_ns = clock_monotonic_ns(),
            grace_ns = 3 * books->settings->period_ns + 20 * NS_PER_S;
    const char *fault =
        now_ns - books->settled_ns > grace_ns ? "the readings have stopped\n"
        : now_ns - endpoint->engine->durable_ns > grace_ns + books->settings->push_period_ns
            ? "the state cannot be written\n"
            : NULL;
    engine_unlock(endpoint->engine);
    return say(connection, fault ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
               fault ? fault : "ok\n");
}

ON_TICK static mhd_result serve_metrics(struct endpoint *endpoint,
                                        struct MHD_Connection *connection)
{
    if (!is_admitted(endpoint, connection))
        return say(connection, MHD_HTTP_UNAUTHORIZED,
                   "/metrics needs a bearer token: by default, " TOKEN_FILE
                   " in the agent's state folder\n");
    struct page page = {.room = endpoint->page_bytes + 4096};
    uint64_t unsent = spool_count(endpoint->engine->spool);
    engine_lock(endpoint->engine);
    metrics_of_node(&page, endpoint->engine->books, unsent);
    metrics_of_jobs(&page, endpoint->engine->books);
    if (endpoint->with_ceems)
        metrics_for_ceems(&page, endpoint->engine->books);
    engine_unlock(endpoint->engine);
    if (page.failed) {
        free(page.bytes);
        return say(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory\n");
    }
    endpoint->page_bytes = page.length;
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, SCRAPER_TIMEOUT_S);
    return reply(connection, MHD_HTTP_OK, page.bytes, page.length);
}

ON_TICK static mhd_result serve(void *self, struct MHD_Connection *connection, const char *url,
                                const char *method, const char *version, const char *upload,
                                size_t *upload_size, void **request)
{
    (void)version;
    (void)upload;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return say(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served\n");
    if (*upload_size)
        return MHD_NO;
    /* An answer at the first call, before any body, would close the connection. */
    if (!*request) {
        *request = self;
        return MHD_YES;
    }
    if (strcmp(url, "/metrics") == 0)
        return serve_metrics(self, connection);
    if (strcmp(url, "/health") == 0)
        return serve_health(self, connection);
    return say(connection, MHD_HTTP_NOT_FOUND, "there are /metrics and /health\n");
}

int endpoint_start(struct endpoint *endpoint, struct error *err)
{
    if (!endpoint->address.size)
        return 0;
    int fd = listen_open(&endpoint->address, 128, err);
    if (fd < 0)
        return fd;
    listen_show(fd, endpoint->shown);
    if (!MHD_start_daemon(
            MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_TURBO | MHD_USE_SUPPRESS_DATE_NO_CLOCK, 0, NULL,
            NULL, serve, endpoint, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
            MAX_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
            MHD_OPTION_CONNECTION_TIMEOUT, STRANGER_TIMEOUT_S, MHD_OPTION_THREAD_STACK_SIZE,
            THREAD_STACK_BYTES, MHD_OPTION_END)) {
        close(fd);
        return error_set(err, -EIO, "libmicrohttpd did not start");
    }
    return 0;
}
