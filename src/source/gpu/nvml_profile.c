#include "source/gpu/nvml_profile.h"

#include <stdlib.h>

#include "base/clock.h"

/* The driver refreshes its counters ten times a second, and wants samples further apart. */
#define SHORTEST_PAIR_NS (110 * NS_PER_MS)
#define MIB 1048576.0

static const unsigned gpm_ids[GPU_FIGURES] = {
    [GPU_ENGINE] = NV_GPM_METRIC_GRAPHICS_UTIL,
    [GPU_SM] = NV_GPM_METRIC_SM_UTIL,
    [GPU_OCCUPANCY] = NV_GPM_METRIC_SM_OCCUPANCY,
    [GPU_TENSOR] = NV_GPM_METRIC_ANY_TENSOR_UTIL,
    [GPU_FP64] = NV_GPM_METRIC_FP64_UTIL,
    [GPU_FP32] = NV_GPM_METRIC_FP32_UTIL,
    [GPU_FP16] = NV_GPM_METRIC_FP16_UTIL,
    [GPU_BANDWIDTH] = NV_GPM_METRIC_DRAM_BW_UTIL,
    [GPU_PCIE_TX] = NV_GPM_METRIC_PCIE_TX_PER_SEC,
    [GPU_PCIE_RX] = NV_GPM_METRIC_PCIE_RX_PER_SEC,
    [GPU_LINK_TX] = NV_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC,
    [GPU_LINK_RX] = NV_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC,
};

struct nvml_profile {
    struct gpu_profile counts;
    const struct nvml *nvml;
    struct dcgm *dcgm;
    struct dcgm_view view;
    struct nvml_device *card;
    char card_uuid[NV_DEVICE_UUID_V2_BUFFER_SIZE];
    long instance; /* -1 for a whole card */
    bool has_asked, has_gpm, has_earlier;
    struct nvml_gpm_sample *earlier, *later;
};

struct nvml_profile *nvml_profile_create(const struct nvml *nvml, const struct nvml_card *card,
                                         const struct nvml_slice *slice, struct dcgm *dcgm,
                                         const struct source_context *context,
                                         struct catalog *catalog)
{
    struct nvml_profile *profile = calloc(1, sizeof *profile);
    catalog->out_of_memory |= !profile;
    if (!profile)
        return NULL;
    gpu_profile_init(&profile->counts, context, catalog);
    profile->nvml = nvml;
    profile->dcgm = dcgm;
    profile->card = card->is.handle;
    TEXT_COPY(profile->card_uuid, card->is.uuid);
    profile->instance = slice ? (long)slice->gpu_instance : -1;
    return profile;
}

static enum gpu_profiling cause_of(unsigned status)
{
    return status == NV_ERROR_NO_PERMISSION ? GPU_PROFILING_DENIED
           : nvml_unsupported(status)       ? GPU_PROFILING_NO_SOURCE
                                            : GPU_PROFILING_GPM_FAILED;
}

/* Only now, so that the GPUs of jobs that are not profiled are never touched. */
static void ask_for_gpm(struct nvml_profile *profile)
{
    const struct nvml *nvml = profile->nvml;
    struct nvml_gpm_support support = {.version = NV_GPM_SUPPORT_VERSION};
    unsigned status = NVML_CALL(nvml, gpm_support, profile->card, &support);
    if (status == NV_SUCCESS && !support.supported)
        status = NV_ERROR_NOT_SUPPORTED;
    if (status == NV_SUCCESS && !profile->earlier)
        status = NVML_CALL(nvml, gpm_allocate, &profile->earlier);
    if (status == NV_SUCCESS && !profile->later)
        status = NVML_CALL(nvml, gpm_allocate, &profile->later);
    profile->has_gpm = status == NV_SUCCESS;
    profile->has_asked = profile->has_gpm || nvml_unsupported(status);
    profile->counts.cause = cause_of(status);
}

static unsigned compare_samples(const struct nvml_profile *profile, double figures[GPU_FIGURES])
{
    struct nvml_gpm_request request = {NV_GPM_METRICS_GET_VERSION, GPU_FIGURES, profile->earlier,
                                       profile->later};
    for (int i = 0; i < GPU_FIGURES; i++)
        request.metrics[i].id = gpm_ids[i];
    unsigned status = NVML_CALL(profile->nvml, gpm_metrics, &request);
    for (int i = 0; status == NV_SUCCESS && i < GPU_FIGURES; i++) {
        if (request.metrics[i].status == NV_SUCCESS)
            figures[i] = request.metrics[i].value * (i < GPU_PCIE_TX ? 0.01 : MIB);
    }
    return status;
}

/* Each sample ends one pair and begins the next, so no time falls between two. */
static unsigned read_gpm(struct nvml_profile *profile, double figures[GPU_FIGURES])
{
    struct nvml_gpm_sample *sample = profile->later;
    unsigned status = profile->instance < 0
                          ? NVML_CALL(profile->nvml, gpm_sample, profile->card, sample)
                          : NVML_CALL(profile->nvml, gpm_mig_sample, profile->card,
                                      (unsigned)profile->instance, sample);
    bool is_pair = profile->has_earlier && status == NV_SUCCESS;
    profile->has_earlier = status == NV_SUCCESS;
    if (is_pair)
        status = compare_samples(profile, figures);
    profile->later = profile->earlier;
    profile->earlier = sample;
    profile->counts.cause = status != NV_SUCCESS ? cause_of(status)
                            : is_pair            ? GPU_PROFILING_GPM_FAILED
                                                 : GPU_PROFILING_WORKS;
    return status;
}

static void count(struct nvml_profile *profile)
{
    double figures[GPU_FIGURES];
    gpu_figures_clear(figures);
    if (!profile->has_asked)
        ask_for_gpm(profile);
    bool by_gpm = profile->has_gpm && read_gpm(profile, figures) == NV_SUCCESS;
    if (!by_gpm && profile->dcgm)
        profile->counts.cause = dcgm_read(profile->dcgm, &profile->view, profile->card_uuid,
                                          profile->instance, figures);
    if (gpu_profile_add(&profile->counts, figures, clock_monotonic_ns()))
        profile->counts.cause = GPU_PROFILING_WORKS;
}

void nvml_profile_read(struct nvml_profile *profile, struct reading *out)
{
    if (!gpu_profile_is_wanted(&profile->counts)) {
        profile->has_earlier = false;
        profile->view = (struct dcgm_view){0};
        return;
    }
    if (!profile->has_earlier ||
        clock_monotonic_ns() - profile->counts.counted_ns >= SHORTEST_PAIR_NS)
        count(profile);
    gpu_profile_put(&profile->counts, out);
}

void nvml_profile_destroy(struct nvml_profile *profile)
{
    if (profile && profile->earlier)
        NVML_CALL(profile->nvml, gpm_free, profile->earlier);
    if (profile && profile->later)
        NVML_CALL(profile->nvml, gpm_free, profile->later);
    free(profile);
}
