/* format/net/json.c reads both of these layouts back. */
#include <string.h>

#include "analysis/net/glossary.h"
#include "base/clock.h"
#include "report/columns.h"
#include "report/json_build.h"
#include "report/net/diff.h"

static void put_exact(json_object *object, const char *key, int64_t value)
{
    json_put(object, key, value ? json_object_new_int64(value) : NULL);
}

/* With an offset in place of the Z, which Python reads only from 3.11 on. */
static void put_time(json_object *object, const char *key, int64_t unix_ns)
{
    char time[UNITS_TEXT], text[UNITS_TEXT + 8];
    time_for_programs(time, unix_ns);
    snprintf(text, sizeof text, "%.*s+00:00", (int)strlen(time) - 1, time);
    json_put_text(object, key, unix_ns ? text : NULL);
}

static void put_head(json_object *head, const struct snapshot *snapshot, bool with_counters)
{
    json_put_whole(head, "net_snapshot", 1);
    json_put_text(head, "host", snapshot->host);
    json_put_text(head, "boot_id", snapshot->boot_id);
    json_put_text(head, "input_path", snapshot->origin);
    put_time(head, "started_at", snapshot->started_unix_ns);
    put_time(head, "finished_at", snapshot->finished_unix_ns);
    json_put_number(head, "duration_s",
                    clock_seconds(snapshot->finished_unix_ns - snapshot->started_unix_ns));
    json_object *nics = json_put_array(head, "nics");
    for (const struct snapshot_nic *nic = snapshot->nics; nic < snapshot->nics + snapshot->count;
         nic++) {
        json_object *item = json_add_object(nics);
        json_put_text(item, "name", nic->name);
        json_put_text(item, "family", nic_family_names[nic->link.family]);
        put_exact(item, "link_bits_per_s", (int64_t)nic->link.bits_per_s);
        json_put_bool(item, "link_down", nic->link.down);
        put_exact(item, "clock_mhz", nic->link.clock_mhz);
        put_exact(item, "unix_ns", nic->unix_ns);
        put_exact(item, "monotonic_ns", nic->monotonic_ns);
        json_object *counters = with_counters ? json_put_object(item, "counters") : NULL;
        for (size_t i = 0; counters && i < nic->count; i++)
            json_put(counters, nic->counters[i].name,
                     json_object_new_int64((int64_t)nic->counters[i].value));
    }
}

void snapshot_write_json(const struct snapshot *snapshot, FILE *out)
{
    json_object *root = json_object_new_object();
    put_head(root, snapshot, true);
    json_print(root, out);
}

/* The three arrays run in parallel, with an element for each group. */
static void put_groups(json_object *item, const struct net_entry *entry)
{
    json_object *groups = json_put_array(item, "groups");
    json_object *descriptions = json_put_array(item, "descriptions");
    json_object *units = json_put_array(item, "units");
    for (int group = 0; group < NET_GROUPS; group++) {
        if (entry->groups ? !(entry->groups >> group & 1) : group > 0)
            continue;
        json_object_array_add(
            groups, json_object_new_string(entry->groups ? net_groups[group].name : "UNGROUPED"));
        json_object_array_add(
            descriptions,
            json_object_new_string(entry->meaning[0] ? entry->meaning : "No description"));
        json_object_array_add(units,
                              json_object_new_string(entry->unit ? entry->unit : "No Units"));
    }
}

static void fill_entry(json_object *item, size_t index, const void *context)
{
    const struct snapshot_nic *nic = ((const struct snapshot *)context)->nics;
    for (; nic->link.family != NIC_CASSINI || index >= nic->count; nic++)
        index -= nic->link.family == NIC_CASSINI ? nic->count : 0;
    const struct snapshot_counter *counter = &nic->counters[index];
    uint64_t number = 0;
    text_to_u64(nic->name + strlen("cxi"), &number);
    put_exact(item, "id", (int64_t)index + 1);
    put_exact(item, "interface", (int64_t)number + 1);
    json_put_text(item, "counter_name", counter->name);
    json_put(item, "value", json_object_new_int64((int64_t)counter->value));
    json_put(item, "timestamp",
             counter->unix_ns ? json_object_new_double(clock_seconds(counter->unix_ns)) : NULL);
    put_time(item, "timestamp_ISO_8601", counter->unix_ns);
    put_groups(item, net_entry_for(counter->name));
}

void snapshot_write_net_prof(const struct snapshot *snapshot, FILE *out)
{
    json_object *root = json_object_new_object();
    struct json_stream entries = {"counters", 0, fill_entry, snapshot};
    for (size_t i = 0; i < snapshot->count; i++)
        entries.count += snapshot->nics[i].link.family == NIC_CASSINI ? snapshot->nics[i].count : 0;
    put_head(json_put_object(root, "meta"), snapshot, false);
    json_print_streamed(root, &entries, false, out);
}
