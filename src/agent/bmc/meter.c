#include "agent/bmc/meter.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/bmc/status.h"
#include "base/array.h"

/* More than a node draws in its life, and little enough for 64 bits of microjoules. */
#define MAX_JOULES 4e12
#define J_PER_KWH 3.6e6

/* The best gauge seen so far. One that has a reading now beats one that is merely there. */
struct finding {
    struct gauge gauge;
    bool works;
};

struct search {
    struct service *service;
    struct finding power, energy;
};

static struct json_object *holder_of(const struct gauge *gauge, struct json_object *resource)
{
    struct json_object *holder = NULL;
    return json_pointer_get(resource, gauge->holder, &holder) == 0 ? holder : NULL;
}

static int read_number(const struct gauge *gauge, struct json_object *resource, double *value,
                       struct error *err)
{
    struct json_object *holder = holder_of(gauge, resource);
    const char *state = json_text(json_member(holder, "Status"), "State");
    if (state[0] && strcmp(state, "Enabled") != 0)
        return error_set(err, -ENODATA, "the sensor in %s is %.32s", gauge->resource.text, state);
    struct json_object *number = json_member(holder, gauge->key);
    if (json_object_is_type(number, json_type_int) || json_object_is_type(number, json_type_double))
        *value = json_object_get_double(number);
    else if (!text_to_double(json_text(holder, gauge->key), value))
        return error_set(err, -ENODATA, "%s#%s/%s is %s", gauge->resource.text, gauge->holder,
                         gauge->key, number ? "not a number" : "null or missing");
    *value *= gauge->scale;
    return 0;
}

int meter_watts(const struct gauge *gauge, struct json_object *resource, double *watts,
                struct error *err)
{
    int rc = read_number(gauge, resource, watts, err);
    return rc < 0 ? rc : bmc_check_watts(*watts, err);
}

int meter_joules(const struct gauge *gauge, struct json_object *resource, double *joules,
                 struct error *err)
{
    int rc = read_number(gauge, resource, joules, err);
    if (rc == 0 && !(*joules > 0 && *joules <= MAX_JOULES))
        return error_set(err, -ENODATA, "the energy in %s is zero or impossible",
                         gauge->resource.text);
    return rc;
}

static void consider(struct search *search, struct finding *finding, struct gauge gauge,
                     struct json_object *resource)
{
    if (finding->works || !json_object_object_get_ex(holder_of(&gauge, resource), gauge.key, NULL))
        return;
    double value;
    bool is_power = finding == &search->power;
    finding->works = (is_power ? meter_watts : meter_joules)(&gauge, resource, &value, NULL) == 0;
    if (finding->works || !finding->gauge.key)
        finding->gauge = gauge;
}

static int search_environment(struct search *search, const struct path *path, struct error *err)
{
    struct json_object *json;
    int rc = service_get(search->service, path, &json, err);
    if (rc < 0)
        return rc;
    consider(search, &search->power, (struct gauge){*path, "/PowerWatts", "Reading", 1}, json);
    consider(search, &search->energy, (struct gauge){*path, "/EnergyJoules", "Reading", 1}, json);
    consider(search, &search->energy, (struct gauge){*path, "/EnergykWh", "Reading", J_PER_KWH},
             json);
    json_object_put(json);
    return 0;
}

static bool is_part(const char *physical_context)
{
    static const char *const parts[] = {"CPU",  "GPU", "Memory",  "Accelerator", "FPGA",
                                        "ASIC", "Fan", "Storage", "Networking"};
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        if (text_after(physical_context, parts[i]))
            return true;
    }
    return false;
}

