#include "server/api/request.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/timeparse.h"

#define MOST_JSON_DEPTH 16

void request_refuse(struct request *request, unsigned status, const char *format, ...)
{
    if (request->status)
        return;
    TEXT_FORMAT(request->refusal.text, format);
    request->status = status;
}

const char *request_text(const struct request *request, const char *name)
{
    for (size_t i = request->parameter_count; i-- > 0;) {
        if (strcmp(request->parameters[i].name, name) == 0)
            return request->parameters[i].value[0] ? request->parameters[i].value : NULL;
    }
    return NULL;
}

bool request_flag(struct request *request, const char *name)
{
    static const char *const names[] = {"false", "true", "0", "1", NULL};
    return request_choice(request, name, names) % 2;
}

int64_t request_number(struct request *request, const char *name, int64_t fallback, int64_t least,
                       int64_t most)
{
    const char *text = request_text(request, name);
    if (!text)
        return fallback;
    char *end;
    int64_t number = strtoll(text, &end, 10);
    if (!*end && number >= least && number <= most)
        return number;
    request_refuse(request, 400, "%s must be a whole number from %" PRId64 " to %" PRId64, name,
                   least, most);
    return fallback;
}

int64_t request_time_ms(struct request *request, const char *name, int64_t fallback)
{
    const char *text = request_text(request, name);
    uint64_t seconds;
    int64_t unix_ns = -1;
    struct error err = {"it must lie between 1970 and 2200"};
    if (!text)
        return fallback;
    if (text_to_u64(text, &seconds) && seconds <= LAST_TIME_S)
        return (int64_t)seconds * 1000;
    if (time_parse(text, &unix_ns, &err) == 0 && unix_ns >= 0 && unix_ns / NS_PER_S <= LAST_TIME_S)
        return unix_ns / NS_PER_MS;
    request_refuse(request, 400, "%s: %s", name, err.text);
    return fallback;
}

size_t request_choice(struct request *request, const char *name, const char *const *names)
{
    const char *text = request_text(request, name);
    char known[256] = "";
    for (size_t i = 0; text && names[i]; i++) {
        if (strcmp(text, names[i]) == 0)
            return i;
        snprintf(strchr(known, '\0'), sizeof known - strlen(known), "%s%s", i ? ", " : "",
                 names[i]);
    }
    if (text)
        request_refuse(request, 400, "%s must be one of %s", name, known);
    return 0;
}

void request_list(struct request *request, const char *name, bool whole, struct text_list *list)
{
    for (size_t i = 0; i < request->parameter_count; i++) {
        char copy[MOST_PARAMETER_BYTES + 1], *rest = copy;
        if (strcmp(request->parameters[i].name, name) != 0)
            continue;
        snprintf(copy, sizeof copy, "%s", request->parameters[i].value);
        for (const char *value; (value = strsep(&rest, whole ? "" : ","));) {
            if (value[0] && list->count == FILTER_MOST_VALUES)
                request_refuse(request, 400, "%s has more than %d values", name,
                               FILTER_MOST_VALUES);
            else if (value[0] && text_list_add(list, value) < 0)
                request_no_memory(request);
        }
    }
}

void request_filter(struct request *request, struct filter *filter)
{
    *filter =
        (struct filter){.viewer = request->caller.role == ROLE_ADMIN ? NULL : request->caller.name};
    request_list(request, "cluster", false, &filter->clusters);
    request_list(request, "account", false, &filter->accounts);
    request_list(request, "partition", false, &filter->partitions);
    request_list(request, "user", false, &filter->names);
    if (request_flag(request, "mine") && text_list_add(&filter->names, request->caller.name) < 0)
        request_no_memory(request);
}

void filter_clear(struct filter *filter)
{
    text_list_clear(&filter->clusters);
    text_list_clear(&filter->accounts);
    text_list_clear(&filter->partitions);
    text_list_clear(&filter->names);
}

struct rates *request_rates(struct request *request, bool all)
{
    const struct site *site = request->site;
    const char *name = request_text(request, "provider");
    const struct provider *chosen = site_provider(site, name);
    char known[SITE_MOST_PROVIDERS * 40] = "";
    for (size_t i = 0; !chosen && i < site->provider_count; i++)
        stpcpy(stpcpy(strchr(known, '\0'), i ? ", " : ""), site->providers[i].name);
    if (!chosen)
        request_refuse(request, 400, "no provider \"%.60s\"; this server has %s", name, known);
    if (!request->status && !(request->rates = calloc(1, sizeof *request->rates)))
        request_no_memory(request);
    struct rates *rates = request->rates;
    if (!rates)
        return NULL;
    *rates = (struct rates){site, request->store, {chosen}, 1};
    for (size_t i = 0; all && i < site->provider_count; i++) {
        if (&site->providers[i] != chosen)
            rates->providers[rates->provider_count++] = &site->providers[i];
    }
    return rates;
}

json_object *request_json(struct request *request)
{
    struct json_tokener *tokener = json_tokener_new_ex(MOST_JSON_DEPTH);
    if (!tokener) {
        request_no_memory(request);
        return NULL;
    }
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *object = json_tokener_parse_ex(tokener, (const char *)request->body.data,
                                                (int)request->body.size + 1);
    if (!json_object_is_type(object, json_type_object)) {
        enum json_tokener_error cause = json_tokener_get_error(tokener);
        request_refuse(request, 400, "the body must be a JSON object%s%s", cause ? ": " : "",
                       cause ? json_tokener_error_desc(cause) : "");
        json_object_put(object);
        object = NULL;
    }
    json_tokener_free(tokener);
    return object;
}

size_t request_page(struct request *request, size_t count, size_t usual, size_t most, size_t *first,
                    json_object *reply)
{
    size_t limit = (size_t)request_number(request, "limit", (int64_t)usual, 1, (int64_t)most);
    *first = (size_t)request_number(request, "cursor", 0, 0, INT32_MAX);
    char next[24] = "";
    if (*first + limit < count)
        snprintf(next, sizeof next, "%zu", *first + limit);
    json_put_text(reply, "next", next);
    return request->status ? 0 : *first + limit < count ? *first + limit : count;
}

bool request_list_admits(const struct text_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], text) == 0)
            return true;
    }
    return !list->count;
}
