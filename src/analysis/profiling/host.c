/* A host's profile, from the channels that the profilers recorded. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/inventory.h"
#include "base/clock.h"

struct counted {
    const struct tally *tallies[PROF_COUNTS];
};

static void gather(struct counted *counted, const struct unit *unit, int first, int end)
{
    for (int i = first; i < end; i++) {
        if (unit->tallies[METRIC_PROFILED + i])
            counted->tallies[i] = unit->tallies[METRIC_PROFILED + i];
    }
}

/* A reading that fails loses nothing if a later one succeeds. */
static double amount_of(const struct inventory *inventory, const struct tally *tally)
{
    bool is_cut_short = tally && tally->missed && !inventory->unfinished &&
                        tally->counter.read_ns < inventory->from_ns + inventory->runtime_ns;
    return is_cut_short ? NAN : tally_amount(tally);
}

static void draw_steps(struct prof_row *row, const double *bins, size_t bin_count, size_t per_step)
{
    struct prof_row step = *row;
    for (size_t at = 0; at < row->step_count; at++) {
        step.seconds = figure_clamp(row->seconds - (double)at * row->step_s, 0, row->step_s);
        for (size_t i = 0; i < PROF_COUNTS; i++) {
            step.counts[i] = isnan(row->counts[i]) ? NAN : 0;
            for (size_t bin = at * per_step; bin < (at + 1) * per_step && bin < bin_count; bin++)
                step.counts[i] += bins[i * bin_count + bin];
        }
        for (size_t rate = 0; rate < PROF_RATES; rate++)
            row->course[rate * row->step_count + at] = (float)prof_row_value(&step, rate);
    }
}

static int draw(const struct inventory *inventory, const struct counted *counted,
                struct prof_row *row)
{
    int64_t width_ns;
    size_t bin_count = timeline_bins_for(inventory->runtime_ns, &width_ns);
    size_t per_step = (bin_count + PROFILING_MOST_STEPS - 1) / PROFILING_MOST_STEPS;
    double *bins = calloc(bin_count * PROF_COUNTS, sizeof *bins);
    row->step_count = (bin_count + per_step - 1) / per_step;
    row->step_s = clock_seconds(width_ns) * (double)per_step;
    row->course = bins ? calloc(row->step_count * PROF_RATES, sizeof *row->course) : NULL;
    for (size_t i = 0; row->course && i < PROF_COUNTS; i++) {
        if (counted->tallies[i])
            timeline_sum_into(&counted->tallies[i]->timeline, inventory->runtime_ns,
                              bins + i * bin_count);
    }
    if (row->course)
        draw_steps(row, bins, bin_count, per_step);
    free(bins);
    return row->course ? 0 : -ENOMEM;
}

static bool is_whole_run(const struct inventory *inventory)
{
    return !inventory->unfinished && inventory->options->from_ns == INT64_MIN &&
           inventory->options->to_ns == INT64_MAX;
}

/* 1 if there is anything to tell of it, else 0 or a negated errno. */
static int add_row(const struct inventory *inventory, const struct counted *counted,
                   enum prof_subject subject, const struct device *device,
                   struct profiling *profiling)
{
    struct prof_row term;
    prof_row_init(&term, subject, device ? device->name : "",
                  !device                  ? ""
                  : subject == PROF_OF_GPU ? device->id
                                           : device->model);
    term.seconds = clock_seconds(inventory->runtime_ns);
    for (int i = 0; i < PROF_COUNTS; i++)
        term.counts[i] = amount_of(inventory, counted->tallies[i]);
    prof_row_drop_unwatched(&term);
    if (prof_row_is_empty(&term) || (subject == PROF_OF_CPU && isnan(term.counts[PROF_TASK_NS])))
        return 0;
    struct prof_row *row = profiling_add(profiling, &term);
    if (row && !row->course && profiling_is_charted(inventory->options) &&
        draw(inventory, counted, row) < 0)
        return -ENOMEM;
    /* The kernel tells these only when a process ends, so they belong to no part of the run. */
    if (row && isnan(row->counts[PROF_SWITCHES]) && is_whole_run(inventory))
        row->counts[PROF_SWITCHES] = row->counts[PROF_ENDED_SWITCHES];
    return 1;
}

