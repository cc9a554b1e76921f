#include "analysis/attribution/other.h"

#include "base/clock.h"

/* A first verdict comes soon. Later ones take long enough for a meter's lag not to matter. */
#define FIRST_WINDOW_S 2.0
#define WINDOW_S 60.0
#define TELLING_CHANGE_W 100.0

static void judge(struct other_finder *finder)
{
    double gpu_w = finder->gpu_j / finder->window_s;
    double beyond_w = (finder->node_j - finder->host_j) / finder->window_s;
    bool is_long = finder->window_s >= WINDOW_S;
    double change_w = gpu_w - finder->last_gpu_w;
    bool too_low =
        finder->node_j < 0.9 * (finder->host_j + finder->gpu_j) && beyond_w < 0.8 * gpu_w;
    bool changed =
        finder->last_gpu_w > 0 && (change_w > TELLING_CHANGE_W || change_w < -TELLING_CHANGE_W);
    double followed = changed ? (beyond_w - finder->last_beyond_w) / change_w : 0;
    if (too_low || (changed && (followed < 0.3 || followed > 0.7))) {
        finder->excludes_gpus = too_low || followed < 0.3;
        finder->is_sure = is_long;
    } else if (!finder->is_sure) {
        finder->excludes_gpus = false;
    }
    finder->last_gpu_w = is_long ? gpu_w : 0;
    finder->last_beyond_w = beyond_w;
    finder->has_verdict = true;
}

static void watch(struct other_finder *finder, const struct other_sample *sample)
{
    finder->window_s += clock_seconds(sample->span_ns);
    finder->node_j += (double)sample->node_uj / 1e6;
    finder->host_j += (double)sample->host_uj / 1e6;
    finder->gpu_j += (double)sample->gpu_uj / 1e6;
    /* To leave the GPUs out wrongly is to count them twice, so that guess is checked often. */
    bool is_hasty = !finder->has_verdict || (finder->excludes_gpus && !finder->is_sure);
    if (finder->window_s < (is_hasty ? FIRST_WINDOW_S : WINDOW_S))
        return;
    bool before = finder->excludes_gpus;
    judge(finder);
    /* The GPUs' energy was taken off wrongly in this window, and any older debt is void too. */
    if (finder->excludes_gpus && !before) {
        int64_t taken_uj = (int64_t)(finder->gpu_j * 1e6);
        finder->balance_uj = finder->balance_uj < -taken_uj ? 0 : finder->balance_uj + taken_uj;
    }
    finder->window_s = finder->node_j = finder->host_j = finder->gpu_j = 0;
}

uint64_t other_find(struct other_finder *finder, const struct other_sample *sample)
{
    if (sample->told)
        finder->excludes_gpus = sample->told == GPUS_EXCLUDED;
    uint64_t parts_uj = sample->host_uj + (finder->excludes_gpus ? 0 : sample->gpu_uj);
    finder->balance_uj += (int64_t)sample->node_uj - (int64_t)parts_uj;
    if (!sample->told && sample->measured)
        watch(finder, sample);
    int64_t other_uj = finder->balance_uj > 0 ? finder->balance_uj : 0;
    finder->balance_uj -= other_uj;
    return (uint64_t)other_uj;
}
