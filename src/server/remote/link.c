#include "server/remote/link.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define SELECTOR REMOTE_METRIC "{site=\"%s\",part=%s\"%s\"}[%" PRId64 "s]"
#define STATISTIC(name) \
    "label_replace(" name "_over_time(%1$s),\"statistic\",\"" name "\",\"\",\"\")"

static int post(struct remote *remote, const char *url, const char *path,
                const struct web_body *body, struct json_object **json, struct error *err)
{
    char secret[WEB_SECRET_BYTES] = "", header[WEB_SECRET_BYTES + 32];
    *json = NULL;
    int rc = remote->secret_file ? web_read_secret(remote->secret_file, secret, err) : 0;
    if (rc < 0)
        return rc;
    snprintf(header, sizeof header, "Authorization: Bearer %s", secret);
    bool is_login = strchr(secret, ':');
    struct web_secrets secrets = {secret[0] && !is_login ? header : NULL, is_login ? secret : NULL};
    struct web web = {url, remote->timeout_s, remote->stopping};
    pthread_mutex_lock(&remote->mutex);
    web.curl = remote->idle_count ? remote->idle[--remote->idle_count] : NULL;
    pthread_mutex_unlock(&remote->mutex);
    rc = web_post(&web, path, secrets, body, json, err);
    pthread_mutex_lock(&remote->mutex);
    if (remote->idle_count < MOST_IDLE_LINKS)
        remote->idle[remote->idle_count++] = web.curl;
    else
        web_close(&web);
    pthread_mutex_unlock(&remote->mutex);
    return rc;
}

void link_close(struct remote *remote)
{
    while (remote->idle_count)
        web_close(&(struct web){.curl = remote->idle[--remote->idle_count]});
}

int link_write(struct remote *remote, const struct bytes *compressed, struct error *err)
{
    struct web_body body = {compressed->data,
                            compressed->size,
                            {"Content-Type: application/x-protobuf", "Content-Encoding: snappy",
                             "X-Prometheus-Remote-Write-Version: 0.1.0"}};
    struct json_object *json;
    int rc = post(remote, remote->write_url ? remote->write_url : remote->url,
                  remote->write_url ? "" : "/api/v1/write", &body, &json, err);
    json_object_put(json);
    return rc;
}

static bool read_series(struct json_object *result, struct remote_series *series)
{
    struct json_object *labels = value_at(result, "metric");
    uint64_t step_s = 0;
    *series = (struct remote_series){value_text(labels, "part"), value_text(labels, "statistic"),
                                     .points = value_at(result, "values")};
    while (series->track.quantity < QUANTITY_COUNT &&
           strcmp(ledger_quantity_names[series->track.quantity], value_text(labels, "of")) != 0)
        series->track.quantity++;
    TEXT_COPY(series->track.device, value_text(labels, "device"));
    bool has_step =
        text_to_u64(value_text(labels, "step"), &step_s) && step_s && !(HOUR_S % step_s);
    series->track.step_s = (int64_t)step_s;
    return has_step && series->track.quantity < QUANTITY_COUNT;
}

static int visit_answer(struct json_object *json, series_fn *visit, void *self, struct error *err)
{
    struct json_object *results = value_at(json, "data.result");
    if (strcmp(value_text(json, "status"), "success") != 0 ||
        !json_object_is_type(results, json_type_array))
        return error_set(err, -EPROTO, "the reply is not that of Prometheus's query API");
    if (value_is_true(json, "isPartial"))
        return error_set(err, -EAGAIN, "a part of the store does not answer");
    for (size_t i = 0; i < value_count(results, ""); i++) {
        struct remote_series series;
        if (!read_series(json_object_array_get_idx(results, i), &series))
            return error_set(err, -EPROTO, "a series has lost its labels");
        visit(self, &series);
    }
    return 0;
}

/* Without nocache, VictoriaMetrics moves the steps to suit its cache. */
static int ask(struct remote *remote, const char *path, const char *query, const char *times,
               series_fn *visit, void *self, struct error *err)
{
    char *escaped = curl_easy_escape(NULL, query, 0), *form;
    int length = escaped ? asprintf(&form, "query=%s&%s&nocache=1", escaped, times) : -1;
    curl_free(escaped);
    if (length < 0)
        return error_no_memory(err);
    struct json_object *json;
    int rc = post(remote, remote->url, path, &(struct web_body){form, (size_t)length}, &json, err);
    if (rc == 0)
        rc = visit_answer(json, visit, self, err);
    json_object_put(json);
    free(form);
    return rc;
}

/* Stores differ on whether a window holds its edge, so windows end on a half second. */
int link_read_hour(struct remote *remote, const char *site, const char *parts, int64_t hour_s,
                   series_fn *visit, void *self, struct error *err)
{
    char *query, times[48];
    if (asprintf(&query, SELECTOR, site, strchr(parts, '|') ? "~" : "", parts, (int64_t)HOUR_S) < 0)
        return error_no_memory(err);
    snprintf(times, sizeof times, "time=%" PRId64 ".5", hour_s + HOUR_S - 1);
    int rc = ask(remote, "/api/v1/query", query, times, visit, self, err);
    free(query);
    return rc;
}

int link_read_steps(struct remote *remote, const char *site, const char *part,
                    const struct plot *plot, series_fn *visit, void *self, struct error *err)
{
    char window[192], query[1024], times[128];
    snprintf(window, sizeof window, SELECTOR, site, "", part, plot->step_s);
    snprintf(query, sizeof query,
             STATISTIC("count") " or " STATISTIC("sum") " or " STATISTIC("max"), window);
    snprintf(times, sizeof times, "start=%" PRId64 ".5&end=%" PRId64 ".5&step=%" PRId64,
             plot->from_s + plot->step_s - 1,
             plot->from_s + (int64_t)plot->count * plot->step_s - 1, plot->step_s);
    return ask(remote, "/api/v1/query_range", query, times, visit, self, err);
}

bool series_point(const struct remote_series *series, size_t index, int64_t *at_s, double *value)
{
    struct json_object *point = value_item(series->points, "", index);
    if (value_count(point, "") != 2)
        return false;
    bool is_count = strcmp(series->statistic, "count") == 0;
    *at_s = json_object_get_int64(json_object_array_get_idx(point, 0));
    *value = round(json_object_get_double(json_object_array_get_idx(point, 1)) /
                   (is_count ? 1 : curve_unit_of(series->track.quantity).scale));
    return true;
}

void series_fill(const struct remote_series *series, int64_t hour_s, int64_t values[HOUR_S])
{
    int64_t at_s, step_s = series->track.step_s;
    double value;
    memset(values, 0, (size_t)(HOUR_S / step_s) * sizeof *values);
    for (size_t i = 0; series_point(series, i, &at_s, &value); i++) {
        if (at_s >= hour_s && at_s < hour_s + HOUR_S && value >= 0 &&
            value < (double)TRACK_MOST_VALUE)
            values[(at_s - hour_s) / step_s] = (int64_t)value + 1;
    }
}
