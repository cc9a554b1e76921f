/* Takes in the sources' catalogs. */
#include "agent/books/hardware.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/log.h"
#include "base/array.h"
#include "base/clock.h"
#include "ledger/message.h"
#include "source/gpu/nvml_cards.h"

#define MAX_CPU_NUMBER 16383
#define PATIENCE_NS (5 * NS_PER_S)
#define SLOW_PATIENCE_NS (30 * NS_PER_S)

struct intake {
    struct hardware *hardware;
    const struct catalog *catalog;
    struct feed *feed;
    unsigned source;
    size_t device;
    size_t card; /* the instrument of the last GPU */
    const struct tap *card_temperature, *card_throttled, *card_slowed;
};

static void key_of(const struct hardware *hardware, const struct instrument *instrument,
                   char key[KEY_BYTES])
{
    snprintf(key, KEY_BYTES, "%s/%s/%s", hardware->feeds[instrument->feed].name,
             instrument->device.name, instrument->device.id);
}

static const struct saved_meter *saved_as(const struct hardware *hardware, const char *key)
{
    for (size_t i = 0; i < hardware->saved_count; i++) {
        if (strcmp(hardware->saved[i].key, key) == 0)
            return &hardware->saved[i];
    }
    return NULL;
}

static long place_of(const struct intake *intake, enum metric metric)
{
    const struct catalog *catalog = intake->catalog;
    for (size_t i = 0; i < catalog->channel_count; i++) {
        if (catalog->channels[i].device == intake->device && catalog->channels[i].metric == metric)
            return (long)i;
    }
    return -1;
}

static struct tap *add_tap(const struct intake *intake, enum metric metric)
{
    long place = place_of(intake, metric);
    if (place < 0)
        return NULL;
    struct tap *tap = &intake->feed->taps[intake->feed->tap_count++];
    *tap = (struct tap){intake->catalog->channels[place], (size_t)place};
    return tap;
}

static const struct tap *add_lasting_tap(const struct intake *intake, enum metric metric,
                                         const char *name)
{
    char key[KEY_BYTES];
    snprintf(key, sizeof key, "%s/%s", metric_infos[metric].name, name);
    struct tap *tap = add_tap(intake, metric);
    const struct saved_meter *saved = saved_as(intake->hardware, key);
    if (tap && saved && !intake->hardware->rebooted)
        tap->counter = saved->memory.counter;
    return tap;
}

static bool add_instrument(const struct intake *intake, const struct device *device)
{
    struct hardware *hardware = intake->hardware;
    struct instrument *instrument = ARRAY_ADD(hardware->instruments, hardware->instrument_count);
    if (!instrument)
        return false;
    *instrument = (struct instrument){.device = *device,
                                      .feed = intake->source,
                                      .energy_place = place_of(intake, METRIC_ENERGY),
                                      .power_place = place_of(intake, METRIC_POWER)};
    struct meter *meter = &instrument->meter;
    if (instrument->energy_place >= 0)
        meter->energy = intake->catalog->channels[instrument->energy_place];
    if (instrument->power_place >= 0)
        meter->power = intake->catalog->channels[instrument->power_place];
    meter->patience_ns =
        3 * intake->feed->period_ns + (intake->feed->is_slow ? SLOW_PATIENCE_NS : PATIENCE_NS);
    meter->may_rest = device->kind == DEVICE_GPU || device->kind == DEVICE_CORE;
    /* A BMC's counter may move in steps of minutes, so it must first prove itself. */
    meter->memory.by_power = meter->lags = intake->feed->is_slow;

    char key[KEY_BYTES];
    key_of(hardware, instrument, key);
    const struct saved_meter *saved = saved_as(hardware, key);
    if (saved) {
        meter_resume(meter, &saved->memory, hardware->saved_shift_ns, hardware->rebooted);
        instrument->total_uj = saved->total_uj;
    }
    return true;
}

