#include "source/gpu/profile.h"

#include <math.h>

#include "base/clock.h"

/* DCGM's marks for "no value" begin at 2^47, and lie above both. */
#define MOST_PART 1.05
#define MOST_BYTES_PER_S 1e14

_Static_assert(2 * GPU_FIGURES == PROF_GPU_COUNTS, "each figure has an amount and a time");

void gpu_profile_init(struct gpu_profile *profile, const struct source_context *context,
                      struct catalog *catalog)
{
    if (!(context->profilers & 1U << PROFILER_GPU) || catalog->out_of_memory)
        return;
    *profile = (struct gpu_profile){context, .first_channel = catalog->channel_count};
    TEXT_COPY(profile->name, catalog->devices[catalog->device_count - 1].name);
    catalog_add_channel(catalog, METRIC_GPU_PROFILING, 1);
    for (int i = PROF_ENGINE; i < PROF_COUNTS; i++)
        catalog_add_channel(catalog, METRIC_PROFILED + i, 1);
}

bool gpu_profile_is_wanted(struct gpu_profile *profile)
{
    const struct source_context *context = profile->context;
    if (context && (!context->wants_gpu || context->wants_gpu(context->wants_self, profile->name)))
        return true;
    profile->counted_ns = 0;
    return false;
}

void gpu_figures_clear(double figures[GPU_FIGURES])
{
    for (int i = 0; i < GPU_FIGURES; i++)
        figures[i] = NAN;
}

bool gpu_profile_add(struct gpu_profile *profile, const double figures[GPU_FIGURES], int64_t now_ns)
{
    double span_ns = profile->counted_ns ? (double)(now_ns - profile->counted_ns) : 0;
    bool any = false;
    profile->counted_ns = now_ns;
    for (size_t i = 0; i < GPU_FIGURES; i++) {
        bool is_part = i < GPU_PCIE_TX;
        if (!(figures[i] >= 0 && figures[i] <= (is_part ? MOST_PART : MOST_BYTES_PER_S)))
            continue;
        profile->counts[2 * i] += figures[i] * (is_part ? span_ns : span_ns / NS_PER_S);
        profile->counts[2 * i + 1] += span_ns;
        any = true;
    }
    return any;
}

void gpu_profile_put(const struct gpu_profile *profile, struct reading *out)
{
    out += profile->first_channel;
    *out++ = (struct reading){profile->cause, true};
    for (int i = 0; i < PROF_GPU_COUNTS; i++)
        out[i] = (struct reading){(uint64_t)profile->counts[i], true};
}
