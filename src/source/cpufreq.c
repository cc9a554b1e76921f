/* Each CPU's clock frequency. */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/file_set.h"

#define CPUS "/sys/devices/system/cpu"

static bool cpufreq_present(const struct source_context *context, struct error *err)
{
    if (sysroot_access(&context->root, F_OK, CPUS "/cpu0/cpufreq") == 0)
        return true;
    error_format(err, "the kernel has no frequency driver here, as in most virtual machines");
    return false;
}

static int cpufreq_open(const struct source_context *context, struct catalog *catalog, void **state,
                        struct error *err)
{
    struct file_set *files = file_set_create();
    if (!files)
        return error_no_memory(err);
    struct text_list cpus;
    sysroot_list(&context->root, &cpus, "cpu", CPUS);
    for (size_t i = 0; i < cpus.count; i++) {
        char path[PATH_MAX];
        sysroot_path(&context->root, path, CPUS "/%s/cpufreq/scaling_cur_freq", cpus.items[i]);
        if (file_set_add(files, path) == 0) {
            catalog_add_device(catalog, DEVICE_CORE, cpus.items[i]);
            catalog_add_channel(catalog, METRIC_FREQUENCY, 1);
        }
    }
    text_list_clear(&cpus);
    if (catalog->channel_count) {
        *state = files;
        return 0;
    }
    file_set_destroy(files);
    return error_set(err, -ENODEV, "no readable scaling_cur_freq in %s/devices/system/cpu",
                     context->root.sys);
}

/* On Arm servers and older kernels each file asks the firmware or wakes the core. */
const struct source_ops source_cpufreq = {
    .name = "cpufreq",
    .summary = "CPU frequency, per core",
    .own_thread = true,
    .min_period_ns = 100 * NS_PER_MS,
    .present = cpufreq_present,
    .open = cpufreq_open,
    .read = file_set_read,
    .close = file_set_destroy,
};