/* Further entries are parts of the whole, such as the CPUs: neither added nor fallen back on. */
static int search_power(struct search *search, const struct path *path, struct error *err)
{
    struct json_object *json;
    int rc = service_get(search->service, path, &json, err);
    if (rc < 0)
        return rc;
    struct json_object *controls = json_member(json, "PowerControl");
    struct gauge gauge = {*path, "", "PowerConsumedWatts", 1};
    for (size_t i = 0; i < json_count(controls); i++) {
        const char *context = json_text(json_object_array_get_idx(controls, i), "PhysicalContext");
        bool is_chassis = strcmp(context, "Chassis") == 0;
        if (is_chassis || (!gauge.holder[0] && !is_part(context)))
            snprintf(gauge.holder, sizeof gauge.holder, "/PowerControl/%zu", i);
        if (is_chassis)
            break;
    }
    if (gauge.holder[0])
        consider(search, &search->power, gauge, json);
    json_object_put(json);
    return 0;
}

static bool covers_chassis(struct json_object *sensor)
{
    const char *physical = json_text(sensor, "PhysicalContext");
    const char *electrical = json_text(sensor, "ElectricalContext");
    if (electrical[0] && strcmp(electrical, "Total") != 0)
        return false;
    if (physical[0])
        return strcmp(physical, "Chassis") == 0;
    const char *id = json_text(sensor, "Id"); /* OpenBMC gives no context, but has a fixed name */
    return strcmp(id, "total_power") == 0 || strcmp(id, "power_total_power") == 0;
}

static void consider_sensor(struct search *search, const struct path *path,
                            struct json_object *sensor, size_t counts[2])
{
    static const struct {
        const char *type;
        double scale;
    } types[] = {{"Power", 1}, {"EnergyJoules", 1}, {"EnergyWh", 3600}, {"EnergykWh", J_PER_KWH}};
    for (size_t i = 0; i < ARRAY_LENGTH(types) && covers_chassis(sensor); i++) {
        if (strcmp(json_text(sensor, "ReadingType"), types[i].type) != 0)
            continue;
        counts[i > 0]++;
        consider(search, i ? &search->energy : &search->power,
                 (struct gauge){*path, "", "Reading", types[i].scale}, sensor);
    }
}

/* Hundreds of sensors take minutes to fetch, so with the power known only likely names are. */
static int search_sensors(struct search *search, const struct path *path, struct error *err)
{
    struct search before = *search;
    struct path *sensors = NULL;
    size_t count = 0, counts[2] = {0};
    int rc = service_members(search->service, path, &sensors, &count, err);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        if (before.power.gauge.key && !strcasestr(path_id(&sensors[i]).text, "energy"))
            continue;
        struct json_object *sensor;
        rc = service_get(search->service, &sensors[i], &sensor, err);
        if (rc == 0) {
            consider_sensor(search, &sensors[i], sensor, counts);
            json_object_put(sensor);
        } else if (rc == -ENOENT || rc == -EREMOTEIO) {
            rc = 0;
        }
    }
    free(sensors);
    /* Of two sensors that claim the chassis, neither is known to cover all of it. */
    if (counts[0] > 1)
        search->power = before.power;
    if (counts[1] > 1)
        search->energy = before.energy;
    return rc;
}

int meter_find(struct service *service, const struct meter_links *links, struct meter *meter,
               struct error *err)
{
    struct search search = {service};
    const struct path *paths[] = {&links->environment, &links->power, &links->sensors};
    int (*const steps[])(struct search *, const struct path *,
                         struct error *) = {search_environment, search_power, search_sensors};
    int failure = -ENODEV;
    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++) {
        bool needless = search.power.works && (search.energy.works || steps[i] == search_power);
        struct error cause;
        int rc = paths[i]->text[0] && !needless ? steps[i](&search, paths[i], &cause) : 0;
        if (rc == 0 || rc == -ENOENT)
            continue;
        *err = cause;
        /* Another resource of the same chassis may do for a broken one. */
        if (rc != -EREMOTEIO && rc != -EFBIG && rc != -E2BIG)
            return rc;
        failure = rc;
    }
    meter->power = search.power.gauge;
    meter->energy = search.energy.gauge;
    return meter->power.key || meter->energy.key ? 0 : failure;
}