static bool add_gpu(struct intake *intake, const struct device *device)
{
    struct hardware *hardware = intake->hardware;
    const struct catalog *catalog = intake->catalog;
    const struct tap *temperature = add_tap(intake, METRIC_TEMPERATURE);
    const struct tap *throttled = add_tap(intake, METRIC_THROTTLED);
    const struct tap *slowed = add_tap(intake, METRIC_SLOWED);
    if (device->kind == DEVICE_GPU) {
        intake->card_throttled = throttled;
        intake->card_slowed = slowed;
        intake->card = hardware->instrument_count;
        intake->card_temperature = temperature;
        if (!add_instrument(intake, device))
            return false;
        hardware->instruments[intake->card].slicing = nvml_slicing(hardware->root, device);
        bool has_parts =
            intake->device + 1 < catalog->device_count && device[1].kind == DEVICE_GPU_PART;
        if (has_parts || device->rank != RANK_BEST || !device->share_num)
            return true;
    }
    if (hardware->gpu_count == LEDGER_MAX_DEVICES)
        return true;
    struct gpu *gpu = ARRAY_ADD(hardware->gpus, hardware->gpu_count);
    if (!gpu)
        return false;
    *gpu = (struct gpu){.device = *device, .instrument = intake->card};
    gpu->util = add_tap(intake, METRIC_UTIL);
    gpu->mem_util = add_tap(intake, METRIC_MEM_UTIL);
    gpu->mem_used = add_tap(intake, METRIC_MEM_USED);
    gpu->mem_peak = add_tap(intake, METRIC_MEM_PEAK);
    gpu->temperature = temperature ? temperature : intake->card_temperature;
    gpu->throttled = throttled ? throttled : intake->card_throttled;
    gpu->slowed = slowed ? slowed : intake->card_slowed;
    /* A GPU has all of these or none, so the counts' taps follow the first. */
    gpu->profiling = add_tap(intake, METRIC_GPU_PROFILING);
    for (int i = PROF_ENGINE; gpu->profiling && i < PROF_COUNTS; i++)
        add_tap(intake, METRIC_PROFILED + i);
    return true;
}

static bool add_core(const struct intake *intake, const struct device *device)
{
    struct hardware *hardware = intake->hardware;
    const char *digits = text_after(device->name, "cpu");
    uint64_t number, package;
    if (!digits || !text_to_u64(digits, &number) || number > MAX_CPU_NUMBER)
        return true;
    while (hardware->core_count <= number) {
        if (!ARRAY_ADD(hardware->cores, hardware->core_count))
            return false;
    }
    struct core *core = &hardware->cores[number];
    if (place_of(intake, METRIC_CPU_BUSY) >= 0) {
        core->busy = add_tap(intake, METRIC_CPU_BUSY);
        int rc = sysroot_read_u64(hardware->root, &package,
                                  "/sys/devices/system/cpu/%s/topology/physical_package_id",
                                  device->name);
        core->package = rc == 0 && package < MAX_SOCKETS ? (int)package : -1;
    }
    if (place_of(intake, METRIC_ENERGY) < 0)
        return true;
    if (add_instrument(intake, device))
        core->instrument = hardware->instrument_count;
    hardware->has_core_meters = true;
    return core->instrument;
}

static bool add_nic(const struct intake *intake, const struct device *device)
{
    struct hardware *hardware = intake->hardware;
    for (size_t i = 0; i < hardware->nic_count; i++) {
        if (strcmp(hardware->nics[i].name, device->name) == 0 || i + 1 == LEDGER_MAX_DEVICES)
            return true;
    }
    struct nic *nic = ARRAY_ADD(hardware->nics, hardware->nic_count);
    for (unsigned i = 0; nic && i < 2; i++) {
        TEXT_COPY(nic->name, device->name);
        nic->taps[i] = add_lasting_tap(intake, METRIC_TX_BYTES + i, nic->name);
        nic->packets[i] = add_tap(intake, METRIC_TX_PACKETS + i);
        nic->totals[i] = LEDGER_UNKNOWN;
        trail_init(&nic->trails[i], QUANTITY_TX + i, nic->name, hardware->curve_step_s);
    }
    return nic;
}

static bool add_device(struct intake *intake, const struct device *device)
{
    struct hardware *hardware = intake->hardware;
    switch (device->kind) {
    case DEVICE_CPU:
    case DEVICE_DRAM:
    case DEVICE_NODE:
        return add_instrument(intake, device);
    case DEVICE_GPU:
    case DEVICE_GPU_PART:
        return add_gpu(intake, device);
    case DEVICE_CORE:
        return add_core(intake, device);
    case DEVICE_NIC:
        return add_nic(intake, device);
    case DEVICE_SYSTEM:
        if (!hardware->busy)
            hardware->busy = add_lasting_tap(intake, METRIC_CPU_BUSY, "");
        if (!hardware->memory && (hardware->memory = add_tap(intake, METRIC_MEM_USED)))
            hardware->mem_total_bytes = device->mem_total_bytes;
        return true;
    default:
        return true;
    }
}

static void tell_of(const struct catalog *catalog, struct feed *feed)
{
    if (!feed_is_present(feed))
        return;
    if (catalog->reason[0]) {
        feed->reason = strdup(catalog->reason);
        log_once("%s: %s%s%s", catalog->source, catalog->reason, catalog->remedy[0] ? "; " : "",
                 catalog->remedy);
    }
    for (size_t i = 0; i < catalog->warnings.count; i++)
        log_once("%s: %s", catalog->source, catalog->warnings.items[i]);
}

