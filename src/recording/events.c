#include "recording/events.h"

#include <string.h>

#include "base/array.h"
#include "channel/sink.h"

static void put(json_object *object, const char *key, json_object *value)
{
    json_object_object_add_ex(object, key, value,
                              JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

static void put_text(json_object *object, const char *key, const char *text)
{
    if (text[0])
        put(object, key, json_object_new_string(text));
}

/* Unsigned values go as their two's complement, which every release of json-c can hold. */
static void put_number(json_object *object, const char *key, uint64_t value, uint64_t usual)
{
    if (value != usual)
        put(object, key, json_object_new_int64((int64_t)value));
}

static json_object *put_array(json_object *object, const char *key)
{
    json_object *array = json_object_new_array();
    put(object, key, array);
    return array;
}

static json_object *add_object(json_object *array)
{
    json_object *object = json_object_new_object();
    json_object_array_add(array, object);
    return object;
}

static json_object *get(json_object *object, const char *key, json_type type)
{
    json_object *value;
    return json_object_object_get_ex(object, key, &value) && json_object_is_type(value, type)
               ? value
               : NULL;
}

static const char *get_text(json_object *object, const char *key)
{
    json_object *value = get(object, key, json_type_string);
    return value ? json_object_get_string(value) : "";
}

static uint64_t get_number(json_object *object, const char *key, uint64_t usual)
{
    json_object *value = get(object, key, json_type_int);
    return value ? (uint64_t)json_object_get_int64(value) : usual;
}

/* NULL past the end. */
static json_object *get_item(json_object *object, const char *key, size_t index)
{
    json_object *array = get(object, key, json_type_array);
    return array ? json_object_array_get_idx(array, index) : NULL;
}

static size_t index_of(const char *name, const char *const *names, size_t count, size_t otherwise)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, names[i]) == 0)
            return i;
    }
    return otherwise;
}

static const char *const kind_names[] = {
    [CHANNEL_COUNTER] = "counter",
    [CHANNEL_GAUGE] = "gauge",
    [CHANNEL_PEAK] = "peak",
};

json_object *event_from_header(const struct run_info *info)
{
    json_object *event = json_object_new_object();
    put_text(event, "jobwatt", JOBWATT_VERSION);
    put_text(event, "app", info->app);
    put_text(event, "run_id", info->run_id);
    put_text(event, "command", info->command);
    put_number(event, "round", info->round, 0);
    put_number(event, "rounds", info->round_count, 0);
    put_number(event, "annex", info->annex, 0);
    put_text(event, "launcher", info->launch.launcher);
    put_number(event, "ranks", info->launch.rank_count, 0);
    put_text(event, "hosts", info->launch.hosts);
    put_number(event, "anchor_unix_ns", (uint64_t)info->anchor_unix_ns, 0);
    put_number(event, "anchor_ns", (uint64_t)info->anchor_ns, 0);

    const struct host_info *host = &info->host;
    put_text(event, "host", host->name);
    put_text(event, "cpu_model", host->cpu_model);
    put_number(event, "cpus", host->cpu_count, 0);
    put_number(event, "sockets", host->socket_count, 0);
    put_number(event, "cpu_rated_mw", (uint64_t)(host->cpu_rated_w * 1000), 0);
    put_text(event, "cpu_rated_origin", host->cpu_rated_origin);
    put_text(event, "scheduler", host->scheduler);
    put_number(event, "allocated_cpus", host->allocated_cpus, 0);
    put_number(event, "allocated_mem_bytes", host->allocated_mem_bytes, 0);
    put_number(event, "shares_gpus", host->shares_gpus, 0);

    json_object *settings = put_array(event, "settings");
    for (size_t i = 0; i < info->setting_count; i++) {
        json_object *setting = add_object(settings);
        put_text(setting, "key", info->settings[i].key);
        put_text(setting, "value", info->settings[i].value);
        put_number(setting, "origin", (uint64_t)info->settings[i].origin, 0);
    }
    return event;
}

