#include "analysis/attribution/other.h"

#include <math.h>

#include "analysis/result.h"
#include "base/clock.h"

/* A first verdict comes soon. Later ones take long enough for a meter's lag to matter little. */
#define FIRST_WINDOW_S 2.0
#define WINDOW_S 60.0
#define TELLING_CHANGE_W 100.0
#define LAG_S 10.0
/* A burst across a window's end can mislead both that window and the next. */
#define DOUBTS_TO_OVERTURN 3
#define MEAN_MEMORY_S 600.0

static bool is_complete(const struct other_sample *sample)
{
    return !sample->is_awaited && !sample->node_ahead_uj && !sample->host_ahead_uj &&
           !sample->gpu_ahead_uj;
}

static void conclude(struct other_finder *finder, bool excludes_gpus)
{
    if (finder->is_sure && excludes_gpus == finder->excludes_gpus) {
        finder->doubts = 0;
    } else if (!finder->is_sure || ++finder->doubts >= DOUBTS_TO_OVERTURN) {
        finder->excludes_gpus = excludes_gpus;
        finder->is_sure = true;
        /* If this is wrong the GPUs are counted twice, so it is easily taken back. */
        finder->doubts = excludes_gpus ? DOUBTS_TO_OVERTURN - 1 : 0;
    }
}

static void judge(struct other_finder *finder)
{
    const struct other_window *window = &finder->window;
    double gpu_w = window->gpu_j / window->span_s;
    double beyond_w = (window->node_j - window->host_j) / window->span_s;
    bool is_long = window->span_s >= WINDOW_S;
    double change_w = gpu_w - finder->last_gpu_w;
    /* What the meter may not have shown yet, or has shown of the window before. */
    double error_w = is_long ? fabs(window->rise_w) * LAG_S / window->span_s : 0;
    bool too_low =
        window->node_j < 0.9 * (window->host_j + window->gpu_j) && beyond_w + error_w < 0.8 * gpu_w;
    bool changed = is_long && finder->last_gpu_w > 0 && fabs(change_w) > TELLING_CHANGE_W;
    double followed = changed ? (beyond_w - finder->last_beyond_w) / change_w : 0;
    /* A meter that is late, or moves in steps, can seem not to follow. */
    double noise_w = (TELLING_CHANGE_W + error_w + finder->last_error_w) * (1 + window->is_blurred);
    bool ignored = changed && followed < 0.3 && fabs(change_w) > noise_w;
    finder->low_s = too_low ? finder->low_s + window->span_s : 0;
    if (finder->low_s >= WINDOW_S || ignored || (followed > 0.7 && !too_low))
        conclude(finder, too_low || ignored);
    else if (!finder->is_sure)
        finder->excludes_gpus = too_low;
    finder->last_gpu_w = is_long ? gpu_w : 0;
    finder->last_beyond_w = beyond_w;
    finder->last_error_w = error_w;
    finder->has_verdict = true;
}

static void watch(struct other_finder *finder, const struct other_sample *sample)
{
    struct other_window *window = &finder->window;
    double span_s = clock_seconds(sample->span_ns);
    double parts_j = (double)(sample->host_uj + sample->gpu_uj) / 1e6;
    double rise_w = (parts_j - finder->parts_w * span_s) / (span_s + LAG_S / 4);
    finder->parts_w += rise_w;
    window->rise_w += rise_w;
    window->span_s += span_s;
    window->node_j += (double)sample->node_uj / 1e6;
    window->host_j += (double)sample->host_uj / 1e6;
    window->gpu_j += (double)sample->gpu_uj / 1e6;
    window->is_blurred |= !sample->timely;
    /* To leave the GPUs out wrongly is to count them twice, so that guess is checked often. */
    bool is_hasty = !finder->has_verdict || (finder->excludes_gpus && !finder->is_sure);
    if (window->span_s < (is_hasty && sample->timely ? FIRST_WINDOW_S : WINDOW_S) ||
        !is_complete(sample))
        return;
    bool before = finder->excludes_gpus;
    judge(finder);
    /* The GPUs' energy was taken off wrongly in this window, and any older debt is void too. */
    if (finder->excludes_gpus && !before) {
        int64_t taken_uj = (int64_t)(window->gpu_j * 1e6);
        finder->balance_uj = finder->balance_uj < -taken_uj ? 0 : finder->balance_uj + taken_uj;
    }
    if (finder->excludes_gpus != before)
        finder->mean = (struct other_mean){0};
    *window = (struct other_window){0};
}

