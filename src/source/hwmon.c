/* Meters and thermometers of the CPU and the node under hwmon. GPUs have sources of their own. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/file_set.h"

#define HWMON "/sys/class/hwmon"

struct probe {
    const struct sysroot *root;
    struct catalog *catalog;
    struct file_set *files;
    bool skips_details, has_skipped;
    const char *chip; /* hwmonN */
    char driver[32];
    unsigned ordinal; /* among the chips of this driver */
    bool has_node_meter;
    int failure;
    struct error *err;
};

/* Older drivers keep their files under device/. */
static bool find_file(const struct probe *probe, const char *file, char path[PATH_MAX])
{
    sysroot_path(probe->root, path, HWMON "/%s/%s", probe->chip, file);
    if (access(path, F_OK) == 0)
        return true;
    sysroot_path(probe->root, path, HWMON "/%s/device/%s", probe->chip, file);
    return access(path, F_OK) == 0;
}

static void read_text(const struct probe *probe, const char *file, char *text, size_t size)
{
    if (sysroot_read_text(probe->root, text, size, HWMON "/%s/%s", probe->chip, file) < 0)
        sysroot_read_text(probe->root, text, size, HWMON "/%s/device/%s", probe->chip, file);
}

static bool add_sensor(struct probe *probe, const char *file, enum device_kind kind,
                       const char *name, enum metric metric)
{
    char path[PATH_MAX];
    if (!find_file(probe, file, path))
        return false;
    if (kind == DEVICE_DETAIL && probe->skips_details) {
        probe->has_skipped |= access(path, R_OK) == 0;
        return true;
    }
    int rc = file_set_add(probe->files, path);
    if (rc < 0 && kind >= METERED_KINDS)
        return false;
    /* An unreadable meter is listed too, or the other sockets would pass for all of them. */
    catalog_add_device(probe->catalog, kind, name)->rank =
        metric == METRIC_ENERGY ? RANK_HWMON_COUNTER : RANK_HWMON_GAUGE;
    if (rc == 0) {
        catalog_add_channel(probe->catalog, metric, 1);
        return true;
    }
    if (!probe->failure)
        probe->failure = error_set(probe->err, rc, "cannot read %s: %s", path, strerror(-rc));
    probe->catalog->unseen |= 1U << kind;
    return true;
}

static bool add_power(struct probe *probe, enum device_kind kind, const char *name)
{
    return add_sensor(probe, "power1_average", kind, name, METRIC_POWER) ||
           add_sensor(probe, "power1_input", kind, name, METRIC_POWER);
}

/* Calls visit for each file such as temp3_input, with the text of its label. */
static void each_input(struct probe *probe, const char *prefix,
                       void (*visit)(struct probe *probe, const char *file, const char *label))
{
    struct text_list files;
    if (sysroot_list(probe->root, &files, prefix, HWMON "/%s", probe->chip) < 0 || !files.count)
        sysroot_list(probe->root, &files, prefix, HWMON "/%s/device", probe->chip);
    for (size_t i = 0; i < files.count; i++) {
        const char *suffix = strchr(files.items[i], '_');
        if (!suffix || strcmp(suffix, "_input") != 0)
            continue;
        char file[64], label[32];
        snprintf(file, sizeof file, "%.*s_label", (int)(suffix - files.items[i]), files.items[i]);
        read_text(probe, file, label, sizeof label);
        visit(probe, files.items[i], label);
    }
    text_list_clear(&files);
}

static void visit_amd_energy(struct probe *probe, const char *file, const char *label)
{
    const char *socket = text_after(label, "Esocket"), *core = text_after(label, "Ecore");
    uint64_t number;
    if (!(socket || core) || !text_to_u64(socket ? socket : core, &number))
        return;
    char name[32];
    snprintf(name, sizeof name, socket ? "socket-%u" : "cpu%u", (unsigned)number);
    add_sensor(probe, file, socket ? DEVICE_CPU : DEVICE_CORE, name, METRIC_ENERGY);
}

static void add_amd_energy(struct probe *probe)
{
    each_input(probe, "energy", visit_amd_energy);
}

