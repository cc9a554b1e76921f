/* Enters an interval's figures in the quarter hours and the curves that it spans. */
#include <string.h>

#include "agent/books/interval.h"
#include "agent/log.h"
#include "base/array.h"

#define QUARTER_NS (LEDGER_QUARTER_S * NS_PER_S)
/* After days of absence, several quarters are booked as one, to keep the message small. */
#define MAX_PIECES 96
#define PER_MIB (1.0 / (1 << 20))

struct piece {
    int64_t from_ns, to_ns;
    struct ledger_books *quarter;
};

/* Where a piece lies within a stretch of time. */
struct cut {
    uint64_t from, to, span;
};

ON_TICK static uint64_t part(uint64_t amount, struct cut cut)
{
    return amount == LEDGER_UNKNOWN ? amount : divide_portion(amount, cut.from, cut.to, cut.span);
}

ON_TICK static bool cut_of(const struct piece *piece, int64_t until_ns, uint64_t span_ns,
                           struct cut *cut)
{
    int64_t from_ns = until_ns - (int64_t)span_ns;
    int64_t first_ns = piece->from_ns > from_ns ? piece->from_ns : from_ns;
    int64_t last_ns = piece->to_ns < until_ns ? piece->to_ns : until_ns;
    *cut = (struct cut){(uint64_t)(first_ns - from_ns), (uint64_t)(last_ns - from_ns), span_ns};
    return first_ns < last_ns;
}

ON_TICK static void add_usage(struct ledger_usage *sum, const struct ledger_usage *whole,
                              struct cut cut)
{
    if (cut.to - cut.from == cut.span) {
        ledger_usage_add(sum, whole);
        return;
    }
    struct ledger_usage term = *whole;
    uint64_t *amounts[] = {&term.run_ns,      &term.cpu_ns,     &term.mem_kib_s,  &term.read_bytes,
                           &term.write_bytes, &term.wait_ns[0], &term.wait_ns[1], &term.wait_ns[2]};
    for (size_t i = 0; i < ARRAY_LENGTH(amounts); i++)
        *amounts[i] = part(*amounts[i], cut);
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        term.energy[i].uj = part(term.energy[i].uj, cut);
        term.gap_ns[i] = part(term.gap_ns[i], cut);
    }
    ledger_usage_add(sum, &term);
}

static void post_gpu(struct ledger_job_quarter *quarter, const struct holding *holding,
                     struct cut cut)
{
    size_t index = 0;
    while (index < quarter->gpu_count &&
           strcmp(quarter->gpus[index].name, holding->total.name) != 0)
        index++;
    if (index == quarter->gpu_count) {
        struct ledger_gpu *row = ARRAY_ADD(quarter->gpus, quarter->gpu_count);
        if (!row)
            return;
        *row = ledger_no_gpu;
        memcpy(row, &holding->total, offsetof(struct ledger_gpu, shared));
    }
    struct ledger_gpu term = holding->now;
    uint64_t *amounts[] = {&term.held_ns,    &term.energy.uj,    &term.gap_ns,
                           &term.watched_ns, &term.busy_ns,      &term.mem_busy_ns,
                           &term.mem_kib_s,  &term.throttled_ns, &term.slowed_ns};
    for (size_t i = 0; i < ARRAY_LENGTH(amounts); i++)
        *amounts[i] = part(*amounts[i], cut);
    ledger_gpu_add(&quarter->gpus[index], &term);
}

ON_TICK static void post_step(struct ledger_job_quarter *quarter, struct job_step *step,
                              struct cut cut)
{
    size_t count = quarter->step_count;
    if (step->row >= count || strcmp(quarter->steps[step->row].id, step->total.id) != 0) {
        step->row = 0;
        while (step->row < count && strcmp(quarter->steps[step->row].id, step->total.id) != 0)
            step->row++;
    }
    if (step->row == count) {
        if (!ARRAY_ADD(quarter->steps, quarter->step_count))
            return;
        quarter->steps[count] = step->total;
        quarter->steps[count].usage = ledger_no_usage;
    }
    quarter->steps[step->row].end_ms = step->total.end_ms;
    add_usage(&quarter->steps[step->row].usage, &step->now, cut);
}

