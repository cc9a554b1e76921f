#include "agent/profile/profile.h"

#include <stdlib.h>
#include <string.h>

#include "agent/profile/watch.h"
#include "base/array.h"

/* A reading that takes longer counts at the next tick. */
#define PATIENCE_NS (200 * NS_PER_MS)
#define WATCHED (1U << PROFILER_CPU | 1U << PROFILER_IO)

struct job_profile {
    struct job_watch *watch; /* NULL if it needs none, or has ended */
    bool is_reading, was_started_now;
    bool has_read_end;
    int64_t unread_ns;   /* of the job's presence, since the last reading began */
    int64_t span_ns;     /* that the reading in progress is of */
    int64_t end_unix_ns; /* of that span */
    double mounts_s;
    struct trail *trails;
    size_t trail_count;
};

static unsigned chosen_for(const struct books *books, const struct job *job)
{
    return profiler_choose(&books->settings->profiling, job->profilers_asked);
}

static struct trail *find_trail(const struct books *books, struct job_profile *profile,
                                enum ledger_quantity quantity, const char *device)
{
    for (size_t i = 0; i < profile->trail_count; i++) {
        const struct ledger_series *series = &profile->trails[i].series;
        if (series->quantity == quantity && strcmp(series->device, device) == 0)
            return &profile->trails[i];
    }
    struct trail *trail = ARRAY_ADD(profile->trails, profile->trail_count);
    if (trail)
        trail_init(trail, quantity, device, books->hardware.curve_step_s);
    return trail;
}

/* The value is in the quantity's unit. An unknown one begins no curve. */
static void draw_value(const struct books *books, struct job_profile *profile,
                       enum ledger_quantity quantity, const char *device, double value,
                       int64_t span_ns, int64_t end_unix_ns)
{
    struct trail *trail = isnan(value) ? NULL : find_trail(books, profile, quantity, device);
    if (trail)
        trail_add(trail, end_unix_ns - span_ns, end_unix_ns, value);
}

static void draw(const struct books *books, struct job_profile *profile,
                 const struct prof_row *gain, int64_t end_unix_ns)
{
    int64_t span_ns = (int64_t)(gain->seconds * 1e9);
    for (int rate = 0; rate < PROF_RATES; rate++)
        draw_value(books, profile, QUANTITY_RATES + rate, gain->name,
                   prof_row_value(gain, rate) / prof_units[prof_figures[rate].unit].curve_step,
                   span_ns, end_unix_ns);
    if (span_ns > 0)
        draw_value(books, profile, QUANTITY_ERRORS, gain->name,
                   100 * 60 * gain->counts[PROF_ERRORS] / gain->seconds, span_ns, end_unix_ns);
}

/* The agent reads these anyway, but their curves would cost every site storage. */
static void draw_cache_and_packets(const struct books *books, const struct interval *interval,
                                   struct job *job)
{
    int64_t end_ns = interval_clamp(interval, job->until_ns) + interval->offset_ns;
    const struct cgroup *group = job->cgroup ? &job->cgroup->group : NULL;
    bool is_split = group && group->mem_bytes.valid && group->cache_bytes.valid;
    const uint64_t parts[] = {job->working_set_bytes, job->mem_bytes - job->working_set_bytes};
    for (unsigned i = 0; is_split && i < 2; i++)
        draw_value(books, job->profile, QUANTITY_RESIDENT + i, "", (double)parts[i] / (1 << 20),
                   job->presence_ns, end_ns);
    for (size_t i = 0; i < 2 * books->hardware.nic_count; i++) {
        const struct nic *nic = &books->hardware.nics[i / 2];
        draw_value(books, job->profile, QUANTITY_TX_PACKETS + i % 2, nic->name,
                   trail_scaled(tap_value(nic->packets[i % 2]), 1e10 / (double)interval->span_ns),
                   job->presence_ns, end_ns);
    }
}

/* What has been counted stays on show, so a later failure is only a caveat. */
static void note_state(struct job *job, enum profiler profiler, enum profiler_state state,
                       const char *reason)
{
    struct profiling *totals = &job->record.profiling;
    bool was_on = profiling_status(totals, profiler)->state == PROFILER_ON;
    profiling_set_state(totals, profiler, was_on ? PROFILER_ON : state, reason);
}

static bool has_row(const struct profiling *totals, enum prof_subject subject, const char *name)
{
    for (size_t i = 0; i < totals->row_count; i++) {
        if (totals->rows[i].subject == subject && strcmp(totals->rows[i].name, name) == 0)
            return true;
    }
    return false;
}

