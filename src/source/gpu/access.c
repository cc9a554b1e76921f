#include "source/gpu/access.h"

#include <errno.h>
#include <unistd.h>

void gpu_check_access(struct gpu_node *node, const struct sysroot *root, const char *prefix,
                      const int *minors)
{
    bool missing[GPU_MAX_UNITS] = {0}, some_exist = false;
    for (size_t i = 0; i < node->count; i++) {
        if (minors[i] < 0)
            continue;
        int rc = sysroot_access(root, R_OK | W_OK, "/dev/%s%d", prefix, minors[i]);
        bool forbidden = rc == -EPERM || rc == -EACCES;
        node->units[i].accessible &= !forbidden;
        missing[i] = rc == -ENOENT;
        some_exist |= rc == 0 || forbidden;
    }
    for (size_t i = 0; i < node->count; i++)
        node->units[i].accessible &= !(missing[i] && some_exist);
}

void gpu_select_for_catalog(struct gpu_node *node, const struct source_context *context,
                            struct catalog *catalog)
{
    gpu_select(node, context, &catalog->warnings);
    bool hidden = node->hides_units;
    for (size_t i = 0; i < node->count; i++)
        hidden |= !node->units[i].accessible;
    if (hidden)
        catalog->unseen |= 1U << DEVICE_GPU;
}