bool event_to_header(json_object *event, struct run_info *info)
{
    memset(info, 0, sizeof *info);
    TEXT_COPY(info->app, get_text(event, "app"));
    TEXT_COPY(info->run_id, get_text(event, "run_id"));
    TEXT_COPY(info->command, get_text(event, "command"));
    info->round = (unsigned)get_number(event, "round", 0);
    info->round_count = (unsigned)get_number(event, "rounds", 0);
    info->annex = (unsigned)get_number(event, "annex", 0);
    TEXT_COPY(info->launch.launcher, get_text(event, "launcher"));
    info->launch.rank_count = (unsigned)get_number(event, "ranks", 0);
    TEXT_COPY(info->launch.hosts, get_text(event, "hosts"));
    info->anchor_unix_ns = (int64_t)get_number(event, "anchor_unix_ns", 0);
    info->anchor_ns = (int64_t)get_number(event, "anchor_ns", 0);

    struct host_info *host = &info->host;
    TEXT_COPY(host->name, get_text(event, "host"));
    TEXT_COPY(host->cpu_model, get_text(event, "cpu_model"));
    host->cpu_count = (unsigned)get_number(event, "cpus", 0);
    host->socket_count = (unsigned)get_number(event, "sockets", 0);
    host->cpu_rated_w = (double)get_number(event, "cpu_rated_mw", 0) / 1000;
    TEXT_COPY(host->cpu_rated_origin, get_text(event, "cpu_rated_origin"));
    TEXT_COPY(host->scheduler, get_text(event, "scheduler"));
    host->allocated_cpus = (unsigned)get_number(event, "allocated_cpus", 0);
    host->allocated_mem_bytes = get_number(event, "allocated_mem_bytes", 0);
    host->shares_gpus = get_number(event, "shares_gpus", 0);

    for (json_object *item; info->setting_count < MAX_RECORDED_SETTINGS &&
                            (item = get_item(event, "settings", info->setting_count));) {
        struct recorded_setting *setting = &info->settings[info->setting_count++];
        TEXT_COPY(setting->key, get_text(item, "key"));
        TEXT_COPY(setting->value, get_text(item, "value"));
        setting->origin = (int)get_number(item, "origin", 0);
    }
    return (uint64_t)info->anchor_ns <= MAX_TIME_NS &&
           (uint64_t)info->anchor_unix_ns <= 2 * MAX_TIME_NS;
}

static void put_device(json_object *item, const struct device *device)
{
    put_text(item, "kind", device_kind_names[device->kind]);
    put_text(item, "name", device->name);
    put_number(item, "rank", device->rank, 0);
    put_text(item, "id", device->id);
    put_text(item, "pci", device->pci);
    put_text(item, "model", device->model);
    put_number(item, "parent", device->parent, 0);
    put_number(item, "share_num", device->share_num, 1);
    put_number(item, "share_den", device->share_den, 1);
    put_number(item, "mem_total_bytes", device->mem_total_bytes, 0);
    put_number(item, "includes_cpu", device->includes_cpu, 0);
    if (device->kind == DEVICE_NIC)
        put_text(item, "family", nic_family_names[device->link.family]);
    put_number(item, "link_bits_per_s", device->link.bits_per_s, 0);
    put_number(item, "link_down", device->link.down, 0);
    put_number(item, "clock_mhz", device->link.clock_mhz, 0);
}

static bool get_device(json_object *item, struct catalog *catalog)
{
    size_t kind = index_of(get_text(item, "kind"), device_kind_names,
                           ARRAY_LENGTH(device_kind_names), DEVICE_DETAIL);
    struct device *device = catalog_add_device(catalog, kind, get_text(item, "name"));
    uint64_t rank = get_number(item, "rank", 0);
    device->rank = rank < RANK_COUNT ? rank : RANK_COUNT - 1;
    TEXT_COPY(device->id, get_text(item, "id"));
    TEXT_COPY(device->pci, get_text(item, "pci"));
    TEXT_COPY(device->model, get_text(item, "model"));
    device->parent = get_number(item, "parent", 0);
    device->share_num = (uint32_t)get_number(item, "share_num", 1);
    device->share_den = (uint32_t)get_number(item, "share_den", 1);
    device->mem_total_bytes = get_number(item, "mem_total_bytes", 0);
    device->includes_cpu = get_number(item, "includes_cpu", 0);
    if (kind == DEVICE_NIC)
        device->link = (struct nic_link){.family = nic_family_find(get_text(item, "family")),
                                         .bits_per_s = get_number(item, "link_bits_per_s", 0),
                                         .down = get_number(item, "link_down", 0),
                                         .clock_mhz = (unsigned)get_number(item, "clock_mhz", 0)};
    return device->share_den && device->share_num <= device->share_den &&
           device->parent < catalog->device_count;
}

static void put_channel(json_object *item, const struct channel *channel)
{
    put_number(item, "device", channel->device, 0);
    put_text(item, "metric", metric_infos[channel->metric].name);
    put_text(item, "kind", kind_names[channel->kind]);
    put_text(item, "unit", metric_infos[channel->metric].unit);
    put_number(item, "scale_num", channel->scale_num, 1);
    put_number(item, "scale_den", channel->scale_den, 1);
    put_number(item, "range", channel->range, 0);
    put_number(item, "max_power_w", channel->max_power_w, 0);
}

