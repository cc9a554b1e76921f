#include "source/gpu/view.h"

#include <unistd.h>

#include "base/array.h"

static uint64_t add_open_devices(uint64_t hash, const struct sysroot *root, const char *folder,
                                 const char *prefix)
{
    struct text_list names;
    sysroot_list(root, &names, prefix, "/dev/%s", folder);
    for (size_t i = 0; i < names.count; i++) {
        if (sysroot_access(root, R_OK, "/dev/%s/%s", folder, names.items[i]) == 0)
            hash = text_hash(hash, names.items[i]);
    }
    text_list_clear(&names);
    return hash;
}

uint64_t gpu_view(const struct source_context *context)
{
    static const char *const variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                            "HIP_VISIBLE_DEVICES",  "GPU_DEVICE_ORDINAL",
                                            "ZE_AFFINITY_MASK",     "SLURM_STEP_GPUS"};
    uint64_t hash = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        const char *value = source_getenv(context, variables[i]);
        hash = text_hash(hash + (value != NULL), value ? value : "");
    }
    hash = add_open_devices(hash, &context->root, ".", "nvidia");
    hash = add_open_devices(hash, &context->root, "nvidia-caps", "nvidia");
    return add_open_devices(hash, &context->root, "dri", "renderD");
}

uint64_t gpu_source_mask(void)
{
    uint64_t mask = 0;
    for (size_t i = 0; source_list[i]; i++)
        mask |= (uint64_t)(source_list[i]->unseen_if_silent == 1U << DEVICE_GPU) << i;
    return mask;
}
