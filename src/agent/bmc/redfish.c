/* The node's power and energy from a Redfish service. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/bmc/chassis.h"
#include "agent/bmc/status.h"
#include "agent/bmc/witness.h"

/* A search takes the BMC many requests. It is repeated since sensors appear as a BMC starts. */
#define SEARCH_PAUSE_NS (60 * NS_PER_S)
/* A reading bears the time at which it was asked for, so none is given after a slow search. */
#define SLOW_SEARCH_NS (2 * NS_PER_S)
#define COUNTER_DROPPED "the energy counter is no longer used, as %s"

enum {
    ENERGY_MJ,
    POWER_UW
};

struct redfish {
    struct bmc_status status;
    struct service *service;
    struct text_list names;
    struct node_meters meters; /* none until they are found */
    uint64_t told_hash;        /* of the meters that the log was last told of */
    int64_t next_search_ns;
    struct error search_failure;
    struct witness witness;
};

static void describe_gauge(struct error *line, const char *what, const struct gauge *gauge)
{
    if (gauge->key)
        error_format(line, "%s, %s from %s#%s/%s", line->text, what, gauge->resource.text,
                     gauge->holder, gauge->key);
}

static void tell_of_meters(struct redfish *redfish)
{
    const struct bmc_context *context = redfish->status.context;
    struct error line = {""}, ids = {""};
    for (size_t i = 0; i < redfish->meters.count; i++) {
        const struct meter *meter = &redfish->meters.items[i];
        error_format(&line, "%s%s chassis %s", line.text, i ? "; plus" : "the node is",
                     meter->chassis.text);
        error_format(&ids, "%s%s%s", ids.text, i ? "," : "", meter->chassis.text);
        describe_gauge(&line, "power", &meter->power);
        describe_gauge(&line, "energy", &meter->energy);
    }
    uint64_t hash = text_hash(0, line.text);
    if (hash != redfish->told_hash)
        bmc_log(&redfish->status, "%s", line.text);
    redfish->told_hash = hash;
    if (context->name_chassis)
        context->name_chassis(context->name_self, ids.text);
}

static int search(struct redfish *redfish, struct error *err)
{
    const struct bmc_context *context = redfish->status.context;
    if (bmc_now_ns(context) < redfish->next_search_ns) {
        *err = redfish->search_failure;
        return -ENODEV;
    }
    int rc = chassis_find_meters(redfish->service, &redfish->names, &redfish->meters, err);
    if (rc == 0)
        tell_of_meters(redfish);
    else
        redfish->search_failure = *err;
    if (rc == 0 || rc == -ENODEV || rc == -ENOENT || rc == -E2BIG)
        redfish->next_search_ns = bmc_now_ns(context) + SEARCH_PAUSE_NS;
    return rc;
}

static bool concerns_one_resource(int rc)
{
    return rc == -ENOENT || rc == -EREMOTEIO || rc == -ENODATA;
}

/* Leaves 0 for a number that is not to be had, and fails if the power is not. */
static int read_meter(struct service *service, const struct meter *meter, double *joules,
                      double *watts, struct error *err)
{
    struct json_object *json = NULL;
    int rc = -ENODATA;
    double value;
    if (meter->power.key && (rc = service_get(service, &meter->power.resource, &json, err)) == 0 &&
        (rc = meter_watts(&meter->power, json, &value, err)) == 0)
        *watts = value;
    if (meter->energy.key && (rc == 0 || concerns_one_resource(rc))) {
        struct error *cause = meter->power.key ? NULL : err; /* the power's is told first */
        if (strcmp(meter->energy.resource.text, meter->power.resource.text) != 0) {
            json_object_put(json);
            json = NULL;
            service_get(service, &meter->energy.resource, &json, cause);
        }
        if (json && meter_joules(&meter->energy, json, &value, cause) == 0)
            *joules = value;
    }
    json_object_put(json);
    return rc;
}

static void add_to_sum(struct reading *sum, double amount)
{
    double rounded = amount + 0.5;
    sum->raw += (uint64_t)rounded;
    sum->valid &= amount > 0;
}

