/* The blade controller's meters on HPE Cray nodes. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/source.h"

#define FOLDER "/sys/cray/pm_counters"
#define ATTEMPTS 3
#define STALE_AFTER_NS (250 * NS_PER_MS) /* the controller scans ten times a second */

struct cray {
    int freshness_fd, startup_fd; /* negative if absent */
    struct reading startup;
    uint64_t fingerprint; /* of the last reading */
    int64_t changed_ns;   /* when that was first seen */
    int *fds;
    size_t count;
};

/* A line is "1234 J", and on newer systems a time follows. */
static struct reading read_value(int fd)
{
    char text[96];
    const char *at = text;
    struct reading reading = {0};
    reading.valid = fd >= 0 && sysroot_pread_text(fd, text, sizeof text) > 0 &&
                    text_scan_u64(&at, &reading.raw);
    return reading;
}

static void cray_read(void *state, struct reading *out)
{
    struct cray *cray = state;
    /* Values from two of the controller's scans would not add up. */
    struct reading scan = {0};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        scan = read_value(cray->freshness_fd);
        for (size_t i = 0; i < cray->count; i++)
            out[i] = read_value(cray->fds[i]);
        if (read_value(cray->freshness_fd).raw == scan.raw)
            break;
    }
    uint64_t fingerprint = scan.raw;
    for (size_t i = 0; i < cray->count; i++)
        fingerprint += out[i].raw;
    int64_t now_ns = clock_monotonic_ns();
    if (!scan.valid || fingerprint != cray->fingerprint || !cray->changed_ns)
        cray->changed_ns = now_ns;
    cray->fingerprint = fingerprint;

    /* A controller that has stopped scanning, or is restarting, gives old values. */
    struct reading startup = read_value(cray->startup_fd);
    if (now_ns - cray->changed_ns > STALE_AFTER_NS ||
        (startup.valid && cray->startup.valid && startup.raw != cray->startup.raw))
        memset(out, 0, cray->count * sizeof *out);
    cray->startup = startup;
}

static void cray_close(void *state)
{
    struct cray *cray = state;
    for (size_t i = 0; i < cray->count; i++)
        close(cray->fds[i]);
    if (cray->freshness_fd >= 0)
        close(cray->freshness_fd);
    if (cray->startup_fd >= 0)
        close(cray->startup_fd);
    free(cray->fds);
    free(cray);
}

static int add_file(const struct sysroot *root, struct cray *cray, const char *prefix,
                    const char *suffix)
{
    int fd = sysroot_open(root, FOLDER "/%s%s", prefix, suffix);
    int *slot = fd < 0 ? NULL : ARRAY_ADD(cray->fds, cray->count);
    if (slot)
        *slot = fd;
    else if (fd >= 0)
        close(fd);
    return slot ? 0 : fd < 0 ? fd : -ENOMEM;
}

static bool lists(const struct text_list *files, const char *name)
{
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(files->items[i], name) == 0)
            return true;
    }
    return false;
}

/* The prefix is a file's name without "energy". Numbered files are parts of an unnumbered one. */
static enum device_kind kind_of(const char *prefix, const struct text_list *files)
{
    if (!prefix[0])
        return DEVICE_NODE;
    if (text_after(prefix, "cpu"))
        return prefix[3] == '_' || !lists(files, "cpu_energy") ? DEVICE_CPU : DEVICE_DETAIL;
    if (strcmp(prefix, "memory_") == 0)
        return DEVICE_DRAM;
    if (text_after(prefix, "accel"))
        return prefix[5] != '_' || !lists(files, "accel0_energy") ? DEVICE_GPU : DEVICE_DETAIL;
    return DEVICE_DETAIL;
}

/* Nothing ties a card's number here to a GPU's, so the cards count only if all are the job's. */
static bool job_may_lack_gpus(const struct source_context *context)
{
    static const char *const variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                            "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"};
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        if (source_getenv(context, variables[i]))
            return true;
    }
    return context->part_of_node;
}

static int add_meter(const struct source_context *context, const char *prefix,
                     const struct text_list *files, struct catalog *catalog, struct cray *cray)
{
    int rc = add_file(&context->root, cray, prefix, "energy");
    if (rc < 0)
        return rc;
    char name[48];
    snprintf(name, sizeof name, "%.*s", (int)strlen(prefix) - 1, prefix);
    struct device *device =
        catalog_add_device(catalog, kind_of(prefix, files), prefix[0] ? name : "node");
    device->rank = RANK_CRAY;
    if (device->kind == DEVICE_GPU && job_may_lack_gpus(context))
        device->share_num = 0;
    catalog_add_channel(catalog, METRIC_ENERGY, 1000000)->max_power_w = 50000;
    if (add_file(&context->root, cray, prefix, "power") == 0)
        catalog_add_channel(catalog, METRIC_POWER, 1000000)->max_power_w = 50000;
    return 0;
}

static int cray_open(const struct source_context *context, struct catalog *catalog, void **state,
                     struct error *err)
{
    const struct sysroot *root = &context->root;
    struct text_list files;
    int failure = sysroot_list(root, &files, "", FOLDER);
    if (failure == -ENOENT)
        return error_set(err, -ENODEV, "not an HPE Cray node: no %s/cray/pm_counters", root->sys);
    struct cray *cray = calloc(1, sizeof *cray);
    if (!cray) {
        text_list_clear(&files);
        return error_no_memory(err);
    }
    cray->freshness_fd = sysroot_open(root, FOLDER "/freshness");
    cray->startup_fd = sysroot_open(root, FOLDER "/startup");
    for (size_t i = 0; i < files.count; i++) {
        char prefix[48];
        TEXT_COPY(prefix, files.items[i]);
        char *suffix = strrchr(prefix, '_');
        suffix = suffix ? suffix + 1 : prefix;
        if (strcmp(suffix, "energy") == 0) {
            *suffix = '\0';
            int rc = add_meter(context, prefix, &files, catalog, cray);
            failure = failure ? failure : rc;
        } else if (strcmp(suffix, "temp") == 0 && add_file(root, cray, prefix, "") == 0) {
            catalog_add_device(catalog, DEVICE_DETAIL, prefix);
            catalog_add_channel(catalog, METRIC_TEMPERATURE, 1000);
        }
    }
    text_list_clear(&files);
    if (failure == 0 && cray->count) {
        *state = cray;
        return 0;
    }
    cray_close(cray);
    if (failure == 0)
        return error_set(err, -ENODEV, "no meters in %s/cray/pm_counters", root->sys);
    return error_set(err, failure, "cannot read %s/cray/pm_counters: %s", root->sys,
                     strerror(-failure));
}

const struct source_ops source_cray_pm = {
    .name = "cray_pm",
    .summary = "HPE Cray node meters",
    .min_period_ns = 100 * NS_PER_MS,
    .open = cray_open,
    .read = cray_read,
    .close = cray_close,
};
