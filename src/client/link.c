#include "client/link.h"

#include <munge.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/textfile.h"
#include "format/json_value.h"

#define PREFIX "/api/v1"
#define MOST_TOKEN_BYTES 4096
#define MOST_REPLY_BYTES (256L << 20)
#define MOST_PAGES 100000

static int read_token(struct client *client, const char *path)
{
    size_t length;
    int rc = textfile_read(path, MOST_TOKEN_BYTES, &client->token, &length, &client->err);
    if (rc < 0)
        return -EIO;
    const char *token = text_trim(client->token);
    memmove(client->token, token, strlen(token) + 1);
    length = text_word_length(client->token);
    return length && !client->token[length]
               ? 0
               : error_set(&client->err, -EIO, "%s must hold a token and nothing else", path);
}

static size_t take_reply(char *data, size_t size, size_t count, void *out)
{
    return ftell(out) > MOST_REPLY_BYTES ? 0 : fwrite(data, size, count, out);
}

static int link_open(struct client *client)
{
    const char *server = client_text(client, OPT_SERVER),
               *token_file = client_text(client, OPT_TOKEN_FILE);
    bool is_secure = text_after(server, "https://");
    if (strstr(server, "://") && !is_secure && !text_after(server, "http://"))
        return error_set(&client->err, -EINVAL,
                         "the server's address must begin with http:// or https://");
    int rc = token_file ? read_token(client, token_file) : 0;
    if (rc < 0 || !(client->curl = curl_easy_init()))
        return rc < 0 ? rc : error_no_memory(&client->err);
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT_MS,
                     (long)(client_number(client, OPT_TIMEOUT) * 1000));
    curl_easy_setopt(client->curl, CURLOPT_USERAGENT, "jobwatt/" JOBWATT_VERSION);
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, take_reply);
    /* A web proxy, which login nodes often have set, would see the token. */
    if (!is_secure)
        curl_easy_setopt(client->curl, CURLOPT_PROXY, "");
    if (client_text(client, OPT_CA_FILE))
        curl_easy_setopt(client->curl, CURLOPT_CAINFO, client_text(client, OPT_CA_FILE));
    return 0;
}

void link_close(struct client *client)
{
    if (client->curl)
        curl_easy_cleanup(client->curl);
    free(client->token);
}

/* A MUNGE credential serves once, and only for this method and path. */
static int authorize(struct client *client, const char *method, const char *path, char **header)
{
    if (client->token)
        return asprintf(header, "Authorization: Bearer %s", client->token) < 0 ? -ENOMEM : 0;
    char purpose[600], *credential = NULL;
    const char *socket = client_text(client, OPT_MUNGE_SOCKET);
    munge_ctx_t context = munge_ctx_create();
    munge_err_t status = !context ? EMUNGE_NO_MEMORY
                         : socket ? munge_ctx_set(context, MUNGE_OPT_SOCKET, socket)
                                  : EMUNGE_SUCCESS;
    snprintf(purpose, sizeof purpose, "jobwatt %s " PREFIX "%s", method, path);
    if (status == EMUNGE_SUCCESS)
        status = munge_encode(&credential, context, purpose, (int)strlen(purpose));
    munge_ctx_destroy(context);
    int rc = status != EMUNGE_SUCCESS
                 ? error_set(&client->err, -EACCES,
                             "MUNGE cannot tell who you are (%s); give --token-file",
                             munge_strerror(status))
             : asprintf(header, "Authorization: MUNGE %s", credential) < 0 ? -ENOMEM
                                                                           : 0;
    free(credential);
    return rc;
}

static char *make_url(const char *server, const struct query *query)
{
    char *url = NULL;
    size_t size, length = strlen(server);
    FILE *out = open_memstream(&url, &size);
    if (!out)
        return NULL;
    fprintf(out, "%s%.*s" PREFIX, strstr(server, "://") ? "" : "http://",
            (int)(length - (server[length - 1] == '/')), server);
    for (const char *at = query->path + 1; at[-1];) {
        size_t part = strcspn(at, "/");
        char *escaped = part ? curl_easy_escape(NULL, at, (int)part) : NULL;
        fprintf(out, "/%s", escaped ? escaped : "");
        curl_free(escaped);
        at += part + 1;
    }
    fputs(query->parameters, out);
    fclose(out);
    return url;
}

