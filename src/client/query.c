#include <math.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/timeparse.h"
#include "client/link.h"

static void add_part(struct query *query, const char *name, const char *value, size_t length)
{
    size_t used = strlen(query->parameters), room = sizeof query->parameters - used;
    char *escaped = length ? curl_easy_escape(NULL, value, (int)length) : NULL;
    if (length)
        query->too_long |= !escaped || (size_t)snprintf(query->parameters + used, room, "%c%s=%s",
                                                        used ? '&' : '?', name, escaped) >= room;
    curl_free(escaped);
}

void query_add(struct query *query, const char *name, const char *value)
{
    if (value)
        add_part(query, name, value, strlen(value));
}

void query_add_number(struct query *query, const char *name, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.0f", value);
    query_add(query, name, isnan(value) ? NULL : text);
}

void query_add_option(struct query *query, const char *name, const struct client *client,
                      enum client_option option)
{
    for (const char *at = client->config->settings[option].text; at && *at; at += *at == '\n') {
        add_part(query, name, at, strcspn(at, "\n"));
        at += strcspn(at, "\n");
    }
}

/* As sacct has them: now-7days, now-2h. A bare number is seconds. */
static bool read_relative(const char *text, int64_t *unix_s)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {
        {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}};
    const char *rest = strncasecmp(text, "now", 3) == 0 ? text + 3 : NULL;
    uint64_t count = 0;
    if (!rest || (*rest && (*rest++ != '-' || !text_scan_u64(&rest, &count) || count > INT32_MAX)))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        if (strncasecmp(units[i].name, rest, strlen(rest)) == 0) {
            *unix_s = time(NULL) - (int64_t)count * units[i].seconds;
            return true;
        }
    }
    return false;
}

static bool read_day(const char *text, int64_t *unix_s)
{
    bool yesterday = strcasecmp(text, "yesterday") == 0;
    struct tm day;
    if (!yesterday && strcasecmp(text, "today") != 0 && strcasecmp(text, "midnight") != 0)
        return false;
    localtime_r(&(time_t){time(NULL)}, &day);
    day = (struct tm){.tm_year = day.tm_year,
                      .tm_mon = day.tm_mon,
                      .tm_mday = day.tm_mday - yesterday,
                      .tm_isdst = -1};
    *unix_s = mktime(&day);
    return true;
}

static int add_time(struct query *query, const char *name, const char *text, struct error *err)
{
    int64_t unix_s = 0, unix_ns;
    struct error cause;
    if (!text)
        return 0;
    if (strcmp(text, "0") != 0 && !read_relative(text, &unix_s) && !read_day(text, &unix_s)) {
        if (time_parse(text, &unix_ns, &cause) < 0)
            return error_set(err, -EINVAL, "--%s: %s", name, cause.text);
        unix_s = unix_ns / NS_PER_S;
    }
    query_add_number(query, name, unix_s > 0 ? (double)unix_s : 0);
    return 0;
}

int query_add_period(struct query *query, struct client *client, const char *usual_from)
{
    const char *from =
        client_text(client, client_text(client, OPT_FROM) ? OPT_FROM : OPT_STARTTIME);
    const char *to = client_text(client, client_text(client, OPT_TO) ? OPT_TO : OPT_ENDTIME);
    int rc = add_time(query, "from",
                      from               ? from
                      : to && usual_from ? "0"
                                         : usual_from,
                      &client->err);
    return rc < 0 ? rc : add_time(query, "to", to, &client->err);
}

bool query_add_filters(struct query *query, const struct client *client)
{
    query_add(query, "provider", client_text(client, OPT_PROVIDER));
    query_add_option(query, "user", client, OPT_USERS);
    query_add_option(query, "account", client, OPT_ACCOUNTS);
    query_add_option(query, "partition", client, OPT_PARTITIONS);
    query_add_option(query, "cluster", client, OPT_CLUSTERS);
    query_add_option(query, "job", client, OPT_JOBS);
    return client_is_on(client, OPT_ALL) || client_text(client, OPT_USERS) ||
           client_text(client, OPT_ACCOUNTS) || client_text(client, OPT_JOBS);
}