/* A node may have dozens of mounts, so one gets its row with its first traffic. */
static void take_mount(const struct books *books, struct job *job, struct prof_row *gain)
{
    struct prof_line line;
    prof_line_of_row(&line, gain);
    bool is_new = !has_row(&job->record.profiling, PROF_OF_MOUNT, gain->name);
    if (is_new && !prof_line_has_traffic(&line))
        return;
    draw(books, job->profile, gain, job->profile->end_unix_ns);
    gain->seconds += is_new ? job->profile->mounts_s : 0;
    profiling_add(&job->record.profiling, gain);
}

static void take_reading(const struct books *books, struct job *job)
{
    struct job_profile *profile = job->profile;
    struct profiling *gain = &profile->watch->gain;
    bool has_mounts = false;
    for (size_t i = 0; i < gain->row_count; i++) {
        struct prof_row *row = &gain->rows[i];
        row->seconds = clock_seconds(profile->span_ns);
        if (row->subject == PROF_OF_MOUNT) {
            take_mount(books, job, row);
            has_mounts = true;
            continue;
        }
        if (row->subject == PROF_OF_IO && profile->watch->has_past)
            row->seconds = clock_seconds((int64_t)job->total.run_ns - profile->unread_ns);
        draw(books, profile, row, profile->end_unix_ns);
        profiling_add(&job->record.profiling, row);
    }
    profile->mounts_s += has_mounts ? clock_seconds(profile->span_ns) : 0;
    for (size_t i = 0; i < gain->status_count; i++)
        note_state(job, gain->statuses[i].profiler, gain->statuses[i].state,
                   gain->statuses[i].reason);
    profiling_clear(gain);
    profile->is_reading = false;
}

static void start_reading(const struct books *books, const struct interval *interval,
                          struct job *job)
{
    struct job_profile *profile = job->profile;
    struct job_watch *watch = profile->watch;
    const struct cgroup *group = job->cgroup ? &job->cgroup->group : NULL;
    watch->profilers = chosen_for(books, job);
    watch->cgroups = books->tree.mounts;
    watch->skips_past = job->record.partial || has_row(&job->record.profiling, PROF_OF_IO, "");
    watch->place = (struct watch_place){0};
    if (group && !group->gone && job_is_running(job)) {
        watch->place = (struct watch_place){.hierarchy = group->home, .inode = group->inode};
        snprintf(watch->place.path, sizeof watch->place.path, "%s", group->path);
        TEXT_COPY(watch->place.cpus, job->cpu_list ? job->cpu_list : "");
    }
    if (!(profile->is_reading = profile->was_started_now = errand_start(&watch->errand)))
        return;
    profile->span_ns = profile->unread_ns;
    profile->unread_ns = 0;
    profile->end_unix_ns = interval_clamp(interval, job->until_ns) + interval->offset_ns;
    profile->has_read_end = !job_is_running(job);
}

static void watch_job(const struct books *books, const struct interval *interval, struct job *job)
{
    struct job_profile *profile = job->profile;
    unsigned watched = chosen_for(books, job) & WATCHED;
    for (enum profiler i = 0; i < PROFILER_COUNT; i++) {
        if (watched >> i & 1 && !profiling_status(&job->record.profiling, i)->state)
            note_state(job, i, PROFILER_NOT_SUPPORTED,
                       "the agent has seen no process of the job; a job of a few seconds can end "
                       "unseen");
    }
    if (!watched || profile->has_read_end ||
        (!profile->watch && !(profile->watch = job_watch_create())))
        return;
    profile->unread_ns += job->presence_ns;
    if (profile->is_reading && errand_wait(&profile->watch->errand, 0))
        take_reading(books, job);
    if (!profile->is_reading)
        start_reading(books, interval, job);
}

/* Returns whether it had any figure. */
static bool take_gpu(const struct books *books, const struct interval *interval, struct job *job,
                     const struct holding *holding, const struct tap *taps)
{
    struct prof_row gain;
    double part = (double)job->presence_ns / (double)interval->span_ns;
    prof_row_init(&gain, PROF_OF_GPU, holding->total.name, holding->total.uuid);
    gain.seconds = clock_seconds(job->presence_ns);
    for (int i = 0; i < PROF_GPU_COUNTS; i++)
        gain.counts[PROF_ENGINE + i] = trail_scaled(tap_value(&taps[1 + i]), part);
    prof_row_drop_unwatched(&gain);
    if (prof_row_is_empty(&gain))
        return false;
    draw(books, job->profile, &gain, interval_clamp(interval, job->until_ns) + interval->offset_ns);
    return profiling_add(&job->record.profiling, &gain);
}

