/* CPU, DRAM and the rest of the node, by the shared-node rule. */
#include <stdlib.h>
#include <string.h>

#include "agent/books/interval.h"
#include "agent/log.h"
#include "analysis/model.h"
#include "base/array.h"
#include "source/cpu_list.h"

/* CPUs are held in thousandths, and memory in units of 64 KiB, so that weights fit in 64 bits. */
#define MILLI 1000U
#define MEMORY_SHIFT 16
/* The node's CPU time comes in hundredths of a second; a job's is exact. */
#define MAX_DEBT_NS (100 * NS_PER_MS)

static unsigned node_cpus(const struct books *books)
{
    unsigned count = 0;
    for (unsigned i = 0; i < books->hardware.socket_count; i++)
        count += books->hardware.socket_cores[i];
    return count ? count : books->settings->host.cpu_count ? books->settings->host.cpu_count : 1;
}

static uint64_t uj_at(double watts, const struct interval *interval)
{
    return (uint64_t)figure_clamp(watts * (double)interval->span_ns * 1e-3 + 0.5, 0, 1e18);
}

/* Where nothing says what a job holds, it holds the whole CPUs that it used. */
ON_TICK static uint64_t held_millicpus(const struct books *books, const struct job *job,
                                       unsigned cpus)
{
    uint64_t count = job->record.cpus;
    if (count == LEDGER_UNKNOWN && job->now.cpu_ns != LEDGER_UNKNOWN)
        count = (uint64_t)figure_clamp(job->cpu_rate + 0.95, 1, cpus);
    return MILLI * (count < cpus && !books->settings->exclusive ? count : cpus);
}

/*
 * The jobs' weights, and the node's CPU time. Jobs that cannot be measured share what is left, as
 * far as their CPUs could have used it.
 */
ON_TICK static uint64_t weigh_jobs(struct books *books, const struct interval *interval,
                                   unsigned cpus)
{
    uint64_t seen_ns = 0, free_weight = (uint64_t)cpus * MILLI * WHOLE_PRESENCE;
    for (size_t i = 0; i < interval->count; i++) {
        struct job *job = interval->present[i];
        bool seen = job->now.cpu_ns != LEDGER_UNKNOWN;
        job->held_weight = held_millicpus(books, job, cpus) * interval->presence[i];
        seen_ns += interval->shares[i] = known_or_zero(job->now.cpu_ns);
        interval->held[i] = seen ? 0 : job->held_weight;
        free_weight -= !seen ? 0 : job->held_weight < free_weight ? job->held_weight : free_weight;
    }
    int64_t rest_ns =
        (int64_t)known_or_zero(books->now.cpu_ns) - (int64_t)seen_ns - books->lore.system_debt_ns;
    books->lore.system_debt_ns = rest_ns >= 0 ? 0 : -rest_ns < MAX_DEBT_NS ? -rest_ns : MAX_DEBT_NS;
    rest_ns = rest_ns > 0 ? rest_ns : 0;
    uint64_t busy_weight =
        (uint64_t)figure_clamp((double)rest_ns / (double)interval->span_ns * MILLI * WHOLE_PRESENCE,
                               0, (double)free_weight);
    divide_by_weight((uint64_t)rest_ns, interval->held, interval->count, busy_weight,
                     interval->shares);
    for (size_t i = 0; i < interval->count; i++)
        interval->present[i]->used_ns = interval->shares[i];
    return seen_ns + (uint64_t)rest_ns;
}

/* How CPU time on these cores is spread over the sockets: as they were busy, or else evenly. */
ON_TICK static void spread(const struct hardware *hardware, const char *cpu_list,
                           const unsigned *cores, uint64_t time_ns, uint64_t *times_ns)
{
    uint64_t weights[MAX_SOCKETS] = {0}, sum = 0;
    unsigned spanned = 0;
    for (unsigned i = 0; i < hardware->socket_count; i++)
        spanned += cores[i] > 0;
    for (unsigned cpu, last; spanned > 1 && cpu_list_next(&cpu_list, &cpu, &last);) {
        for (; cpu <= last && cpu < hardware->core_count; cpu++) {
            uint64_t busy_ns = known_or_zero(tap_value(hardware->cores[cpu].busy));
            weights[hardware->cores[cpu].socket] += busy_ns;
            sum += busy_ns;
        }
    }
    for (unsigned i = 0; i < hardware->socket_count; i++) {
        weights[i] = sum ? weights[i] : spanned ? cores[i] : 1;
        times_ns[i] = 0;
    }
    divide_by_weight(time_ns, weights, hardware->socket_count, 0, times_ns);
}

ON_TICK static void book(struct books *books, const struct interval *interval,
                         enum component component, const struct pool *pool, enum basis basis)
{
    struct ledger_books *node = &books->now;
    memset(interval->shares, 0, interval->count * sizeof *interval->shares);
    struct leftover left =
        divide_pool(pool, interval->held, interval->used, interval->count, interval->shares);
    energy_add(&node->meter[component], (struct energy){pool->energy_uj, basis});
    node->idle_uj[component] += left.idle_uj;
    node->system_uj[component] += left.system_uj;
    for (size_t i = 0; i < interval->count; i++) {
        struct ledger_usage *now = &interval->present[i]->now;
        energy_add(&now->energy[component], (struct energy){interval->shares[i], basis});
        now->gap_ns[component] =
            divide_portion(node->gap_ns[component], 0, now->run_ns, (uint64_t)interval->span_ns);
    }
}