static int transfer(struct client *client, const char *url, const char *authorization,
                    const char *body, FILE *out)
{
    struct curl_slist *headers = curl_slist_append(NULL, authorization);
    if (!headers || (body && !curl_slist_append(headers, "Content-Type: application/json"))) {
        curl_slist_free_all(headers);
        return -ENOMEM;
    }
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, out);
    if (body)
        curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, body);
    CURLcode code = curl_easy_perform(client->curl);
    curl_slist_free_all(headers);
    if (code == CURLE_OK)
        return 0;
    if (ftell(out) > MOST_REPLY_BYTES)
        return error_set(&client->err, -EIO,
                         "the server's answer is larger than the limit of %ld MiB",
                         MOST_REPLY_BYTES >> 20);
    const struct setting *server = &client->config->settings[OPT_SERVER];
    return error_set(&client->err, -EAGAIN, "no answer from %s: %s%s", server->text,
                     curl_easy_strerror(code),
                     server->origin == ORIGIN_DEFAULT ? "; name your site's with --server" : "");
}

static int read_reply(struct client *client, const char *text, json_object **reply)
{
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    *reply = json_tokener_parse(text);
    if (status == 200 && json_object_is_type(*reply, json_type_object))
        return 0;
    const char *cause = value_text(*reply, "error");
    if (cause[0])
        error_format(&client->err, "%s", cause);
    else
        error_format(&client->err, "%s does not answer as a jobwatt server (status %ld)",
                     client_text(client, OPT_SERVER), status);
    int rc = status >= 500 ? -EAGAIN : status == 400 && cause[0] ? -EINVAL : -EIO;
    json_object_put(*reply);
    *reply = NULL;
    return rc;
}

int link_ask(struct client *client, const struct query *query, const char *body,
             json_object **reply)
{
    *reply = NULL;
    if (query->too_long)
        return error_set(&client->err, -EINVAL, "the filters take over %d bytes", QUERY_BYTES);
    int rc = client->curl ? 0 : link_open(client);
    char *authorization = NULL, *text = NULL,
         *url = make_url(client_text(client, OPT_SERVER), query);
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (rc == 0)
        rc = out && url ? authorize(client, body ? "POST" : "GET", query->path, &authorization)
                        : -ENOMEM;
    if (rc == 0)
        rc = transfer(client, url, authorization, body, out);
    if (out)
        fclose(out);
    if (rc == 0)
        rc = read_reply(client, text, reply);
    free(authorization);
    free(text);
    free(url);
    return rc == -ENOMEM ? error_no_memory(&client->err) : rc;
}

int link_each_page(struct client *client, const struct query *query, page_fn *visit, void *self)
{
    struct query next = *query;
    bool more = true;
    for (int pages = 0; more; pages++) {
        if (pages == MOST_PAGES)
            return error_set(&client->err, -EIO,
                             "the server's answer has more pages than the limit of %d", MOST_PAGES);
        json_object *page;
        int rc = link_ask(client, &next, NULL, &page);
        if (rc == 0)
            rc = visit(self, page);
        next = *query;
        query_add(&next, "cursor", value_text(page, "next"));
        more = value_text(page, "next")[0];
        json_object_put(page);
        if (rc < 0)
            return rc;
    }
    return 0;
}

struct gathering {
    const char *list;
    json_object *first;
};

static int gather(void *self, json_object *page)
{
    struct gathering *gathering = self;
    for (size_t i = 0; gathering->first && i < value_count(page, gathering->list); i++)
        json_object_array_add(value_at(gathering->first, gathering->list),
                              json_object_get(value_item(page, gathering->list, i)));
    if (!json_object_is_type(value_at(page, gathering->list), json_type_array))
        return -EPROTO;
    if (!gathering->first)
        gathering->first = json_object_get(page);
    return 0;
}

int link_gather(struct client *client, const struct query *query, const char *list,
                json_object **reply)
{
    struct gathering gathering = {list};
    int rc = link_each_page(client, query, gather, &gathering);
    if (rc < 0)
        json_object_put(gathering.first);
    else
        json_object_object_del(gathering.first, "next");
    *reply = rc < 0 ? NULL : gathering.first;
    return rc == -EPROTO ? error_set(&client->err, rc, "the server's answer lacks \"%s\"", list)
                         : rc;
}