static bool get_channel(json_object *item, struct catalog *catalog)
{
    struct channel *channel = catalog_add_channel(catalog, METRIC_UNKNOWN, 1);
    channel->device = get_number(item, "device", 0);
    channel->kind =
        index_of(get_text(item, "kind"), kind_names, ARRAY_LENGTH(kind_names), CHANNEL_GAUGE);
    const char *name = get_text(item, "metric");
    for (enum metric metric = 0; metric < channel->metric; metric++) {
        if (metric_infos[metric].kind == channel->kind &&
            strcmp(name, metric_infos[metric].name) == 0)
            channel->metric = metric;
    }
    channel->scale_num = get_number(item, "scale_num", 1);
    channel->scale_den = get_number(item, "scale_den", 1);
    channel->range = get_number(item, "range", 0);
    channel->max_power_w = get_number(item, "max_power_w", 0);
    return channel->device < catalog->device_count && channel->scale_den;
}

json_object *event_from_source(unsigned source, const struct catalog *catalog)
{
    json_object *event = json_object_new_object();
    put_number(event, "number", source, 0);
    put_text(event, "name", catalog->source);
    put_text(event, "state", source_state_names[catalog->state]);
    put_text(event, "reason", catalog->reason);
    put_text(event, "remedy", catalog->remedy);
    put_number(event, "unseen", catalog->unseen, 0);
    put_number(event, "period_ns", (uint64_t)catalog->period_ns, 0);
    json_object *array = catalog->device_count ? put_array(event, "devices") : NULL;
    for (size_t i = 0; i < catalog->device_count; i++)
        put_device(add_object(array), &catalog->devices[i]);
    array = catalog->channel_count ? put_array(event, "channels") : NULL;
    for (size_t i = 0; i < catalog->channel_count; i++)
        put_channel(add_object(array), &catalog->channels[i]);
    array = catalog->warnings.count ? put_array(event, "warnings") : NULL;
    for (size_t i = 0; i < catalog->warnings.count; i++)
        json_object_array_add(array, json_object_new_string(catalog->warnings.items[i]));
    return event;
}

bool event_to_source(json_object *event, unsigned *source, struct catalog *catalog)
{
    *catalog = (struct catalog){0};
    uint64_t number = get_number(event, "number", 0);
    *source = (unsigned)number;
    TEXT_COPY(catalog->source, get_text(event, "name"));
    catalog->state = index_of(get_text(event, "state"), source_state_names,
                              ARRAY_LENGTH(source_state_names), SOURCE_FAILED);
    TEXT_COPY(catalog->reason, get_text(event, "reason"));
    TEXT_COPY(catalog->remedy, get_text(event, "remedy"));
    catalog->unseen = (unsigned)get_number(event, "unseen", 0);
    catalog->period_ns = (int64_t)get_number(event, "period_ns", 0);

    bool sound = number < MAX_SOURCES && (uint64_t)catalog->period_ns <= MAX_TIME_NS / 16;
    json_object *item;
    for (size_t i = 0; sound && (item = get_item(event, "devices", i)); i++)
        sound = get_device(item, catalog);
    for (size_t i = 0; sound && (item = get_item(event, "channels", i)); i++)
        sound = get_channel(item, catalog);
    for (size_t i = 0; sound && (item = get_item(event, "warnings", i)); i++)
        text_list_addf(&catalog->warnings, "%s", json_object_get_string(item));
    return sound && !catalog->out_of_memory;
}

json_object *event_from_time(int64_t time_ns)
{
    json_object *event = json_object_new_object();
    put_number(event, "time_ns", (uint64_t)time_ns, 0);
    return event;
}

bool event_to_time(json_object *event, int64_t *time_ns)
{
    *time_ns = (int64_t)get_number(event, "time_ns", 0);
    return (uint64_t)*time_ns <= MAX_TIME_NS;
}

json_object *event_from_end(const struct run_end *end)
{
    json_object *event = event_from_time(end->time_ns);
    put_number(event, "exit_status", (uint64_t)end->exit_status, 0);
    put_number(event, "signal", (uint64_t)end->signal, 0);
    return event;
}

bool event_to_end(json_object *event, struct run_end *end)
{
    end->exit_status = (int)get_number(event, "exit_status", 0);
    end->signal = (int)get_number(event, "signal", 0);
    return end->known = event_to_time(event, &end->time_ns);
}

json_object *event_from_rank(const struct rank_info *rank)
{
    json_object *event = json_object_new_object();
    put_number(event, "rank", rank->rank, 0);
    put_number(event, "ended", rank->ended, 0);
    put_number(event, "exit_status", (uint64_t)rank->exit_status, 0);
    return event;
}

void event_to_rank(json_object *event, struct rank_info *rank)
{
    rank->rank = (unsigned)get_number(event, "rank", 0);
    rank->ended = get_number(event, "ended", 0);
    rank->exit_status = (int)get_number(event, "exit_status", 0);
}