/* A sum that lacks a part is no reading. Fails if neither sum is whole. */
static int read_meters(struct redfish *redfish, struct reading *out, struct error *err)
{
    int failure = 0;
    bool has_power = true;
    out[ENERGY_MJ] = out[POWER_UW] = (struct reading){0, true};
    for (size_t i = 0; i < redfish->meters.count; i++) {
        const struct meter *meter = &redfish->meters.items[i];
        double joules = 0, watts = 0;
        struct error cause = {"of the named chassis, one has only energy and another only power"};
        int rc = read_meter(redfish->service, meter, &joules, &watts, &cause);
        if (rc < 0 && !failure) {
            failure = rc;
            *err = cause;
        }
        has_power &= meter->power.key != NULL;
        add_to_sum(&out[ENERGY_MJ], joules * 1e3);
        add_to_sum(&out[POWER_UW], watts * 1e6);
    }
    struct witness *witness = &redfish->witness;
    bool faulty = witness->fault;
    int64_t time_ns = bmc_now_ns(redfish->status.context);
    out[ENERGY_MJ].valid &= has_power
                                ? witness_believes(witness, time_ns, out[ENERGY_MJ], out[POWER_UW])
                                : witness_believes_alone(witness, time_ns, out[ENERGY_MJ]);
    if (witness->fault && !has_power)
        return error_set(err, -ENODATA, COUNTER_DROPPED, witness->fault);
    if (witness->fault && !faulty)
        bmc_log(&redfish->status, COUNTER_DROPPED, witness->fault);
    return out[ENERGY_MJ].valid ? 0 : failure;
}

static void redfish_read(void *state, struct reading *out)
{
    struct redfish *redfish = state;
    struct error err = {""};
    int64_t time_ns = bmc_now_ns(redfish->status.context);
    bool known = redfish->meters.count;
    int rc = known ? 0 : search(redfish, &err);
    if (rc == 0 && !known && bmc_now_ns(redfish->status.context) - time_ns > SLOW_SEARCH_NS)
        return;
    if (rc == 0) {
        rc = read_meters(redfish, out, &err);
        /* New firmware may have moved the numbers. */
        if (!concerns_one_resource(rc))
            redfish->next_search_ns = time_ns + SEARCH_PAUSE_NS;
        else if (time_ns >= redfish->next_search_ns)
            redfish->meters.count = 0;
    }
    bmc_note(&redfish->status, rc < 0 ? err.text : NULL);
}

static bool redfish_present(const struct source_context *context, struct error *err)
{
    if (bmc_is_set(bmc_context_of(context)->settings.redfish_url))
        return true;
    error_format(err, "not asked for with --redfish-url");
    return false;
}

static void redfish_close(void *state)
{
    struct redfish *redfish = state;
    service_destroy(redfish->service);
    text_list_clear(&redfish->names);
    free(redfish);
}

static int redfish_open(const struct source_context *base, struct catalog *catalog, void **state,
                        struct error *err)
{
    const struct bmc_context *context = bmc_context_of(base);
    int rc = redfish_present(base, err) ? bmc_check_settings(&context->settings, err) : -ENODEV;
    if (rc < 0)
        return rc;
    struct redfish *redfish = calloc(1, sizeof *redfish);
    if (!redfish)
        return error_no_memory(err);
    redfish->status = (struct bmc_status){context, source_redfish.name};
    if ((rc = chassis_split_names(context->settings.redfish_chassis, &redfish->names, err)) < 0 ||
        (rc = service_create(context, &redfish->service, err)) < 0) {
        redfish_close(redfish);
        return rc;
    }
    catalog_add_device(catalog, DEVICE_NODE, "node");
    catalog_add_channel(catalog, METRIC_ENERGY, 1000);
    catalog_add_channel(catalog, METRIC_POWER, 1);
    *state = redfish;
    return 0;
}

const struct source_ops source_redfish = {
    .name = "redfish",
    .summary = "the whole node's power and energy, by Redfish",
    .own_thread = true,
    .min_period_ns = NS_PER_S,
    .present = redfish_present,
    .open = redfish_open,
    .read = redfish_read,
    .close = redfish_close,
};
