/* Intel's and AMD's RAPL energy counters, through powercap. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "source/file_set.h"

#define POWERCAP "/sys/class/powercap"

struct zone {
    enum device_kind kind;
    char name[48];
};

static bool cpu_is_amd(const struct sysroot *root)
{
    char text[128];
    sysroot_read_text(root, text, sizeof text, "/proc/cpuinfo");
    return strstr(text, "AuthenticAMD") != NULL;
}

/* False for a zone that is better left out. */
static bool identify(const struct sysroot *root, const char *folder, struct zone *zone)
{
    char name[32], parent[32] = "";
    if (sysroot_read_text(root, name, sizeof name, POWERCAP "/%s/name", folder) < 0)
        return false;
    const char *last_colon = strrchr(folder, ':');
    if (last_colon != strchr(folder, ':'))
        sysroot_read_text(root, parent, sizeof parent, POWERCAP "/%.*s/name",
                          (int)(last_colon - folder), folder);
    /* AMD's "core" zone is a single core, which its name would hide. */
    if (strcmp(name, "core") == 0 && cpu_is_amd(root))
        return false;

    zone->kind = text_after(name, "package") ? DEVICE_CPU
                 : text_after(name, "dram")  ? DEVICE_DRAM
                                             : DEVICE_DETAIL;
    snprintf(zone->name, sizeof zone->name, "%s%s%s", parent, parent[0] ? "/" : "", name);
    return true;
}

/* AMD has one register for a socket, which some kernels list again for each of its dies. */
static bool repeats_socket(const struct sysroot *root, const struct catalog *catalog,
                           const struct zone *zone)
{
    const char *die = strstr(zone->name, "-die-");
    for (size_t i = 0; die && zone->kind == DEVICE_CPU && i < catalog->device_count; i++) {
        if (catalog->devices[i].kind == DEVICE_CPU &&
            strncmp(catalog->devices[i].name, zone->name, (size_t)(die - zone->name) + 1) == 0)
            return cpu_is_amd(root);
    }
    return false;
}

static int add_zone(const struct sysroot *root, const char *folder, struct catalog *catalog,
                    struct file_set *files, struct error *err)
{
    struct zone zone;
    char path[PATH_MAX];
    if (!identify(root, folder, &zone) || repeats_socket(root, catalog, &zone))
        return 0;
    sysroot_path(root, path, POWERCAP "/%s/energy_uj", folder);
    int rc = file_set_add(files, path);
    if (rc < 0 && zone.kind == DEVICE_DETAIL)
        return 0;
    catalog_add_device(catalog, zone.kind, zone.name);
    if (rc < 0)
        return error_set(err, rc, "cannot read %s: %s", path, strerror(-rc));
    struct channel *channel = catalog_add_channel(catalog, METRIC_ENERGY, 1);
    if (sysroot_read_u64(root, &channel->range, POWERCAP "/%s/max_energy_range_uj", folder) < 0)
        channel->range = 0;
    return 0;
}

static int rapl_open(const struct source_context *context, struct catalog *catalog, void **state,
                     struct error *err)
{
    const struct sysroot *root = &context->root;
    struct text_list folders;
    /* The memory-mapped interface repeats the same registers. */
    if (sysroot_list(root, &folders, "intel-rapl:", POWERCAP) == 0 && !folders.count)
        sysroot_list(root, &folders, "intel-rapl-mmio:", POWERCAP);
    struct file_set *files = file_set_create();
    int failure = files ? 0 : error_no_memory(err);
    for (size_t i = 0; files && i < folders.count; i++) {
        int rc = add_zone(root, folders.items[i], catalog, files, failure ? NULL : err);
        failure = failure ? failure : rc;
    }
    text_list_clear(&folders);

    if (failure == -EACCES || failure == -EPERM)
        TEXT_COPY(catalog->remedy,
                  "ask an administrator to make the energy_uj files readable (chmod, from a udev "
                  "rule), or to set kernel.perf_event_paranoid to 0");
    if (catalog->channel_count) {
        if (failure)
            text_list_addf(&catalog->warnings, "RAPL: %s%s%s.", err->text,
                           catalog->remedy[0] ? "; " : "", catalog->remedy);
        *state = files;
        return 0;
    }
    file_set_destroy(files);
    if (failure) {
        catalog->unseen = 1U << DEVICE_CPU;
        return failure;
    }
    TEXT_COPY(catalog->remedy, "on Intel or AMD hardware, load the module intel_rapl_msr; "
                               "virtual machines seldom have RAPL");
    return error_set(err, -ENODEV, "no zones in %s/class/powercap", root->sys);
}

const struct source_ops source_rapl = {
    .name = "rapl",
    .summary = "CPU and DRAM energy (powercap)",
    .open = rapl_open,
    .read = file_set_read,
    .close = file_set_destroy,
};
