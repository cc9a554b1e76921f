/* Advice on GPUs that were idle, larger than needed, or throttled. */
#include <string.h>

#include "analysis/advice/rules.h"
#include "base/array.h"

#define NAMED_GPUS 3

/* The GPUs that a rule picks out. */
struct culprits {
    size_t count;
    char names[NAMED_GPUS * 100];
    double highest;
};

static void add_culprit(const struct review *review, struct culprits *culprits,
                        const struct host_evidence *host, const struct gpu_evidence *gpu,
                        double figure)
{
    bool many_hosts = review->job->host_count > 1;
    if (culprits->count < NAMED_GPUS)
        SAY(culprits->names, "%s%.40s%s%s", culprits->count ? ", " : "",
            many_hosts ? host->name : "", many_hosts ? ":" : "", gpu->name);
    culprits->highest = culprits->count && culprits->highest > figure ? culprits->highest : figure;
    culprits->count++;
}

/* As the subject of a sentence. */
static void name_culprits(const struct review *review, const struct culprits *culprits,
                          struct advice *advice)
{
    if (review->gpu_count == 1)
        SAY(advice->finding, "The job's GPU");
    else if (culprits->count == review->gpu_count)
        SAY(advice->finding, "The job's %zu GPUs", culprits->count);
    else
        SAY(advice->finding, "%zu of the job's %zu GPUs (%s%s)", culprits->count, review->gpu_count,
            culprits->names, culprits->count > NAMED_GPUS ? ", ..." : "");
}

static void advise_fewer(const struct review *review, struct advice *advice, size_t most_working,
                         size_t most_held)
{
    if (review->job->scheduling == SCHEDULED_BY_NONE) {
        SAY(advice->remedy,
            "Check that the program uses the GPUs that it should. Outside a scheduler, all that it "
            "can see count as its own; CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES narrows that.");
    } else if (!most_working) {
        SAY(advice->remedy, "Check that the program finds its GPU and does not wait for data, or "
                            "ask for none");
        SAY(advice->option, "--gres=none");
        advice_end_remedy(review, advice, "");
    } else if (most_working < most_held) {
        SAY(advice->remedy, "Make the program use them all, or ask for %zu%s", most_working,
            review->job->host_count > 1 ? " on each node" : "");
        SAY(advice->option, "--gres=gpu:%zu", most_working);
        advice_end_remedy(review, advice, "");
    } else {
        size_t working_hosts = 0;
        EACH_HOST (host, review) {
            bool works = false;
            EACH_GPU (gpu, host)
                works |= !review_gpu_is_idle(review, host, gpu);
            working_hosts += works;
        }
        SAY(advice->remedy, "Start a task for each GPU on every node");
        if (working_hosts < review->job->host_count) {
            SAY(advice->remedy, ", or ask for fewer nodes");
            SAY(advice->option, "--nodes=%zu", working_hosts);
        } else {
            SAY(advice->option, "--ntasks-per-gpu=1");
        }
        advice_end_remedy(review, advice, "");
    }
}

bool rule_idle_gpu(struct review *review, struct advice *advice)
{
    struct culprits idle = {0};
    size_t most_working = 0, most_held = 0;
    EACH_HOST (host, review) {
        size_t before = idle.count;
        EACH_GPU (gpu, host) {
            double load = review_gpu_load(review, host, gpu);
            if (!review_gpu_is_idle(review, host, gpu))
                continue;
            add_culprit(review, &idle, host, gpu, load);
            stake_claim_rest(advice, &gpu->energy, load, GPU_IDLE_FRACTION);
        }
        size_t working = host->gpu_count - (idle.count - before);
        most_working = working > most_working ? working : most_working;
        most_held = host->gpu_count > most_held ? host->gpu_count : most_held;
    }
    if (!idle.count)
        return false;
    name_culprits(review, &idle, advice);
    if (idle.highest < 0.0005)
        SAY(advice->finding, " did no work.");
    else
        SAY(advice->finding, " worked for %s%s of the time.", idle.count > 1 ? "at most " : "only ",
            SHOWN(units_percent, 100 * idle.highest));
    advise_fewer(review, advice, most_working, most_held);
    return true;
}

/* As NVIDIA's GPU Operator names them: the gigabytes of MIG slices of 1, 2, and 3 or 4 units. */
static const struct mig_card {
    const char *model;
    double least_gib, most_gib; /* of the whole card */
    unsigned units, slice_gb[3];
} mig_cards[] = {
    {"A30", 22, 25, 4, {6, 12}},          {"A100", 38, 41, 7, {5, 10, 20}},
    {"A100", 78, 81, 7, {10, 20, 40}},    {"H100", 78, 81, 7, {10, 20, 40}},
    {"H100", 91, 94, 7, {12, 24, 47}},    {"H100", 94, 97, 7, {12, 24, 48}},
    {"H200", 138, 142, 7, {18, 35, 71}},  {"GH200", 94, 97, 7, {12, 24, 48}},
    {"GH200", 142, 145, 7, {18, 36, 72}}, {"B200", 176, 181, 7, {23, 45, 90}},
    {"GB200", 183, 187, 7, {23, 47, 93}},
};

