#include "agent/tariff.h"

#include <errno.h>
#include <json-c/json.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "agent/files.h"
#include "agent/log.h"
#include "agent/uplink.h"
#include "analysis/country.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"

#define PATH "/api/v1/rates"
#define PERIOD_S 300
#define RETRY_S 30
#define USABLE_NS (86400 * NS_PER_S)

/* As the server names them. */
static const char *const names[] = {"pue", "g_per_kwh", "price"};

struct factors_now {
    double values[ARRAY_LENGTH(names)];
    char currency[32], origin[160];
    int64_t usable_until_ns;
};

struct tariff {
    const struct config *config;
    pthread_mutex_t mutex;
    struct factors_now now;
    bool is_wanted;
};

static int authorize(const struct config *config, char *header, size_t size, struct error *err)
{
    char token[TOKEN_BYTES], *credential = NULL;
    if (agent_text(config, AGENT_TOKEN_FILE)) {
        int rc = files_read_token(agent_text(config, AGENT_TOKEN_FILE), token, err);
        snprintf(header, size, "Authorization: Bearer %s", rc < 0 ? "" : token);
        return rc;
    }
    int rc = uplink_seal(config, "jobwatt GET " PATH, &credential, err);
    snprintf(header, size, "Authorization: MUNGE %s", rc < 0 ? "" : credential);
    free(credential);
    return rc;
}

static int transfer(const struct config *config, FILE *out, struct error *err)
{
    char header[TOKEN_BYTES + 32];
    int rc = authorize(config, header, sizeof header, err);
    CURL *handle = rc < 0 ? NULL : uplink_open(config, PATH);
    if (!handle)
        return rc < 0 ? rc : error_no_memory(err);
    struct curl_slist headers = {header};
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, &headers);
    curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, out);
    CURLcode code = curl_easy_perform(handle);
    curl_easy_cleanup(handle);
    return code ? error_set(err, -EIO, "%s", curl_easy_strerror(code)) : 0;
}

static const char *text_of(json_object *reply, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(reply, key));
    return text ? text : "";
}

static int fetch(const struct config *config, struct factors_now *now, struct error *err)
{
    char body[4096] = "";
    FILE *out = fmemopen(body, sizeof body - 1, "w");
    if (!out)
        return error_no_memory(err);
    int rc = transfer(config, out, err);
    fclose(out);
    json_object *reply = rc < 0 ? NULL : json_tokener_parse(body);
    for (size_t i = 0; rc == 0 && i < ARRAY_LENGTH(names); i++) {
        if (!text_to_double(text_of(reply, names[i]), &now->values[i]))
            rc = error_set(err, -EPROTO, "its answer has no %s", names[i]);
    }
    TEXT_COPY(now->currency, text_of(reply, "currency"));
    TEXT_COPY(now->origin, text_of(reply, "title"));
    now->usable_until_ns = clock_monotonic_ns() + USABLE_NS;
    json_object_put(reply);
    return rc;
}

static void *run(void *self)
{
    struct tariff *tariff = self;
    for (;;) {
        struct factors_now now = {0};
        struct error err;
        int rc = fetch(tariff->config, &now, &err);
        if (rc < 0)
            log_once("cannot get the server's factors for jobs' summaries: %s", err.text);
        pthread_mutex_lock(&tariff->mutex);
        tariff->now = rc < 0 ? tariff->now : now;
        pthread_mutex_unlock(&tariff->mutex);
        poll(NULL, 0, 1000 * (rc < 0 ? RETRY_S : PERIOD_S));
    }
    return NULL;
}

int tariff_create(const struct config *config, struct tariff **result, struct error *err)
{
    const struct setting *settings = config->settings, *code = &settings[AGENT_COUNTRY];
    const struct country *country = country_find(code->text ? code->text : "world");
    if (!country)
        return error_set(err, -EINVAL, "%s: unknown country \"%.60s\"", code->place, code->text);
    struct tariff *tariff = *result = malloc(sizeof *tariff);
    if (!tariff)
        return error_no_memory(err);
    *tariff = (struct tariff){config, PTHREAD_MUTEX_INITIALIZER};
    if (agent_text(config, AGENT_SERVER))
        return 0;
    bool is_fixed = agent_text(config, AGENT_INTENSITY);
    tariff->now =
        (struct factors_now){{settings[AGENT_PUE].number,
                              is_fixed ? settings[AGENT_INTENSITY].number : country->g_per_kwh,
                              settings[AGENT_PRICE].number},
                             .origin = "Set by the site",
                             .usable_until_ns = INT64_MAX};
    TEXT_COPY(tariff->now.currency, agent_text(config, AGENT_CURRENCY));
    if (!is_fixed)
        snprintf(tariff->now.origin, sizeof tariff->now.origin, "%s, %s", country->name,
                 country_origin(country));
    return 0;
}

void tariff_want(struct tariff *tariff)
{
    if (!tariff->is_wanted && agent_text(tariff->config, AGENT_SERVER))
        tariff->is_wanted = thread_start(NULL, run, tariff) == 0;
}

void tariff_tell(struct tariff *tariff, struct link_packet *answer)
{
    pthread_mutex_lock(&tariff->mutex);
    struct factors_now now = tariff->now;
    pthread_mutex_unlock(&tariff->mutex);
    if (now.usable_until_ns < clock_monotonic_ns())
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        char text[32];
        snprintf(text, sizeof text, "%.9g", now.values[i]);
        link_add(answer, names[i], text);
    }
    link_add(answer, "currency", now.currency);
    link_add(answer, "origin", now.origin);
}
