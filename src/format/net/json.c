#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/timeparse.h"
#include "format/net/read.h"

#define VERSION 1
#define BLANKS " \t\n"

int net_json_parse(const char *text, size_t length, const char *path, json_object **root,
                   struct error *err)
{
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return error_no_memory(err);
    *root = json_tokener_parse_ex(tokener, text, (int)length);
    enum json_tokener_error failure = json_tokener_get_error(tokener);
    size_t end = (size_t)tokener->char_offset, line = 1;
    json_tokener_free(tokener);
    if (*root && !text[end + strspn(text + end, BLANKS)])
        return 0;
    json_object_put(*root);
    *root = NULL;
    if (failure == json_tokener_continue)
        return error_set(err, -EINVAL, "%s is truncated: its JSON stops short", path);
    for (size_t i = 0; i < end; i++)
        line += text[i] == '\n';
    return error_set(err, -EINVAL, "%s:%zu: not valid JSON: %s", path, line,
                     failure ? json_tokener_error_desc(failure) : "more follows its end");
}

json_object *net_json_get(json_object *object, const char *key, json_type type)
{
    json_object *value;
    return json_object_object_get_ex(object, key, &value) && json_object_is_type(value, type)
               ? value
               : NULL;
}

static const char *get_text(json_object *object, const char *key)
{
    json_object *value = net_json_get(object, key, json_type_string);
    return value ? json_object_get_string(value) : "";
}

/* A table library writes 3 as 3.0, which is exact below 2^53. json-c clamps what is too large. */
static bool is_whole(json_object *value)
{
    int64_t whole = json_object_get_int64(value);
    if (json_object_is_type(value, json_type_double))
        return (double)whole == json_object_get_double(value) && fabs((double)whole) < 0x1p53;
    return json_object_is_type(value, json_type_int) && whole < INT64_MAX;
}

/* 0 if it is missing or negative. */
static int64_t get_whole(json_object *object, const char *key)
{
    json_object *value = json_object_object_get(object, key);
    int64_t whole = is_whole(value) ? json_object_get_int64(value) : 0;
    return whole > 0 ? whole : 0;
}

static int too_large(const struct snapshot *snapshot, struct error *err)
{
    return error_set(err, -EFBIG, "%s has more than %d NICs, or than %d counters for one",
                     snapshot->origin, SNAPSHOT_MOST_NICS, SNAPSHOT_MOST_COUNTERS);
}

static int add_value(struct snapshot *snapshot, struct snapshot_nic *nic, const char *name,
                     json_object *value, int64_t unix_ns, struct error *err)
{
    if (!is_whole(value) ||
        (json_object_get_int64(value) < 0 && !nic_counter_is_gauge(nic->link.family, name)))
        return error_set(err, -EINVAL, "%s: the value of %.80s on %s is not a count",
                         snapshot->origin, name, nic->name);
    return snapshot_add(nic, name, (uint64_t)json_object_get_int64(value), unix_ns)
               ? 0
               : too_large(snapshot, err);
}