/* The smallest slice that will do. It holds up to 13% less than its name, within HEADROOM. */
static bool find_slice(const struct gpu_evidence *gpu, double load, char name[24])
{
    double total_gib = gpu->mem_total_bytes / GIB_BYTES;
    for (const struct mig_card *card = mig_cards; card < mig_cards + ARRAY_LENGTH(mig_cards);
         card++) {
        if (!strstr(gpu->model, card->model) || total_gib < card->least_gib ||
            total_gib > card->most_gib)
            continue;
        for (unsigned units = 1; units <= 4; units++) {
            unsigned gb = card->slice_gb[units < 3 ? units - 1 : 2];
            if (HEADROOM * gpu->mem_peak_bytes > gb * GIB_BYTES || load * card->units > units)
                continue;
            snprintf(name, 24, "%ug.%ugb", units, gb);
            return true;
        }
    }
    return false;
}

static bool is_oversized(const struct review *review, const struct gpu_evidence *gpu, double load)
{
    return !gpu->divided && !gpu->shared && 100 * load < review->limits->busy_gpu_pct &&
           gpu->mem_peak_bytes > 0 &&
           100 * gpu->mem_peak_bytes / gpu->mem_total_bytes < review->limits->gpu_memory_pct;
}

bool rule_oversized_gpu(struct review *review, struct advice *advice)
{
    struct culprits large = {0};
    const struct gpu_evidence *fullest = NULL;
    size_t most_held = 0;
    /* A job gets GPUs of one type, so all that work must be too large. */
    EACH_HOST (host, review) {
        size_t before = large.count;
        EACH_GPU (gpu, host) {
            double load = review_gpu_load(review, host, gpu);
            if (review_gpu_is_idle(review, host, gpu))
                continue;
            if (!is_oversized(review, gpu, load))
                return false;
            add_culprit(review, &large, host, gpu, load);
            fullest = !fullest || gpu->mem_peak_bytes > fullest->mem_peak_bytes ? gpu : fullest;
        }
        most_held = large.count - before > most_held ? large.count - before : most_held;
    }
    if (!fullest || !review_saw_peaks(review))
        return false;
    EACH_HOST (host, review) {
        EACH_GPU (gpu, host) {
            if (!review_gpu_is_idle(review, host, gpu))
                stake_claim_rest(advice, &gpu->energy, review_gpu_load(review, host, gpu),
                                 GPU_IDLE_FRACTION);
        }
    }
    name_culprits(review, &large, advice);
    SAY(advice->finding, " held at most %s of %s, and worked for %s%s of the time.",
        SHOWN(units_bytes, fullest->mem_peak_bytes), SHOWN(units_bytes, fullest->mem_total_bytes),
        large.count > 1 ? "at most " : "", SHOWN(units_percent, 100 * large.highest));
    char slice[24] = "TYPE";
    SAY(advice->remedy, "A GPU with %.0f GiB",
        whole_above(HEADROOM * fullest->mem_peak_bytes / GIB_BYTES));
    /* Slices cannot work together as whole GPUs do. */
    if (large.count == 1 && find_slice(fullest, large.highest, slice))
        SAY(advice->remedy, ", or a MIG slice of %s,", slice);
    SAY(advice->remedy, " would have held that. Raise the batch size, or take a smaller GPU");
    SAY(advice->option, "--gres=gpu:%s:%zu", slice, most_held);
    advice_end_remedy(review, advice, "; \"sinfo -o %G\" lists the site's types");
    return true;
}

/* A card at its power limit is healthy, and is not counted as slowed. */
bool rule_throttling(struct review *review, struct advice *advice)
{
    struct culprits slow = {0};
    const struct host_evidence *slowest = NULL;
    double hottest_c = NAN;
    EACH_HOST (host, review) {
        EACH_GPU (gpu, host) {
            if (!(gpu->slowed_pct > review->limits->throttling_pct) ||
                review_gpu_is_idle(review, host, gpu))
                continue;
            slowest = gpu->slowed_pct > slow.highest ? host : slowest;
            add_culprit(review, &slow, host, gpu, gpu->slowed_pct);
            figure_raise(&hottest_c, gpu->temp_max_c);
            stake_claim(advice, &gpu->energy,
                        GPU_IDLE_FRACTION * gpu->energy.joules * gpu->slowed_pct / 100);
        }
    }
    if (!slowest)
        return false;
    name_culprits(review, &slow, advice);
    SAY(advice->finding, " had %s clocks held down by heat or a fault for %s%s of the time",
        slow.count > 1 ? "their" : "its", slow.count > 1 ? "up to " : "",
        SHOWN(units_percent, slow.highest));
    if (!isnan(hottest_c))
        SAY(advice->finding, ", and reached %.0f C", hottest_c);
    SAY(advice->finding, ".");
    SAY(advice->remedy,
        "Have the cooling and power supply of %.60s checked, and avoid it until then",
        slowest->name);
    SAY(advice->option, "--exclude=%s", slowest->name);
    advice_end_remedy(review, advice, "");
    return true;
}
