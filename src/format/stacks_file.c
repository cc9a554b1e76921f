#include "format/stacks_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"

/* With these limits no sum of a slice's overflows. */
#define LAST_NS (UINT64_C(1) << 61)
#define MOST_CPU_US (UINT64_C(1) << 50)
#define LONGEST_PERIOD_US 1000000

static bool scan(const char **at, uint64_t most, uint64_t *value)
{
    return text_scan_u64(at, value) && *value <= most;
}

/* Time goes forward only. */
static bool scan_time(const char **at, int64_t earliest_ns, int64_t *time_ns)
{
    uint64_t value;
    if (!scan(at, LAST_NS, &value))
        return false;
    *time_ns = (int64_t)value;
    return *time_ns >= earliest_ns;
}

static int take_begin(struct stacks_reader *reader, const char *at, int64_t horizon_ns)
{
    int64_t time_ns;
    uint64_t period_us, sees_kernel;
    if (reader->period_us || !scan_time(&at, 0, &time_ns) ||
        !scan(&at, LONGEST_PERIOD_US, &period_us) || !period_us || !scan(&at, 1, &sees_kernel) ||
        *at)
        return -EBADMSG;
    if (time_ns > horizon_ns)
        return -EAGAIN;
    reader->period_us = period_us;
    reader->last_ns = time_ns;
    stack_facts_add(
        &reader->weigher.tree->facts,
        &(struct stack_facts){1, .period_us = period_us, .misses_kernel = !sees_kernel});
    weigher_skip(&reader->weigher, time_ns, STACK_UNSAMPLED);
    return 0;
}

static int take_name(struct stacks_reader *reader, const char *text)
{
    if (reader->name_count == MOST_NAMES)
        return -EBADMSG;
    uint32_t *name = ARRAY_ADD(reader->names, reader->name_count);
    if (name)
        *name = stack_tree_name(reader->weigher.tree, text);
    return name ? 0 : -ENOMEM;
}

static int take_frame(struct stacks_reader *reader, const char *at)
{
    uint64_t parent, name;
    if (reader->frame_count == (size_t)2 * STACK_MOST_FRAMES ||
        !scan(&at, reader->frame_count, &parent) || !text_scan_u64(&at, &name) ||
        name >= reader->name_count || *at)
        return -EBADMSG;
    uint32_t *frame = ARRAY_ADD(reader->frames, reader->frame_count);
    if (frame)
        *frame =
            stack_tree_child(reader->weigher.tree, parent ? reader->frames[parent - 1] : STACK_ROOT,
                             reader->names[name]);
    return frame ? 0 : -ENOMEM;
}

static int take_slice(struct stacks_reader *reader, const char *at, int64_t horizon_ns)
{
    struct stack_slice slice = {.period_us = reader->period_us};
    if (!reader->period_us || !scan_time(&at, reader->last_ns, &slice.from_ns) ||
        !scan_time(&at, slice.from_ns + 1, &slice.to_ns) ||
        !scan(&at, MOST_CPU_US, &slice.unsampled_us))
        return -EBADMSG;
    if (slice.to_ns > horizon_ns)
        return -EAGAIN;
    free(reader->counts);
    reader->counts = NULL;
    for (uint64_t frame, samples, room = MOST_CPU_US / slice.period_us; *at; room -= samples) {
        if (slice.count == reader->frame_count || !scan(&at, reader->frame_count, &frame) ||
            !frame || *at++ != ':' || !scan(&at, room, &samples))
            return -EBADMSG;
        struct stack_count *count = ARRAY_ADD(reader->counts, slice.count);
        if (!count)
            return -ENOMEM;
        *count = (struct stack_count){reader->frames[frame - 1], samples};
    }
    slice.counts = reader->counts;
    weigher_add(&reader->weigher, &slice);
    reader->last_ns = slice.to_ns;
    return 0;
}

static int take_lost(struct stacks_reader *reader, const char *at)
{
    uint64_t count;
    if (!scan(&at, UINT32_MAX, &count) || *at)
        return -EBADMSG;
    if (reader->last_ns > reader->weigher.from_ns && reader->last_ns <= reader->weigher.to_ns)
        reader->weigher.tree->facts.lost += count;
    return 0;
}

static int take_problem(struct stacks_reader *reader, const char *at)
{
    bool is_denied = text_after(at, "denied ") != NULL;
    if (!is_denied && !text_after(at, "failed "))
        return -EBADMSG;
    reader->failure =
        error_set(&reader->problem, is_denied ? -EACCES : -ENOTSUP, "%s", strchr(at, ' ') + 1);
    return 0;
}

int stacks_reader_take(struct stacks_reader *reader, const char *line, int64_t horizon_ns)
{
    const char *rest;
    if (!reader->has_header)
        return (reader->has_header = strcmp(line, STACKS_HEADER) == 0) ? 0 : -EBADMSG;
    if (reader->has_ended)
        return -EBADMSG;
    if ((rest = text_after(line, "slice ")))
        return take_slice(reader, rest, horizon_ns);
    if ((rest = text_after(line, "frame ")))
        return take_frame(reader, rest);
    if ((rest = text_after(line, "name ")))
        return take_name(reader, rest);
    if ((rest = text_after(line, "lost ")))
        return take_lost(reader, rest);
    if ((rest = text_after(line, "begin ")))
        return take_begin(reader, rest, horizon_ns);
    if ((rest = text_after(line, "problem ")))
        return take_problem(reader, rest);
    return (reader->has_ended = strcmp(line, "end") == 0) ? 0 : -EBADMSG;
}

void stacks_reader_compare(struct stacks_reader *reader, uint64_t counted_us, double used_s)
{
    char counted[UNITS_TEXT], used[UNITS_TEXT];
    double counted_s = (double)counted_us / 1e6;
    if (!reader->failure && counted_s < 0.9 * used_s - 0.25)
        reader->failure =
            error_set(&reader->problem, -ENODATA,
                      "the stacks have %s of its %s of CPU time; the rest came before the sampling "
                      "began, or in or below a setuid program",
                      units_duration(counted, counted_s), units_duration(used, used_s));
}

void stacks_reader_tell(const struct stacks_reader *reader, bool has_sampled,
                        struct profiling *profiling)
{
    struct error reason = {"no process of the job was found to sample"};
    if (reader->failure)
        error_format(&reason, "%s%s", has_sampled ? "not all of the job was sampled: " : "",
                     reader->problem.text);
    profiling_set_state(profiling, PROFILER_STACKS,
                        has_sampled ? PROFILER_ON : profiler_state_of(reader->failure),
                        has_sampled && !reader->failure ? NULL : reason.text);
}

void stacks_reader_clear(struct stacks_reader *reader)
{
    free(reader->names);
    free(reader->frames);
    free(reader->counts);
    *reader = (struct stacks_reader){0};
}