/* Each core is taken for a job that holds it. */
ON_TICK static void share_among_cores(struct books *books, const struct interval *interval,
                                      unsigned socket, struct pool pool)
{
    const struct hardware *hardware = &books->hardware;
    while (books->core_uj_count < hardware->core_count) {
        if (!ARRAY_ADD(books->core_uj, books->core_uj_count))
            return;
    }
    uint64_t busy_ns = 0;
    for (size_t i = 0; i < hardware->core_count; i++) {
        const struct core *core = &hardware->cores[i];
        interval->held[i] = core->busy && core->socket == socket;
        busy_ns += interval->used[i] = interval->held[i] ? known_or_zero(tap_value(core->busy)) : 0;
    }
    pool.capacity = 0;
    pool.used = busy_ns;
    divide_pool(&pool, interval->held, interval->used, hardware->core_count, books->core_uj);
}

static double at_rest_w(struct books *books, const struct interval *interval, unsigned socket,
                        const struct kind_draw *draw, struct rest_sample sample)
{
    const struct hardware *hardware = &books->hardware;
    const struct books_settings *settings = books->settings;
    if (!isnan(settings->socket_idle_w)) {
        unsigned known =
            hardware->metered_sockets ? hardware->metered_sockets : settings->host.socket_count;
        return settings->socket_idle_w * (hardware->socket_count > 1 || !known ? 1 : known);
    }
    if (draw->energy.basis == BASIS_MODELLED)
        return model_cpu_w(settings->host.cpu_rated_w, 0);
    if (books->lore.socket_count != hardware->socket_count)
        memset(books->lore.sockets, 0, sizeof books->lore.sockets);
    books->lore.socket_count = hardware->socket_count;
    sample.span_ns = interval->span_ns;
    if (draw->timely)
        rest_learn(&books->lore.sockets[socket], &sample);
    return books->lore.sockets[socket].watts;
}

static bool needs_model(const struct books *books, const struct kind_draw *draw)
{
    return books->settings->use_model && !draw->working && !draw->energy.uj &&
           !books->hardware.gpu_covers_cpu && books->now.cpu_ns != LEDGER_UNKNOWN;
}

ON_TICK static void share_cpus(struct books *books, const struct interval *interval, unsigned cpus,
                               uint64_t busy_ns)
{
    const struct hardware *hardware = &books->hardware;
    struct kind_draw all = hardware_draw_of(hardware, DEVICE_CPU, -1);
    bool modelled = needs_model(books, &all);
    if (modelled) {
        double util = figure_clamp((double)busy_ns / (double)interval->span_ns / cpus, 0, 1);
        all.energy = (struct energy){
            uj_at(model_cpu_w(books->settings->host.cpu_rated_w, util), interval), BASIS_MODELLED};
    }
    books->now.gap_ns[COMPONENT_CPU] = modelled ? 0 : all.gap_ns;
    if (!all.energy.basis)
        return;
    uint64_t socket_ns[MAX_SOCKETS], place = 0;
    spread(hardware, "0-65535", hardware->socket_cores, busy_ns, socket_ns);
    for (size_t i = 0; i < interval->count; i++) {
        struct job *job = interval->present[i];
        spread(hardware, job->cpu_list ? job->cpu_list : "0-65535",
               job->cpu_list ? job->socket_cores : hardware->socket_cores, job->used_ns,
               job->socket_ns);
    }
    for (unsigned socket = 0; socket < hardware->socket_count; socket++) {
        unsigned cores = hardware->socket_count > 1 ? hardware->socket_cores[socket] : cpus;
        struct kind_draw draw = modelled ? all : hardware_draw_of(hardware, DEVICE_CPU, socket);
        struct rest_sample sample = {0, draw.energy.uj, socket_ns[socket], cores,
                                     CPU_IDLE_FRACTION};
        struct pool pool = {draw.energy.uj,
                            uj_at(at_rest_w(books, interval, socket, &draw, sample), interval),
                            (uint64_t)cores * MILLI * WHOLE_PRESENCE, socket_ns[socket]};
        if (modelled) {
            pool.energy_uj = divide_portion(pool.energy_uj, place, place + cores, cpus);
            if (isnan(books->settings->socket_idle_w))
                pool.at_rest_uj = divide_portion(pool.at_rest_uj, 0, cores, cpus);
        }
        place += cores;
        for (size_t i = 0; i < interval->count; i++) {
            const struct job *job = interval->present[i];
            bool placed =
                job->cpu_list && hardware->socket_count > 1 && !books->settings->exclusive;
            interval->held[i] =
                placed ? (uint64_t)job->socket_cores[socket] * MILLI * interval->presence[i]
                       : divide_portion(job->held_weight, 0, cores, cpus);
            interval->used[i] = job->socket_ns[socket];
        }
        book(books, interval, COMPONENT_CPU, &pool, all.energy.basis);
        share_among_cores(books, interval, socket, pool);
    }
}

