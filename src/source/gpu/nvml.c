#include <errno.h>

#include "source/source.h"

static int open_source(const struct source_context *context, struct catalog *catalog, void **state,
                       struct error *err)
{
    (void)context, (void)catalog, (void)state;
    return error_set(err, -ENODEV, "not written yet");
}

const struct source_ops source_nvml = {
    .name = "nvml", .summary = "GPUs", .own_thread = true, .open = open_source};