static void add_amd_hsmp(struct probe *probe)
{
    char name[32];
    snprintf(name, sizeof name, "hsmp-%u", probe->ordinal);
    add_power(probe, DEVICE_CPU, name);
}

/* On Grace, Module holds Grace, which holds the CPU and SysIO rails; only Grace is counted. */
static void add_power_meter(struct probe *probe)
{
    char info[48];
    read_text(probe, "power1_oem_info", info, sizeof info);
    if (strstr(info, " Power Socket ")) {
        add_power(probe, text_after(info, "Grace ") ? DEVICE_CPU : DEVICE_DETAIL, info);
        return;
    }
    /* Nothing says whether a second meter is a part of the first or stands beside it. */
    char name[32];
    snprintf(name, sizeof name, "acpi-%u", probe->ordinal);
    probe->has_node_meter |=
        add_power(probe, probe->has_node_meter ? DEVICE_DETAIL : DEVICE_NODE, name);
}

/* A core's thermometer is read on that core, which would interrupt the job; the package's will do.
 */
static void visit_temperature(struct probe *probe, const char *file, const char *label)
{
    if (text_after(label, "Core "))
        return;
    char name[48];
    snprintf(name, sizeof name, "%s-%u/%s", probe->driver, probe->ordinal, label[0] ? label : file);
    add_sensor(probe, file, DEVICE_DETAIL, name, METRIC_TEMPERATURE);
}

static void add_temperatures(struct probe *probe)
{
    each_input(probe, "temp", visit_temperature);
}

static const struct {
    const char *name;
    void (*add)(struct probe *probe);
} drivers[] = {
    {"amd_energy", add_amd_energy}, {"amd_hsmp_hwmon", add_amd_hsmp},
    {"amd_hsmp", add_amd_hsmp},     {"power_meter", add_power_meter},
    {"coretemp", add_temperatures}, {"k10temp", add_temperatures},
    {"zenpower", add_temperatures}, {"cpu_thermal", add_temperatures},
    {"acpitz", add_temperatures},
};

static int nothing_found(const struct sysroot *root, struct error *err)
{
    return error_set(err, -ENODEV, "no known meter or thermometer in %s/class/hwmon", root->sys);
}

static bool hwmon_present(const struct source_context *context, struct error *err)
{
    return sysroot_access(&context->root, F_OK, HWMON) == 0 ||
           nothing_found(&context->root, err) == 0;
}

static int hwmon_open(const struct source_context *context, struct catalog *catalog, void **state,
                      struct error *err)
{
    struct probe probe = {&context->root, catalog, file_set_create(), context->skips_details,
                          .err = err};
    if (!probe.files)
        return error_no_memory(err);
    struct text_list chips;
    sysroot_list(probe.root, &chips, "hwmon", HWMON);
    unsigned seen[ARRAY_LENGTH(drivers)] = {0};
    for (size_t i = 0; i < chips.count; i++) {
        probe.chip = chips.items[i];
        read_text(&probe, "name", probe.driver, sizeof probe.driver);
        for (size_t d = 0; d < ARRAY_LENGTH(drivers); d++) {
            if (strcmp(probe.driver, drivers[d].name) == 0) {
                probe.ordinal = seen[d]++;
                drivers[d].add(&probe);
            }
        }
    }
    text_list_clear(&chips);
    if (probe.failure) {
        TEXT_COPY(catalog->reason, err->text);
        TEXT_COPY(catalog->remedy, "ask an administrator to make the file readable");
    }
    if (catalog->channel_count || probe.has_skipped) {
        *state = probe.files;
        return 0;
    }
    file_set_destroy(probe.files);
    return probe.failure ? probe.failure : nothing_found(probe.root, err);
}

const struct source_ops source_hwmon = {
    .name = "hwmon",
    .summary = "AMD, ACPI and Grace meters; temperatures",
    .own_thread = true,
    .min_period_ns = 20 * NS_PER_MS,
    .present = hwmon_present,
    .open = hwmon_open,
    .read = file_set_read,
    .close = file_set_destroy,
};