ON_TICK static void post_job(const struct interval *interval, const struct piece *piece,
                             struct job *job)
{
    struct ledger_job *record = &job->record;
    struct cut cut, step_cut;
    if (!cut_of(piece, interval_clamp(interval, job->until_ns), job->now.run_ns, &cut))
        return;
    struct ledger_job_quarter *quarter =
        record->quarter_count ? &record->quarters[record->quarter_count - 1] : NULL;
    if (!quarter || quarter->start_s != piece->quarter->start_s) {
        if (!(quarter = ARRAY_ADD(record->quarters, record->quarter_count))) {
            for (int i = 0; i < COMPONENT_COUNT; i++)
                piece->quarter->system_uj[i] += part(job->now.energy[i].uj, cut);
            return;
        }
        *quarter = (struct ledger_job_quarter){piece->quarter->start_s, ledger_no_usage};
    }
    add_usage(&quarter->usage, &job->now, cut);
    for (int i = 0; i < COMPONENT_COUNT; i++)
        piece->quarter->jobs_uj[i] += part(job->now.energy[i].uj, cut);
    for (size_t i = 0; i < job->holding_count; i++) {
        if (job->holdings[i].now.held_ns)
            post_gpu(quarter, &job->holdings[i], cut);
    }
    for (struct job_step *step = job->steps; step; step = step->next) {
        if (cut_of(piece, interval_clamp(interval, step->until_ns), step->now.run_ns, &step_cut))
            post_step(quarter, step, step_cut);
    }
}

static void post_nics(struct ledger_books *quarter, const struct hardware *hardware, struct cut cut)
{
    for (const struct nic *nic = hardware->nics; nic && nic < hardware->nics + hardware->nic_count;
         nic++) {
        size_t index = 0;
        while (index < quarter->nic_count && strcmp(quarter->nics[index].name, nic->name) != 0)
            index++;
        if (index == quarter->nic_count) {
            if (!ARRAY_ADD(quarter->nics, quarter->nic_count))
                return;
            quarter->nics[index] = (struct ledger_nic){"", LEDGER_UNKNOWN, LEDGER_UNKNOWN};
            TEXT_COPY(quarter->nics[index].name, nic->name);
        }
        ledger_add(&quarter->nics[index].tx_bytes, part(tap_value(nic->taps[0]), cut));
        ledger_add(&quarter->nics[index].rx_bytes, part(tap_value(nic->taps[1]), cut));
    }
}

/* The jobs' part is in the sum already, so the meter's is what the three come to. */
ON_TICK static void add_books(struct ledger_books *sum, const struct ledger_books *now,
                              struct cut cut)
{
    sum->run_ns += part(now->run_ns, cut);
    ledger_add(&sum->cpu_ns, part(now->cpu_ns, cut));
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        sum->gap_ns[i] += part(now->gap_ns[i], cut);
        sum->idle_uj[i] += part(now->idle_uj[i], cut);
        sum->system_uj[i] += part(now->system_uj[i], cut);
        energy_add(&sum->meter[i], (struct energy){0, now->meter[i].basis});
        sum->meter[i].uj = sum->jobs_uj[i] + sum->idle_uj[i] + sum->system_uj[i];
    }
}

/* A quarter that has been sent as finished must not be opened again in the same epoch. */
ON_TICK static struct ledger_books *quarter_at(struct books *books, int64_t unix_ns)
{
    uint64_t start_s = unix_ns > 0 ? (uint64_t)(unix_ns / QUARTER_NS) * LEDGER_QUARTER_S : 0;
    books->floor_s = start_s > books->floor_s ? start_s : books->floor_s;
    struct ledger_books *quarter =
        books->quarter_count ? &books->quarters[books->quarter_count - 1] : NULL;
    if (quarter && quarter->start_s == books->floor_s)
        return quarter;
    struct ledger_books *fresh = ARRAY_ADD(books->quarters, books->quarter_count);
    if (fresh)
        *fresh = (struct ledger_books){.start_s = books->floor_s, .cpu_ns = LEDGER_UNKNOWN};
    return fresh ? fresh : quarter;
}

ON_TICK static void post_quarters(struct books *books, const struct interval *interval)
{
    int64_t stride_ns = (interval->span_ns / QUARTER_NS / MAX_PIECES + 1) * QUARTER_NS;
    for (struct piece piece = {.to_ns = interval->begin_ns}; piece.to_ns < interval->end_ns;) {
        piece.from_ns = piece.to_ns;
        int64_t unix_ns = piece.from_ns + interval->offset_ns;
        piece.to_ns = interval_clamp(interval, piece.from_ns - unix_ns % QUARTER_NS + stride_ns);
        if (!(piece.quarter = quarter_at(books, unix_ns)))
            continue;
        struct cut cut;
        cut_of(&piece, interval->end_ns, (uint64_t)interval->span_ns, &cut);
        for (size_t i = 0; i < interval->count; i++)
            post_job(interval, &piece, interval->present[i]);
        add_books(piece.quarter, &books->now, cut);
        post_nics(piece.quarter, &books->hardware, cut);
    }
    if (interval->end_ns + interval->offset_ns < ((int64_t)books->floor_s - 1) * NS_PER_S) {
        log_once("the clock was set back; the books go on in a new epoch");
        books->epoch_is_over = books->has_news = true;
    }
}

