/* A GPU goes to the job that holds it, busy or not. Slices divide it by size, and shards by number.
 */
#include <string.h>

#include "agent/books/interval.h"

static struct holding *holding_of(const struct job *job, size_t gpu)
{
    for (size_t i = 0; i < job->holding_count; i++) {
        if (job->holdings[i].gpu == gpu)
            return &job->holdings[i];
    }
    return NULL;
}

static uint64_t part_ns(double part, uint64_t span_ns)
{
    return isnan(part) ? LEDGER_UNKNOWN : (uint64_t)(figure_clamp(part, 0, 1) * (double)span_ns);
}

static void watch_activity(struct ledger_gpu *now, const struct gpu *gpu)
{
    now->busy_ns = part_ns(tap_mean(gpu->util) / 100, now->held_ns);
    now->mem_busy_ns = part_ns(tap_mean(gpu->mem_util) / 100, now->held_ns);
    now->throttled_ns = part_ns(tap_mean(gpu->throttled), now->held_ns);
    now->slowed_ns = part_ns(tap_mean(gpu->slowed), now->held_ns);
    if (now->busy_ns != LEDGER_UNKNOWN)
        now->watched_ns = now->held_ns;
}

/*
 * On a shared device, the job's memory is that of its own processes. On one that has changed hands
 * in this interval, the peak may be either job's, and what is in use now is the newcomer's.
 */
static void watch(struct job *job, struct holding *holding, const struct gpu *gpu, bool is_alone)
{
    struct ledger_gpu *now = &holding->now;
    holding->mem_bytes = now->shared                       ? holding->process_mem_bytes
                         : is_alone || job_is_running(job) ? tap_value(gpu->mem_used)
                                                           : LEDGER_UNKNOWN;
    now->mem_peak_bytes = holding->mem_bytes;
    if (!now->shared && is_alone)
        ledger_raise(&now->mem_peak_bytes, tap_value(gpu->mem_peak));
    if (holding->mem_bytes != LEDGER_UNKNOWN)
        now->mem_kib_s = usage_kib_s(holding->mem_bytes, now->held_ns);
    if (tap_value(gpu->temperature) != LEDGER_UNKNOWN)
        now->temp_max_c = (tap_value(gpu->temperature) + 500) / 1000;
}

/* Returns what no job held. */
static uint64_t share_gpu(const struct books *books, const struct interval *interval, size_t index,
                          uint64_t energy_uj, const struct draw *draw)
{
    uint64_t held_ns = 0, span_ns = (uint64_t)interval->span_ns;
    unsigned holders = 0, running = 0;
    for (size_t i = 0; i < interval->count; i++) {
        const struct job *job = interval->present[i];
        bool holds = holding_of(job, index);
        uint64_t portion = job->gpu_portion ? job->gpu_portion : 1;
        interval->held[i] = holds ? portion * interval->presence[i] : 0;
        interval->shares[i] = 0;
        held_ns += holds ? (uint64_t)job->presence_ns : 0;
        holders += holds;
        running += holds && job_is_running(job);
    }
    uint64_t held_uj = divide_portion(energy_uj, 0, held_ns, span_ns);
    divide_by_weight(held_uj, interval->held, interval->count, 0, interval->shares);
    for (size_t i = 0; held_ns && i < interval->count; i++) {
        struct job *job = interval->present[i];
        struct holding *holding = holding_of(job, index);
        if (!holding)
            continue;
        struct ledger_gpu *now = &holding->now;
        now->shared = job->gpu_portion || running > 1 || holding->total.shared;
        now->held_ns = (uint64_t)job->presence_ns;
        now->energy = (struct energy){interval->shares[i], draw->energy.basis};
        now->gap_ns = divide_portion((uint64_t)draw->gap_ns, 0, now->held_ns, span_ns);
        /* Nothing tells how the power went in an absence, so dividing it by time is a guess. */
        bool missed_end = interval->is_absence && !job_is_running(job);
        if (missed_end || (interval->is_absence && now->held_ns < span_ns) || job->doubts_gpus)
            now->gap_ns = now->held_ns;
        if (!interval->is_absence)
            watch_activity(now, &books->hardware.gpus[index]);
        if (!missed_end)
            watch(job, holding, &books->hardware.gpus[index], holders == 1);
    }
    return energy_uj - held_uj;
}