static bool is_lost(const struct other_finder *finder, const struct other_sample *sample)
{
    return sample->is_lost || (finder->meter && finder->meter != sample->meter);
}

bool other_is_guess(const struct other_finder *finder, const struct other_sample *sample)
{
    return finder->is_adrift || is_lost(finder, sample);
}

static void learn(struct other_mean *mean, const struct other_sample *sample, int64_t beyond_uj)
{
    mean->open_j += (double)beyond_uj / 1e6;
    mean->open_s += clock_seconds(sample->span_ns);
    if (!is_complete(sample))
        return;
    mean->is_blurred |= !sample->timely;
    mean->weight_s = figure_clamp(mean->weight_s, 0, MEAN_MEMORY_S) + mean->open_s;
    mean->watts += (mean->open_j - mean->watts * mean->open_s) / mean->weight_s;
    mean->open_j = mean->open_s = 0;
}

/* The mean of a few readings that are out of step can be anything. */
static int64_t usual_uj(const struct other_mean *mean, int64_t span_ns)
{
    double watts = mean->is_blurred && mean->weight_s < WINDOW_S ? 0 : mean->watts;
    return (int64_t)figure_clamp(watts * (double)span_ns * 1e-3, 0, 1e18);
}

/*
 * A debt that came of a guess would be paid by later jobs, whose coverage is full. Only what the
 * meters will keep back of their next draws is remembered.
 */
static void start_afresh(struct other_finder *finder, const struct other_sample *sample,
                         int64_t ahead_uj)
{
    finder->balance_uj = ahead_uj;
    finder->debt_uj = 0;
    finder->mean.open_j = (double)ahead_uj / 1e6;
    finder->mean.open_s = 0;
    finder->window = (struct other_window){.node_j = (double)sample->node_ahead_uj / 1e6,
                                           .host_j = (double)sample->host_ahead_uj / 1e6,
                                           .gpu_j = (double)sample->gpu_ahead_uj / 1e6};
}

/*
 * A silent meter's last power says little once the jobs have changed, while what lies beyond the
 * parts is nearly steady. So it is that which is carried on.
 */
uint64_t other_find(struct other_finder *finder, const struct other_sample *sample)
{
    if (sample->told)
        finder->excludes_gpus = sample->told == GPUS_EXCLUDED;
    bool is_guess = other_is_guess(finder, sample);
    finder->is_adrift = is_lost(finder, sample) || (finder->is_adrift && sample->is_awaited);
    finder->meter = sample->meter;
    if (!is_guess) {
        uint64_t parts_uj = sample->host_uj + (finder->excludes_gpus ? 0 : sample->gpu_uj);
        int64_t beyond_uj = (int64_t)sample->node_uj - (int64_t)parts_uj;
        finder->balance_uj += beyond_uj;
        if (finder->has_begun)
            learn(&finder->mean, sample, beyond_uj);
        if (finder->has_begun && !sample->told)
            watch(finder, sample);
    }
    finder->has_begun |= is_guess || is_complete(sample);
    int64_t ahead_uj = sample->node_ahead_uj - sample->host_ahead_uj -
                       (finder->excludes_gpus ? 0 : sample->gpu_ahead_uj);
    int64_t estimate_uj = usual_uj(&finder->mean, sample->span_ns);
    if (is_guess) {
        start_afresh(finder, sample, ahead_uj);
        return (uint64_t)estimate_uj;
    }
    int64_t open_uj =
        sample->is_awaited ? estimate_uj - finder->debt_uj : finder->balance_uj - ahead_uj;
    int64_t other_uj = open_uj > 0 ? open_uj : 0;
    finder->debt_uj = other_uj - open_uj;
    finder->balance_uj -= other_uj;
    return (uint64_t)other_uj;
}

void other_resume(struct other_finder *finder, uint64_t uj, uint64_t span_ns)
{
    if (uj && span_ns)
        finder->mean = (struct other_mean){(double)uj * 1e3 / (double)span_ns, WINDOW_S};
}