static bool may_have_processes(const struct job *job)
{
    return job_is_running(job) &&
           (job_has_group(job) || job->is_guessed || job->now.cpu_ns == LEDGER_UNKNOWN);
}

/*
 * Jobs whose memory is not seen share what the others do not explain, up to their limits. One whose
 * processes have gone is not in the node's figure, and gets half its limit for the time it worked.
 */
static void guess_memory(const struct interval *interval, uint64_t rest)
{
    uint64_t *limits = interval->shares;
    for (size_t i = 0; i < interval->count; i++) {
        const struct job *job = interval->present[i];
        bool unseen = job->working_set_bytes == LEDGER_UNKNOWN;
        rest -= interval->used[i] < rest ? interval->used[i] : rest;
        limits[i] = unseen && may_have_processes(job) ? interval->held[i] : 0;
        if (unseen && !may_have_processes(job))
            interval->used[i] =
                divide_portion(interval->held[i] / 2, 0, job->used_ns, job->now.run_ns);
    }
    divide_by_weight(rest, limits, interval->count, rest, interval->used);
}

ON_TICK static void share_dram(struct books *books, const struct interval *interval, unsigned cpus,
                               uint64_t busy_ns)
{
    const struct hardware *hardware = &books->hardware;
    struct kind_draw draw = hardware_draw_of(hardware, DEVICE_DRAM, -1);
    uint64_t used_bytes = tap_value(hardware->memory), at_rest_uj = 0;
    if (books->now.meter[COMPONENT_CPU].basis == BASIS_MODELLED && needs_model(books, &draw) &&
        used_bytes != LEDGER_UNKNOWN) {
        draw = (struct kind_draw){
            {uj_at(DRAM_W_PER_BYTE * (double)used_bytes, interval), BASIS_MODELLED}};
    } else {
        if (draw.timely && draw.count)
            rest_learn(&books->lore.dram, &(struct rest_sample){interval->span_ns, draw.energy.uj,
                                                                busy_ns, cpus, DRAM_IDLE_FRACTION});
        at_rest_uj = uj_at(books->lore.dram.watts, interval);
    }
    books->now.gap_ns[COMPONENT_DRAM] = draw.gap_ns;
    if (!draw.energy.basis)
        return;
    uint64_t total = hardware->mem_total_bytes >> MEMORY_SHIFT,
             all_cpus = (uint64_t)cpus * MILLI * WHOLE_PRESENCE;
    struct pool pool = {draw.energy.uj, at_rest_uj, (total ? total : 1 << 20) * WHOLE_PRESENCE,
                        (known_or_zero(used_bytes) >> MEMORY_SHIFT) * WHOLE_PRESENCE};
    bool any_unseen = false;
    for (size_t i = 0; i < interval->count; i++) {
        const struct job *job = interval->present[i];
        uint64_t limit = job->record.mem_bytes >> MEMORY_SHIFT,
                 used = job->working_set_bytes >> MEMORY_SHIFT;
        interval->held[i] =
            job->record.mem_bytes != LEDGER_UNKNOWN && total && !books->settings->exclusive
                ? (limit < total ? limit : total) * interval->presence[i]
                : divide_portion(pool.capacity, 0, job->held_weight, all_cpus);
        any_unseen |= job->working_set_bytes == LEDGER_UNKNOWN;
        interval->used[i] = job->working_set_bytes == LEDGER_UNKNOWN
                                ? 0
                                : (used < UINT32_MAX ? used : UINT32_MAX) * interval->presence[i];
    }
    if (any_unseen)
        guess_memory(interval, pool.used);
    book(books, interval, COMPONENT_DRAM, &pool, draw.energy.basis);
}

ON_TICK static void share_other(struct books *books, const struct interval *interval, unsigned cpus)
{
    struct energy other = whole_node_other(books, interval);
    for (size_t i = 0; i < interval->count; i++) {
        struct job *job = interval->present[i];
        interval->held[i] = job->held_weight;
        interval->used[i] = 0;
        job->now.gap_ns[COMPONENT_OTHER] = books->now.gap_ns[COMPONENT_OTHER] ? job->now.run_ns : 0;
    }
    struct pool pool = {other.uj, other.uj, (uint64_t)cpus * MILLI * WHOLE_PRESENCE};
    if (other.basis)
        book(books, interval, COMPONENT_OTHER, &pool, other.basis);
}

ON_TICK void share_host(struct books *books, const struct interval *interval)
{
    unsigned cpus = node_cpus(books);
    uint64_t busy_ns = weigh_jobs(books, interval, cpus);
    share_cpus(books, interval, cpus, busy_ns);
    for (size_t i = 0; i < interval->count; i++) {
        struct job *job = interval->present[i];
        if (job->is_guessed && job->now.energy[COMPONENT_CPU].basis)
            job->now.gap_ns[COMPONENT_CPU] = job->now.run_ns;
    }
    share_dram(books, interval, cpus, busy_ns);
    share_other(books, interval, cpus);
}