/* Without a driver, a blade's accelerator meters cannot be matched to the GPUs that jobs hold. */
static uint64_t share_unmatched(const struct books *books, const struct interval *interval,
                                struct energy energy)
{
    if (!books->settings->exclusive)
        return energy.uj;
    memset(interval->shares, 0, interval->count * sizeof *interval->shares);
    uint64_t rest_uj = divide_by_weight(energy.uj, interval->presence, interval->count,
                                        WHOLE_PRESENCE, interval->shares);
    for (size_t i = 0; i < interval->count; i++)
        energy_add(&interval->present[i]->now.energy[COMPONENT_GPU],
                   (struct energy){interval->shares[i], energy.basis});
    return rest_uj;
}

static void share_card(struct books *books, const struct interval *interval,
                       const struct instrument *card)
{
    const struct hardware *hardware = &books->hardware;
    struct ledger_books *node = &books->now;
    uint64_t rest_uj = card->draw.energy.uj, place = 0;
    if (card->device.rank != RANK_BEST) {
        rest_uj = share_unmatched(books, interval, card->draw.energy);
        (books->settings->exclusive ? node->idle_uj : node->system_uj)[COMPONENT_GPU] += rest_uj;
        return;
    }
    for (size_t i = 0; i < hardware->gpu_count; i++) {
        const struct gpu *gpu = &hardware->gpus[i];
        if (hardware->instruments + gpu->instrument != card)
            continue;
        uint64_t part_uj = divide_portion(card->draw.energy.uj, place,
                                          place + gpu->device.share_num, gpu->device.share_den);
        place += gpu->device.share_num;
        rest_uj -= part_uj - share_gpu(books, interval, i, part_uj, &card->draw);
    }
    node->idle_uj[COMPONENT_GPU] += rest_uj;
}

static void sum_up(struct job *job)
{
    uint64_t gap_ns = 0, count = 0;
    for (size_t i = 0; i < job->holding_count; i++) {
        const struct ledger_gpu *now = &job->holdings[i].now;
        energy_add(&job->now.energy[COMPONENT_GPU], now->energy);
        ledger_raise(&job->now.gpu_mem_peak_bytes, now->mem_peak_bytes);
        gap_ns += now->gap_ns;
        count += now->held_ns > 0;
        job->holdings[i].process_mem_bytes = LEDGER_UNKNOWN;
    }
    /* The GPUs of a driver that has failed are missing, which is not the same as having none. */
    job->now.gap_ns[COMPONENT_GPU] = count ? gap_ns / count : job->lacks_gpus ? job->now.run_ns : 0;
}

ON_TICK void share_gpus(struct books *books, const struct interval *interval)
{
    for (size_t i = 0; i < interval->count; i++) {
        for (size_t k = 0; k < interval->present[i]->holding_count; k++)
            interval->present[i]->holdings[k].now = ledger_no_gpu;
    }
    uint64_t gap_ns = 0, count = 0;
    EACH_INSTRUMENT (card, &books->hardware) {
        if (!card->counted || card->device.kind != DEVICE_GPU)
            continue;
        energy_add(&books->now.meter[COMPONENT_GPU], card->draw.energy);
        gap_ns += (uint64_t)card->draw.gap_ns;
        count++;
        share_card(books, interval, card);
    }
    books->now.gap_ns[COMPONENT_GPU] = count ? gap_ns / count : 0;
    for (size_t i = 0; i < interval->count; i++)
        sum_up(interval->present[i]);
}
