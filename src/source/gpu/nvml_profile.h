/* Profiling an NVIDIA card or slice: by GPM from Hopper on, and else through dcgm-exporter. */
#pragma once

#include "source/gpu/dcgm.h"
#include "source/gpu/nvml_cards.h"

struct nvml_profile;

/* For the catalog's last device. The slice and the exporter may be NULL. NULL without memory. */
struct nvml_profile *nvml_profile_create(const struct nvml *nvml, const struct nvml_card *card,
                                         const struct nvml_slice *slice, struct dcgm *dcgm,
                                         const struct source_context *context,
                                         struct catalog *catalog);
void nvml_profile_read(struct nvml_profile *profile, struct reading *out);
void nvml_profile_destroy(struct nvml_profile *profile);