ON_TICK static double power_of(const struct energy *energies, unsigned components, uint64_t span_ns)
{
    struct energy sum = {0};
    for (unsigned i = 0; i < COMPONENT_COUNT; i++)
        energy_add(&sum, components >> i & 1 ? energies[i] : (struct energy){0});
    return sum.basis ? trail_power(sum.uj, (int64_t)span_ns) : NAN;
}

ON_TICK static void total_job(const struct interval *interval, struct job *job)
{
    const struct ledger_usage *now = &job->now;
    int64_t to_ns = interval_clamp(interval, job->until_ns) + interval->offset_ns;
    int64_t from_ns = to_ns - job->presence_ns;
    double percent = 100 / (double)now->run_ns;
    ledger_usage_add(&job->total, now);
    trail_add(&job->trails[TRAIL_POWER], from_ns, to_ns,
              power_of(now->energy, ~(1U << COMPONENT_GPU), now->run_ns));
    trail_add(&job->trails[TRAIL_UTIL], from_ns, to_ns, trail_scaled(now->cpu_ns, percent));
    trail_add(&job->trails[TRAIL_MEMORY], from_ns, to_ns, trail_scaled(job->mem_bytes, PER_MIB));
    for (size_t i = 0; i < job->holding_count; i++) {
        struct holding *holding = &job->holdings[i];
        const struct ledger_gpu *gpu = &holding->now;
        const double values[TRAIL_COUNT] = {
            [TRAIL_POWER] = gpu->energy.basis ? trail_power(gpu->energy.uj, job->presence_ns) : NAN,
            [TRAIL_UTIL] = trail_scaled(gpu->busy_ns, percent),
            [TRAIL_MEMORY] = trail_scaled(gpu->mem_peak_bytes, PER_MIB),
            [TRAIL_TEMPERATURE] = trail_scaled(gpu->temp_max_c, 1),
        };
        ledger_gpu_add(&holding->total, gpu);
        for (int k = 0; k < TRAIL_COUNT; k++)
            trail_add(&holding->trails[k], from_ns, to_ns, values[k]);
    }
    for (struct job_step *step = job->steps; step; step = step->next)
        ledger_usage_add(&step->total.usage, &step->now);
}

static double sum_power(const uint64_t *uj, int64_t span_ns)
{
    return trail_power(uj[0] + uj[1] + uj[2] + uj[3], span_ns);
}

ON_TICK static void total_node(struct books *books, const struct interval *interval)
{
    const struct ledger_books *now = &books->now;
    int64_t span_ns = interval->span_ns, to_ns = interval->end_ns + interval->offset_ns;
    for (int i = 0; i < COMPONENT_COUNT; i++)
        books->total.jobs_uj[i] += now->jobs_uj[i];
    add_books(&books->total, now, (struct cut){0, 1, 1});
    double total = power_of(now->meter, ~0U, now->run_ns), known = isnan(total) ? NAN : 1;
    const double values[NODE_TRAILS] = {
        [NODE_POWER] = total,
        [NODE_GPU_POWER] = power_of(now->meter, 1U << COMPONENT_GPU, now->run_ns),
        [NODE_JOBS_POWER] = known * sum_power(now->jobs_uj, span_ns),
        [NODE_IDLE_POWER] = known * sum_power(now->idle_uj, span_ns),
        [NODE_SYSTEM_POWER] = known * sum_power(now->system_uj, span_ns),
        [NODE_UTIL] = trail_scaled(now->cpu_ns, 100 / (double)span_ns),
        [NODE_MEMORY] = trail_scaled(tap_value(books->hardware.memory), PER_MIB),
    };
    for (int i = 0; i < NODE_TRAILS; i++)
        trail_add(&books->trails[i], to_ns - span_ns, to_ns, values[i]);
    for (size_t i = 0; i < 2 * books->hardware.nic_count; i++) {
        struct nic *nic = &books->hardware.nics[i / 2];
        uint64_t bytes = tap_value(nic->taps[i % 2]);
        ledger_add(&nic->totals[i % 2], bytes);
        trail_add(&nic->trails[i % 2], to_ns - span_ns, to_ns,
                  trail_scaled(bytes, 1e6 / (double)span_ns));
    }
}

ON_TICK void post_interval(struct books *books, const struct interval *interval)
{
    post_quarters(books, interval);
    for (size_t i = 0; i < interval->count; i++) {
        total_job(interval, interval->present[i]);
        for (int k = 0; k < COMPONENT_COUNT; k++)
            books->now.jobs_uj[k] += interval->present[i]->now.energy[k].uj;
    }
    total_node(books, interval);
}
