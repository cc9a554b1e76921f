#include "server/web_client.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/textfile.h"
#include "base/timeparse.h"

struct download {
    FILE *stream;
    char *text;
    size_t length, received;
};

static size_t on_data(const char *bytes, size_t size, size_t count, void *self)
{
    struct download *download = self;
    download->received += size * count;
    return download->received > WEB_MOST_BYTES ? 0 : fwrite(bytes, size, count, download->stream);
}

/* Retry-After holds seconds or a date. */
static size_t on_header(const char *line, size_t size, size_t count, void *self)
{
    static const char name[] = "retry-after:";
    struct web *web = self;
    char value[64];
    size_t length = size * count, skipped = sizeof name - 1;
    if (length > skipped && strncasecmp(line, name, skipped) == 0) {
        snprintf(value, sizeof value, "%.*s", (int)(length - skipped), line + skipped);
        if (!text_to_double(text_trim(value), &web->retry_after_s))
            web->retry_after_s = difftime(curl_getdate(value, NULL), time(NULL));
    }
    return length;
}

static int on_progress(void *self, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return *((struct web *)self)->stopping;
}

static CURLcode transfer(struct web *web, const char *path, struct web_secrets secrets,
                         const struct web_body *body, struct download *download)
{
    char url[2048];
    size_t length = strlen(web->url);
    snprintf(url, sizeof url, "%.*s%s", (int)(length - (path[0] && web->url[length - 1] == '/')),
             web->url, path);
    struct curl_slist own = {(char *)secrets.header, NULL};
    struct curl_slist headers = {"Accept: application/json", secrets.header ? &own : NULL};
    struct curl_slist more[1 + ARRAY_LENGTH(body->headers)] = {{"Expect:", &headers}},
                               *first = more;
    for (size_t i = 0; body && i < ARRAY_LENGTH(body->headers) && body->headers[i]; i++, first++)
        first[1] = (struct curl_slist){(char *)body->headers[i], first};
    CURL *curl = web->curl;
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, body ? (long)body->size : 0L);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body ? body->data : NULL);
    curl_easy_setopt(curl, CURLOPT_POST, (long)(body != NULL));
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, first);
    curl_easy_setopt(curl, CURLOPT_USERPWD, secrets.login);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jobwatt-server/" JOBWATT_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(web->timeout_s * 1000));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, download);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, web);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, web);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
    return code;
}

static int judge(const struct web *web, CURLcode code, struct error *err)
{
    long status = 0;
    if (code == CURLE_OPERATION_TIMEDOUT)
        return error_set(err, -ETIMEDOUT, "no answer within %g s", web->timeout_s);
    if (code == CURLE_WRITE_ERROR)
        return error_set(err, -EFBIG, "the reply is over %d MiB", WEB_MOST_BYTES >> 20);
    if (code != CURLE_OK)
        return error_set(err, -ENOTCONN, "%s", curl_easy_strerror(code));
    curl_easy_getinfo(web->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status == 429)
        return error_set(err, -EAGAIN, "the rate limit is reached (HTTP 429)");
    if (status == 401 || status == 403)
        return error_set(err, -EACCES, "access is refused (HTTP %ld)", status);
    if (status / 100 == 4)
        return error_set(err, -ENOENT, "the request is refused (HTTP %ld)", status);
    return status / 100 == 2 ? 0 : error_set(err, -EIO, "the service answers HTTP %ld", status);
}

int web_get(struct web *web, const char *path, struct web_secrets secrets,
            struct json_object **json, struct error *err)
{
    return web_post(web, path, secrets, NULL, json, err);
}

int web_post(struct web *web, const char *path, struct web_secrets secrets,
             const struct web_body *body, struct json_object **json, struct error *err)
{
    *json = NULL;
    web->retry_after_s = 0;
    struct download download = {0};
    if (!web->curl)
        web->curl = curl_easy_init();
    if (!web->curl || !(download.stream = open_memstream(&download.text, &download.length)))
        return error_no_memory(err);
    CURLcode code = transfer(web, path, secrets, body, &download);
    int rc = fclose(download.stream) == 0 ? judge(web, code, err) : error_no_memory(err);
    const char *reply = rc == 0 ? text_trim(download.text) : "";
    if (reply[0] && strcmp(reply, "null") != 0 && !(*json = json_tokener_parse(reply)))
        rc = error_set(err, -EBADMSG, "the reply is not JSON");
    free(download.text);
    if (rc == 0 && value_at(*json, "error")) {
        json_object_put(*json);
        *json = NULL;
        rc = error_set(err, -EIO, "the reply tells of an error");
    }
    return rc;
}

void web_close(struct web *web)
{
    curl_easy_cleanup(web->curl);
    web->curl = NULL;
}

int web_read_secret(const char *path, char secret[WEB_SECRET_BYTES], struct error *err)
{
    struct stat status;
    /* Someone may have given the secret itself, so a path that leads nowhere is not shown. */
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return error_set(err, -ENOKEY, "the file with the secret is missing, or no plain file");
    if (status.st_mode & S_IRWXO)
        return error_set(err, -ENOKEY, "%s is open to every user; chmod o= it", path);
    char *text;
    size_t length;
    if (textfile_read(path, WEB_SECRET_BYTES - 1, &text, &length, err) < 0)
        return -ENOKEY;
    snprintf(secret, WEB_SECRET_BYTES, "%s", text_trim(text));
    free(text);
    return secret[0] && !strchr(secret, '\n')
               ? 0
               : error_set(err, -ENOKEY, "%s must hold one line", path);
}

bool web_is_token(const char *text)
{
    size_t length = text_word_length(text);
    return length && length < WEB_SECRET_BYTES && !text[length];
}

const char *web_time(char text[32], int64_t unix_s, bool seconds)
{
    struct tm utc;
    gmtime_r(&(time_t){unix_s}, &utc);
    strftime(text, 32, seconds ? "%Y-%m-%dT%H:%M:%SZ" : "%Y-%m-%dT%H:%MZ", &utc);
    return text;
}

int64_t web_read_time(struct json_object *object, const char *key)
{
    struct time_fields fields;
    if (!time_scan(value_text(object, key), &fields) || fields.orders != 1U << DATE_YMD ||
        !fields.clock_parts)
        return -1;
    return time_wall_ns(&fields, DATE_YMD) / NS_PER_S - fields.offset_s;
}
