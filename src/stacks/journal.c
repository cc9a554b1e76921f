#include "stacks/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/attribution/divide.h"
#include "base/array.h"
#include "base/clock.h"
#include "format/stacks_file.h"

#define FIRST_SLICE_NS (100 * NS_PER_MS)
#define WRITING_NS NS_PER_S
/* Slices double in length with each so many bytes, so the file grows with the logarithm of time. */
#define WIDENING_BYTES (2U << 20)
/* In one writing. If that is very late, the last of them takes the rest of the time. */
#define MOST_SLICES 64

struct tallied {
    uint32_t slice, frame;
    uint64_t samples;
};

int journal_open(struct journal *journal, FILE *out, uint64_t period_us)
{
    *journal = (struct journal){out, stack_tree_create(), period_us, .slice_ns = FIRST_SLICE_NS,
                                .frames_written = 1};
    /* A slice with room for only a sample or two could not tell work from rest. */
    while (journal->slice_ns < (int64_t)period_us * 4000)
        journal->slice_ns *= 2;
    fputs(STACKS_HEADER "\n", out);
    return journal->tree && fflush(out) == 0 ? 0 : -ENOMEM;
}

void journal_begin(struct journal *journal, int64_t time_ns, bool sees_kernel)
{
    journal->from_ns = time_ns;
    fprintf(journal->out, "begin %" PRId64 " %" PRIu64 " %d\n", time_ns, journal->period_us,
            sees_kernel);
    fflush(journal->out);
}

void journal_problem(struct journal *journal, int rc, const struct error *err)
{
    if (!journal->has_problem)
        fprintf(journal->out, "problem %s %s\n", rc == -EACCES ? "denied" : "failed", err->text);
    journal->has_problem = true;
    fflush(journal->out);
}

void journal_count(struct journal *journal, int64_t time_ns, uint32_t frame)
{
    int64_t slice =
        time_ns > journal->from_ns ? (time_ns - journal->from_ns - 1) / journal->slice_ns : 0;
    slice = slice < MOST_SLICES ? slice : MOST_SLICES - 1;
    uint64_t key = (uint64_t)slice << 32 | frame;
    size_t place = lookup_find(&journal->places, key);
    if (place == LOOKUP_NONE) {
        if (!ARRAY_ADD(journal->tallies, journal->tally_count))
            return; /* its time will be among the unsampled */
        place = journal->tally_count - 1;
        journal->tallies[place] = (struct tallied){(uint32_t)slice, frame};
        lookup_add(&journal->places, key, place);
    }
    journal->tallies[place].samples++;
}

int64_t journal_due_ns(const struct journal *journal)
{
    int64_t slices = (WRITING_NS + journal->slice_ns - 1) / journal->slice_ns;
    return journal->from_ns + slices * journal->slice_ns;
}

static void write_frames(struct journal *journal)
{
    const struct stack_tree *tree = journal->tree;
    while (journal->names_written < tree->names.list.count)
        fprintf(journal->out, "name %s\n", tree->names.list.items[journal->names_written++]);
    while (journal->frames_written < tree->count) {
        const struct stack_frame *frame = &tree->frames[journal->frames_written++];
        fprintf(journal->out, "frame %" PRIu32 " %" PRIu32 "\n", frame->parent, frame->name);
    }
}

static int64_t edge_ns(const struct journal *journal, size_t slice, size_t count, int64_t until_ns)
{
    return slice < count ? journal->from_ns + (int64_t)slice * journal->slice_ns : until_ns;
}

/*
 * The clocks count what no sample shows: the kernel where it is closed to us, threads that ended
 * before their first, and samples that were lost. It goes first where the samples leave room.
 */
static void place_unsampled(struct journal *journal, int64_t until_ns, uint64_t cpu_us,
                            size_t count, uint64_t unsampled_us[MOST_SLICES])
{
    uint64_t sampled_us[MOST_SLICES] = {0}, room_us[MOST_SLICES];
    for (size_t i = 0; i < journal->tally_count; i++) {
        sampled_us[journal->tallies[i].slice] += journal->tallies[i].samples * journal->period_us;
        journal->told_us += journal->tallies[i].samples * journal->period_us;
    }
    /* Until the end, less than a period is only a sample that is yet to come. */
    if (cpu_us < journal->told_us + (journal->is_ending ? 1 : journal->period_us))
        return;
    for (size_t i = 0; i < count; i++) {
        uint64_t span_us = (uint64_t)(edge_ns(journal, i + 1, count, until_ns) -
                                      edge_ns(journal, i, count, until_ns)) /
                           1000;
        room_us[i] = (span_us > sampled_us[i] ? span_us - sampled_us[i] : 0) + span_us / 100 + 1;
    }
    uint64_t missing_us = cpu_us - journal->told_us;
    journal->told_us += missing_us - divide_by_weight(missing_us, room_us, count, 0, unsampled_us);
}

bool journal_write(struct journal *journal, int64_t until_ns, uint64_t cpu_us)
{
    if (until_ns <= journal->from_ns)
        return true;
    /* A sliver at the end joins the slice before it. */
    size_t count =
        (size_t)((until_ns - journal->from_ns + journal->slice_ns / 2) / journal->slice_ns);
    count = count < 1 ? 1 : count < MOST_SLICES ? count : MOST_SLICES;
    for (size_t i = 0; i < journal->tally_count; i++)
        journal->tallies[i].slice -= journal->tallies[i].slice == count;
    uint64_t unsampled_us[MOST_SLICES] = {0};
    place_unsampled(journal, until_ns, cpu_us, count, unsampled_us);
    write_frames(journal);
    for (size_t slice = 0; slice < count; slice++) {
        int bytes = fprintf(journal->out, "slice %" PRId64 " %" PRId64 " %" PRIu64,
                            edge_ns(journal, slice, count, until_ns),
                            edge_ns(journal, slice + 1, count, until_ns), unsampled_us[slice]);
        for (size_t i = 0; i < journal->tally_count; i++) {
            const struct tallied *tally = &journal->tallies[i];
            if (tally->slice == slice)
                bytes +=
                    fprintf(journal->out, " %" PRIu32 ":%" PRIu64, tally->frame, tally->samples);
        }
        fputc('\n', journal->out);
        journal->slice_bytes += bytes > 0 ? (uint64_t)bytes : 0;
    }
    if (journal->lost)
        fprintf(journal->out, "lost %" PRIu64 "\n", journal->lost);
    if (journal->slice_bytes >= WIDENING_BYTES) {
        journal->slice_bytes = 0;
        journal->slice_ns *= 2;
    }
    free(journal->tallies);
    lookup_clear(&journal->places);
    journal->tallies = NULL;
    journal->tally_count = journal->lost = 0;
    journal->from_ns = until_ns;
    return fflush(journal->out) == 0 && !ferror(journal->out);
}

void journal_end(struct journal *journal)
{
    fputs("end\n", journal->out);
    fflush(journal->out);
}