void hardware_add(struct hardware *hardware, unsigned source, const struct catalog *catalog,
                  bool is_slow)
{
    struct feed *feed = &hardware->feeds[source];
    if (feed->is_announced)
        return;
    feed->is_announced = true;
    hardware->feed_count = source < hardware->feed_count ? hardware->feed_count : source + 1;
    bool fits = (feed->taps = calloc(catalog->channel_count + 1, sizeof *feed->taps));
    TEXT_COPY(feed->name, catalog->source);
    feed->state = catalog->state;
    feed->unseen = catalog->unseen;
    feed->period_ns = catalog->channel_count ? catalog->period_ns : 0;
    feed->is_slow = is_slow;
    tell_of(catalog, feed);
    struct intake intake = {hardware, catalog, feed, source};
    for (; fits && intake.device < catalog->device_count; intake.device++)
        fits = add_device(&intake, &catalog->devices[intake.device]);
    if (!fits)
        log_once("%s: out of memory", catalog->source);
    hardware->generation++;
}

bool hardware_slices_hold(const struct hardware *hardware)
{
    bool hold = true;
    EACH_INSTRUMENT (card, hardware) {
        if (card->slicing == nvml_slicing(hardware->root, &card->device))
            continue;
        log_once("the MIG slices of %s have changed, so jobs may be given the wrong GPU energy "
                 "until the agent is restarted",
                 card->device.name);
        hold = false;
    }
    return hold;
}

static bool save_tap(const struct tap *tap, const char *name, struct saved_meter **saved,
                     size_t *count)
{
    struct saved_meter *entry = tap ? ARRAY_ADD(*saved, *count) : NULL;
    if (entry) {
        snprintf(entry->key, KEY_BYTES, "%s/%s", metric_infos[tap->channel.metric].name, name);
        entry->memory.counter = tap->counter;
    }
    return entry || !tap;
}

int hardware_save(const struct hardware *hardware, struct saved_meter **saved, size_t *count)
{
    bool fits = save_tap(hardware->busy, "", saved, count);
    for (size_t i = 0; fits && i < 2 * hardware->nic_count; i++)
        fits =
            save_tap(hardware->nics[i / 2].taps[i % 2], hardware->nics[i / 2].name, saved, count);
    EACH_INSTRUMENT (instrument, hardware) {
        if (instrument->device.kind == DEVICE_CORE)
            continue;
        struct saved_meter *entry = ARRAY_ADD(*saved, *count);
        if (!entry)
            return -ENOMEM;
        *entry = (struct saved_meter){"", instrument->meter.memory, instrument->total_uj};
        key_of(hardware, instrument, entry->key);
    }
    return fits ? 0 : -ENOMEM;
}

static bool add_sensor(struct ledger_sensor **sensors, size_t *count, const struct feed *feed,
                       const struct instrument *instrument)
{
    if (*count == LEDGER_MAX_DEVICES)
        return true;
    struct ledger_sensor *sensor = ARRAY_ADD(*sensors, *count);
    if (!sensor)
        return false;
    const char *reason = instrument ? instrument->trouble : feed->reason;
    snprintf(sensor->name, sizeof sensor->name, "%s%s%s", feed->name, instrument ? "/" : "",
             instrument ? instrument->device.name : "");
    sensor->state = instrument ? SOURCE_FAILED : feed->state;
    TEXT_COPY(sensor->reason, reason ? reason : instrument ? "it has given no reading" : "");
    return true;
}

int hardware_sensors(const struct hardware *hardware, struct ledger_sensor **sensors, size_t *count)
{
    bool fits = true;
    for (size_t i = 0; i < hardware->feed_count; i++) {
        if (feed_is_present(&hardware->feeds[i]))
            fits &= add_sensor(sensors, count, &hardware->feeds[i], NULL);
    }
    EACH_INSTRUMENT (instrument, hardware) {
        if (!instrument->draw.working)
            fits &= add_sensor(sensors, count, &hardware->feeds[instrument->feed], instrument);
    }
    return fits ? 0 : -ENOMEM;
}

void hardware_clear(struct hardware *hardware)
{
    for (size_t i = 0; i < hardware->feed_count; i++) {
        free(hardware->feeds[i].reason);
        free(hardware->feeds[i].taps);
    }
    for (size_t i = 0; i < 2 * hardware->nic_count; i++)
        trail_clear(&hardware->nics[i / 2].trails[i % 2]);
    free(hardware->instruments);
    free(hardware->gpus);
    free(hardware->cores);
    free(hardware->nics);
    free(hardware->saved);
}
