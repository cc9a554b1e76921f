#include "agent/bmc/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "agent/bmc/status.h"
#include "base/array.h"
#include "base/library.h"

#define MAX_REDIRECTS 3

/* clang-format off */
#define CURL_CALLS(X) X(global_init) X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) \
    X(easy_strerror) X(easy_cleanup) X(slist_append) X(slist_free_all)
/* clang-format on */
#define POINTER(name) __typeof__(curl_##name) *(name);
#define SYMBOL(name) {offsetof(struct curl_calls, name), {"curl_" #name}},

struct curl_calls {
    CURL_CALLS(POINTER)
};

struct http {
    struct curl_calls curl;
    CURL *handle;
    struct origin origin;
    const char *ca_file;
};

struct transfer {
    struct http_reply *reply;
    char *body;
    size_t length;
    size_t received; /* headers included */
};

static size_t take_body(char *bytes, size_t size, size_t count, void *self)
{
    struct transfer *transfer = self;
    count *= size;
    transfer->received += count;
    char *body = transfer->received > HTTP_MAX_REPLY_BYTES
                     ? NULL
                     : realloc(transfer->body, transfer->length + count + 1);
    if (!body)
        return 0;
    memcpy(body + transfer->length, bytes, count);
    transfer->body = body;
    transfer->length += count;
    body[transfer->length] = '\0';
    return count;
}

/* The value goes into later requests, so it is taken only if it is one printable word. */
static void keep_header(const char *line, size_t length, const char *name, char *value, size_t size)
{
    size_t begin = strlen(name);
    if (length < begin || strncasecmp(line, name, begin) != 0)
        return;
    while (begin < length && (line[begin] == ' ' || line[begin] == '\t'))
        begin++;
    size_t end = begin;
    while (end < length && line[end] > ' ' && line[end] <= '~')
        end++;
    if (end - begin < size)
        snprintf(value, size, "%.*s", (int)(end - begin), line + begin);
}

static size_t take_header(char *line, size_t size, size_t count, void *self)
{
    struct transfer *transfer = self;
    struct http_reply *reply = transfer->reply;
    count *= size;
    keep_header(line, count, "X-Auth-Token:", reply->token, sizeof reply->token);
    keep_header(line, count, "Location:", reply->location, sizeof reply->location);
    transfer->received += count;
    return transfer->received > HTTP_MAX_REPLY_BYTES ? 0 : count;
}

static int load_curl(struct http *http, struct error *err)
{
    static const struct symbol symbols[] = {CURL_CALLS(SYMBOL)};
    if (!library_load("libcurl.so.4", symbols, ARRAY_LENGTH(symbols), &http->curl))
        return error_set(err, -ELIBACC, "Redfish needs libcurl: %s", dlerror());
    if (!http->curl.global_init || http->curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK ||
        !(http->handle = http->curl.easy_init()))
        return error_set(err, -ELIBBAD, "libcurl did not start");
    return 0;
}

#define SET(option, value) (http->curl.easy_setopt(http->handle, option, value) == CURLE_OK)

static bool configure(struct http *http, const struct bmc_settings *settings)
{
    /* An empty proxy overrides https_proxy and its like, which would see the password go by. */
    bool ok = SET(CURLOPT_PROXY, "") && SET(CURLOPT_NOSIGNAL, 1L) &&
              SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
              SET(CURLOPT_USERAGENT, "jobwatt-agent/" JOBWATT_VERSION) &&
              SET(CURLOPT_WRITEFUNCTION, take_body) && SET(CURLOPT_HEADERFUNCTION, take_header);
    if (settings->redfish_insecure)
        return ok && SET(CURLOPT_SSL_VERIFYPEER, 0L) && SET(CURLOPT_SSL_VERIFYHOST, 0L);
    if (!bmc_is_set(settings->redfish_ca_file))
        return ok;
    http->ca_file = settings->redfish_ca_file;
    (void)SET(CURLOPT_CAPATH, NULL); /* fails where the TLS library has no such folder anyway */
    return ok && SET(CURLOPT_CAINFO, http->ca_file);
}

int http_create(const struct bmc_settings *settings, const struct origin *origin,
                struct http **result, struct error *err)
{
    struct http *http = calloc(1, sizeof *http);
    if (!http)
        return error_no_memory(err);
    http->origin = *origin;
    int rc = load_curl(http, err);
    if (rc == 0 && !configure(http, settings))
        rc = error_set(err, -ELIBBAD, "libcurl lacks an option that Redfish needs");
    if (rc < 0)
        http_destroy(http);
    else
        *result = http;
    return rc;
}