static void take_gpus(const struct books *books, const struct interval *interval, struct job *job)
{
    enum profiler_state state = PROFILER_NOT_SUPPORTED;
    const char *lack = job->holding_count ? NULL : "the job holds no GPU", *caveat = NULL;
    bool any = false;
    for (size_t i = 0; i < job->holding_count; i++) {
        const struct holding *holding = &job->holdings[i];
        const struct tap *taps =
            holding->gpu == NO_GPU ? NULL : books->hardware.gpus[holding->gpu].profiling;
        bool has_figures = (taps && take_gpu(books, interval, job, holding, taps)) ||
                           has_row(&job->record.profiling, PROF_OF_GPU, holding->total.name);
        if (!has_figures)
            state = profiling_explain_gpu(taps ? (enum gpu_profiling)known_or_zero(tap_value(taps))
                                               : GPU_PROFILING_UNKNOWN,
                                          &lack);
        if (holding->total.shared)
            caveat = "other jobs share the GPU, and their work is in its figures";
        any |= has_figures;
    }
    note_state(job, PROFILER_GPU, any ? PROFILER_ON : state, lack ? lack : caveat);
}

static void finish_reading(const struct books *books, struct job *job, int64_t deadline_ns)
{
    struct job_profile *profile = job->profile;
    int64_t patience_ns = profile->was_started_now ? deadline_ns - clock_monotonic_ns() : 0;
    profile->was_started_now = false;
    if (profile->is_reading && errand_wait(&profile->watch->errand, patience_ns)) {
        take_reading(books, job);
        job->is_profile_late = job->sent;
    }
    if (profile->has_read_end && !profile->is_reading) {
        errand_abandon(&profile->watch->errand);
        profile->watch = NULL;
    }
}

ON_TICK void profile_interval(struct books *books, const struct interval *interval)
{
    bool any_watch = false;
    for (struct job *job = books->jobs; job; job = job->next) {
        unsigned chosen = chosen_for(books, job);
        if (!chosen || !job->record.id[0] || (!job->profile && !job->presence_ns) ||
            (!job->profile && !(job->profile = calloc(1, sizeof *job->profile))))
            continue;
        if (chosen >> PROFILER_GPU & 1 && job->presence_ns)
            take_gpus(books, interval, job);
        if (chosen >> PROFILER_IO & 1 && job->presence_ns)
            draw_cache_and_packets(books, interval, job);
        watch_job(books, interval, job);
        any_watch |= job->profile->watch != NULL;
    }
    int64_t deadline_ns = any_watch ? clock_monotonic_ns() + PATIENCE_NS : 0;
    for (struct job *job = books->jobs; any_watch && job; job = job->next) {
        if (job->profile && job->profile->watch)
            finish_reading(books, job, deadline_ns);
    }
}

bool profile_wants_gpu(const struct books *books, const char *name)
{
    for (const struct job *job = books->jobs; job; job = job->next) {
        bool wants = job_is_running(job) && chosen_for(books, job) >> PROFILER_GPU & 1;
        for (size_t i = 0; wants && i < job->holding_count; i++) {
            if (strcmp(job->holdings[i].total.name, name) == 0)
                return true;
        }
    }
    return false;
}

/* A job that has no profiler hears of the site's bans only at its start and its end. */
static void tell_of_bans(const struct books *books, struct job *job, struct ledger_job *record)
{
    unsigned forbidden = books->settings->profiling.forbidden;
    for (enum profiler i = 0; forbidden >> i; i++) {
        if (forbidden >> i & 1 && profiling_status(&job->record.profiling, i)->state != PROFILER_ON)
            profiling_set_state(
                &job->record.profiling, i, PROFILER_FORBIDDEN,
                job->profilers_asked >> i & 1 ? "the job asked for it, and ran without" : NULL);
    }
    bool is_news = job->profile || !job_is_running(job) ||
                   job->total.run_ns <= 2 * (uint64_t)books->settings->push_period_ns;
    record->profiling = is_news ? job->record.profiling : (struct profiling){0};
}

bool profile_lend(const struct books *books, struct job *job, struct ledger_job *record)
{
    bool fits = true;
    tell_of_bans(books, job, record);
    for (size_t i = 0; fits && job->profile && i < job->profile->trail_count; i++) {
        struct trail *trail = &job->profile->trails[i];
        if (!job_is_running(job))
            trail_finish(trail);
        fits = trail_lend(trail, &record->profile_curves, &record->profile_curve_count);
    }
    return fits;
}

static void clear_trails(struct job_profile *profile)
{
    for (size_t i = 0; profile && i < profile->trail_count; i++)
        trail_clear(&profile->trails[i]);
}

void profile_forget_curves(struct job *job)
{
    clear_trails(job->profile);
    job->is_profile_late = false;
}

void job_profile_destroy(struct job_profile *profile)
{
    if (!profile)
        return;
    if (profile->watch)
        errand_abandon(&profile->watch->errand);
    clear_trails(profile);
    free(profile->trails);
    free(profile);
}