static int read_nic(json_object *item, struct snapshot *snapshot, struct error *err)
{
    const char *name = get_text(item, "name");
    if (!name[0])
        return error_set(err, -EINVAL, "%s has a NIC without a name", snapshot->origin);
    struct snapshot_nic *nic =
        snapshot_nic(snapshot, name, nic_family_find(get_text(item, "family")));
    if (!nic)
        return too_large(snapshot, err);
    nic->link.bits_per_s = (uint64_t)get_whole(item, "link_bits_per_s");
    nic->link.down = json_object_get_boolean(net_json_get(item, "link_down", json_type_boolean));
    nic->link.clock_mhz = (unsigned)get_whole(item, "clock_mhz");
    nic->unix_ns = get_whole(item, "unix_ns");
    nic->monotonic_ns = get_whole(item, "monotonic_ns");
    json_object *counters = net_json_get(item, "counters", json_type_object);
    if (!counters)
        return 0;
    struct json_object_iterator end = json_object_iter_end(counters);
    int rc = 0;
    for (struct json_object_iterator at = json_object_iter_begin(counters);
         rc == 0 && !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
        rc = add_value(snapshot, nic, json_object_iter_peek_name(&at),
                       json_object_iter_peek_value(&at), 0, err);
    return rc;
}

/* One of net-prof's counters. Its interfaces count from 1. */
static int read_entry(json_object *entry, struct snapshot *snapshot, struct error *err)
{
    const char *name = get_text(entry, "counter_name");
    int64_t interface = get_whole(entry, "interface");
    if (!name[0] || !interface)
        return error_set(
            err, -EINVAL,
            "%s is no snapshot: an entry lacks a counter_name, or a number for its interface",
            snapshot->origin);
    char nic_name[32];
    snprintf(nic_name, sizeof nic_name, "cxi%lld", (long long)interface - 1);
    struct snapshot_nic *nic = snapshot_nic(snapshot, nic_name, NIC_CASSINI);
    double seconds = json_object_get_double(json_object_object_get(entry, "timestamp"));
    return nic ? add_value(snapshot, nic, name, json_object_object_get(entry, "value"),
                           seconds > 0 && seconds < 9e9 ? (int64_t)(seconds * 1e9) : 0, err)
               : too_large(snapshot, err);
}

static int read_each(json_object *array,
                     int (*read)(json_object *, struct snapshot *, struct error *),
                     struct snapshot *snapshot, struct error *err)
{
    int rc = 0;
    for (size_t i = 0; rc == 0 && array && i < json_object_array_length(array); i++)
        rc = read(json_object_array_get_idx(array, i), snapshot, err);
    return rc;
}

/* In net-prof's layout, what is ours is inside "meta". */
static int read_root(json_object *root, struct snapshot *snapshot, struct error *err)
{
    json_object *meta = net_json_get(root, "meta", json_type_object);
    json_object *entries = json_object_is_type(root, json_type_array)
                               ? root
                               : net_json_get(root, "counters", json_type_array);
    json_object *head = meta ? meta : root;
    int64_t version = get_whole(head, "net_snapshot");
    if (version > VERSION)
        return error_set(err, -EINVAL, "%s is from a later release of jobwatt", snapshot->origin);
    if (!version && !entries)
        return error_set(err, -EINVAL, "%s is JSON, but no snapshot of jobwatt's or net-prof's",
                         snapshot->origin);
    TEXT_COPY(snapshot->host, get_text(head, "host"));
    TEXT_COPY(snapshot->boot_id, get_text(head, "boot_id"));
    time_parse(get_text(head, "started_at"), &snapshot->started_unix_ns, NULL);
    time_parse(get_text(head, "finished_at"), &snapshot->finished_unix_ns, NULL);
    int rc = read_each(net_json_get(head, "nics", json_type_array), read_nic, snapshot, err);
    return rc < 0 ? rc : read_each(entries, read_entry, snapshot, err);
}

/* Reads an array's elements, from just after its "[". Returns its "]", or NULL on any doubt. */
static const char *read_entries(const char *at, const char *end, struct snapshot *snapshot)
{
    json_tokener *tokener = json_tokener_new();
    bool sound = tokener != NULL;
    while (sound) {
        json_tokener_reset(tokener);
        json_object *entry = json_tokener_parse_ex(tokener, at, (int)(end - at));
        sound = entry && read_entry(entry, snapshot, NULL) == 0;
        json_object_put(entry);
        at += tokener->char_offset;
        at += strspn(at, BLANKS);
        if (*at != ',')
            break;
        at++;
    }
    if (tokener)
        json_tokener_free(tokener);
    return sound && *at == ']' ? at : NULL;
}

/*
 * The tree of net-prof's 15,000 entries takes 40 MiB, and most of the time. So json-c is given them
 * one by one, and then the text around them. False if that does not work out, for whatever reason.
 */
static bool read_piecemeal(const char *text, size_t length, struct snapshot *snapshot)
{
    static const char opening[] = "\"counters\": [";
    const char *first = strstr(text, opening);
    first = first ? first + strlen(opening) : NULL;
    const char *closing = first ? read_entries(first, text + length, snapshot) : NULL;
    char *rest;
    int rest_length = closing ? asprintf(&rest, "%.*s%s", (int)(first - text), text, closing) : -1;
    if (rest_length < 0)
        return false;
    json_object *root = NULL;
    net_json_parse(rest, (size_t)rest_length, "", &root, NULL);
    json_object *emptied = net_json_get(root, "counters", json_type_array);
    bool done =
        emptied && !json_object_array_length(emptied) && read_root(root, snapshot, NULL) == 0;
    json_object_put(root);
    free(rest);
    return done;
}

int snapshot_from_json(const char *text, size_t length, const char *path, struct snapshot *snapshot,
                       struct error *err)
{
    json_object *root = NULL;
    *snapshot = (struct snapshot){0};
    bool done = read_piecemeal(text, length, snapshot);
    if (!done)
        snapshot_clear(snapshot);
    TEXT_COPY(snapshot->origin, path);
    int rc = done ? 0 : net_json_parse(text, length, path, &root, err);
    if (root)
        rc = read_root(root, snapshot, err);
    json_object_put(root);
    return rc < 0 ? rc : snapshot_settle(snapshot, err);
}