void http_destroy(struct http *http)
{
    if (!http)
        return;
    if (http->handle)
        http->curl.easy_cleanup(http->handle);
    free(http);
}

static bool add_header(const struct http *http, struct curl_slist **list, const char *line)
{
    struct curl_slist *longer = http->curl.slist_append(*list, line);
    *list = longer ? longer : *list;
    return longer != NULL;
}

static bool make_headers(const struct http *http, const struct http_request *request,
                         struct curl_slist **list)
{
    char token[HTTP_TOKEN_BYTES + 16];
    snprintf(token, sizeof token, "X-Auth-Token: %s", request->token ? request->token : "");
    return add_header(http, list, "Accept: application/json") &&
           add_header(http, list, "OData-Version: 4.0") &&
           (!request->body || add_header(http, list, "Content-Type: application/json")) &&
           (!request->token || add_header(http, list, token));
}

static CURLcode perform(struct http *http, const struct http_request *request,
                        struct transfer *transfer)
{
    char url[sizeof http->origin.url + sizeof request->path.text];
    snprintf(url, sizeof url, "%s%s", http->origin.url, request->path.text);
    struct curl_slist *headers = NULL;
    bool ready =
        make_headers(http, request, &headers) && SET(CURLOPT_HTTPHEADER, headers) &&
        SET(CURLOPT_URL, url) && SET(CURLOPT_USERNAME, request->user) &&
        SET(CURLOPT_PASSWORD, request->password) &&
        (request->body ? SET(CURLOPT_POSTFIELDS, request->body) : SET(CURLOPT_HTTPGET, 1L)) &&
        SET(CURLOPT_CUSTOMREQUEST, request->method) &&
        SET(CURLOPT_TIMEOUT_MS, (long)(request->timeout_ns / NS_PER_MS + 1)) &&
        SET(CURLOPT_WRITEDATA, transfer) && SET(CURLOPT_HEADERDATA, transfer);
    /* Older TLS libraries raise it when the BMC hangs up. */
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
    CURLcode code = ready ? http->curl.easy_perform(http->handle) : CURLE_OUT_OF_MEMORY;
    (void)SET(CURLOPT_HTTPHEADER, NULL);
    http->curl.slist_free_all(headers);
    return code;
}

/* Not in libcurl's own detailed words: they hold times, and so differ for one fault. */
static int explain(const struct http *http, const struct http_request *request, CURLcode code,
                   struct error *err)
{
    const char *url = http->origin.url;
    switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
        return error_set(err, -ETIMEDOUT, "%s did not answer within %g s", url,
                         clock_seconds(request->timeout_ns));
    case CURLE_WRITE_ERROR:
        return error_set(err, -EFBIG, "%s is larger than %d KiB", request->path.text,
                         HTTP_MAX_REPLY_BYTES >> 10);
    case CURLE_SSL_CACERT_BADFILE:
        return error_set(err, -ENOTCONN, "cannot read certificates from %s",
                         http->ca_file ? http->ca_file : "the system's store");
    case CURLE_PEER_FAILED_VERIFICATION:
        return error_set(err, -ENOTCONN,
                         "the certificate of %s is untrusted, expired or for another name; see "
                         "--redfish-ca-file and --redfish-insecure",
                         url);
    default:
        return error_set(err, -ENOTCONN, "%s: %s", url, http->curl.easy_strerror(code));
    }
}

static struct json_object *parse_object(const char *body)
{
    const char *after_mark = text_after(body, "\xef\xbb\xbf");
    struct json_object *json = json_tokener_parse(after_mark ? after_mark : body);
    if (json_object_is_type(json, json_type_object))
        return json;
    json_object_put(json);
    return NULL;
}

int http_send(struct http *http, struct http_request request, struct http_reply *reply,
              struct error *err)
{
    for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
        *reply = (struct http_reply){0};
        struct transfer transfer = {reply};
        CURLcode code = perform(http, &request, &transfer);
        http->curl.easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &reply->status);
        /* Some BMCs hang up in the body of a refusal. */
        code = reply->status == 401 ? CURLE_OK : code;
        bool redirected = reply->status / 100 == 3 && reply->location[0];
        if (code == CURLE_OK && !redirected && transfer.body)
            reply->json = parse_object(transfer.body);
        free(transfer.body);
        if (code != CURLE_OK)
            return explain(http, &request, code, err);
        if (!redirected)
            return 0;
        int rc = origin_resolve(&http->origin, reply->location, &request.path, err);
        if (rc < 0)
            return rc;
    }
    return error_set(err, -ELOOP, "%s redirects more than %d times", http->origin.url,
                     MAX_REDIRECTS);
}