static int describe_gpus(const struct inventory *inventory, struct host_result *result)
{
    const char *reason = "the job has no GPU, or its driver gives no profiling figures";
    enum profiler_state state = PROFILER_NOT_SUPPORTED;
    bool any_found = false, any_missed = false;
    EACH_UNIT (unit, inventory) {
        const struct tally *cause = unit->tallies[METRIC_GPU_PROFILING];
        struct counted counted = {0};
        gather(&counted, unit, PROF_ENGINE, PROF_COUNTS);
        int rc = cause
                     ? add_row(inventory, &counted, PROF_OF_GPU, &unit->device, &result->profiling)
                     : 0;
        if (rc < 0)
            return rc;
        any_found |= rc;
        any_missed |= cause && !rc;
        if (cause && !rc)
            state = profiling_explain_gpu(
                (enum gpu_profiling)figure_clamp(cause->last_value, 0, GPU_PROFILING_UNKNOWN),
                &reason);
    }
    if (any_found && any_missed)
        text_list_addf(&result->warnings, "Some GPUs have no profile: %s.", reason);
    profiling_set_state(&result->profiling, PROFILER_GPU, any_found ? PROFILER_ON : state,
                        any_found ? NULL : reason);
    return 0;
}

static int describe_command(const struct inventory *inventory, enum profiler profiler,
                            const struct catalog *catalog, struct profiling *profiling)
{
    bool of_cpu = profiler == PROFILER_CPU;
    struct counted counted = {0};
    EACH_UNIT (unit, inventory) {
        if (unit->device.kind == DEVICE_JOB)
            gather(&counted, unit, of_cpu ? 0 : PROF_READ_BYTES,
                   of_cpu ? PROF_READ_BYTES : PROF_ENGINE);
    }
    int rc = add_row(inventory, &counted, of_cpu ? PROF_OF_CPU : PROF_OF_IO, NULL, profiling);
    const char *lack = of_cpu ? "not all of the command's processes could be counted: they may be "
                                "another user's, or too many for the limit on open files"
                              : "the I/O accounting of the command's processes could not be read";
    profiling_set_state(profiling, profiler, rc > 0 ? PROFILER_ON : PROFILER_NOT_SUPPORTED,
                        rc > 0 ? catalog->reason : lack);
    EACH_UNIT (unit, inventory) {
        if (rc < 0 || unit->catalog != catalog || unit->device.kind != DEVICE_MOUNT)
            continue;
        counted = (struct counted){0};
        gather(&counted, unit, PROF_READ_BYTES, PROF_ENGINE);
        rc = add_row(inventory, &counted, PROF_OF_MOUNT, &unit->device, profiling);
    }
    return rc < 0 ? rc : 0;
}

static int describe(const struct inventory *inventory, enum profiler profiler,
                    const struct catalog *catalog, struct host_result *result)
{
    static const enum profiler_state states[] = {[SOURCE_ABSENT] = PROFILER_NOT_SUPPORTED,
                                                 [SOURCE_DENIED] = PROFILER_NOT_PERMITTED,
                                                 [SOURCE_FAILED] = PROFILER_NOT_SUPPORTED,
                                                 [SOURCE_EXCLUDED] = PROFILER_FORBIDDEN};
    int rc = 0;
    if (catalog->state != SOURCE_OK)
        profiling_set_state(&result->profiling, profiler, states[catalog->state],
                            catalog->state == SOURCE_EXCLUDED ? NULL : catalog->reason);
    else if (profiler == PROFILER_GPU)
        rc = describe_gpus(inventory, result);
    else if (profiler != PROFILER_STACKS)
        rc = describe_command(inventory, profiler, catalog, &result->profiling);
    char text[PROFILING_SENTENCE_BYTES];
    const struct profiler_status *status = profiling_status(&result->profiling, profiler);
    if (status->state != PROFILER_ON && profiling_sentence(text, profiler, status))
        text_list_addf(&result->warnings, "%s", text);
    return rc;
}

int profiling_describe(const struct inventory *inventory, struct host_result *result)
{
    int rc = 0;
    for (size_t i = 0; i < inventory->catalog_count; i++) {
        const char *name = text_after(inventory->catalogs[i]->source, PROFILER_SOURCE);
        for (enum profiler profiler = 0; name && rc == 0 && profiler < PROFILER_COUNT; profiler++) {
            if (strcmp(name, profiler_names[profiler]) == 0)
                rc = describe(inventory, profiler, inventory->catalogs[i], result);
        }
    }
    return rc;
}
