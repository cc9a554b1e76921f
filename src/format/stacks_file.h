/* Starting jobwatt-stacks, and reading what it writes, which docs/formats.md describes. */
#pragma once

#include <sys/types.h>

#include "analysis/stacks/weigh.h"

#define STACKS_PROGRAM "jobwatt-stacks"
#define STACKS_HEADER "jobwatt-stacks 1"
#define STACKS_USUAL_RATE_HZ "49"
#define STACKS_MOST_RATE_HZ 1000
#define STACKS_MOST_LINE_BYTES (8U << 20)
#define STACKS_ORDER_BYTES 16384
#define STACKS_RATE_HELP "samples of stacks in each second of a thread's CPU time"

struct stacks_group {
    const char *folder;
    uid_t owner;
    const char *cpus; /* as the kernel lists them */
};

/*
 * Returns a socket, whose closing ends the sampling. Without a group, send it the ids of processes
 * to follow; it answers each packet with a byte. The caller waits for the process.
 */
int stacks_program_start(unsigned rate_hz, const struct stacks_group *group, int output, pid_t *pid,
                         struct error *err);

/* Set the weigher, and leave the rest zero. */
struct stacks_reader {
    struct weigher weigher;
    bool has_header, has_ended;
    uint64_t period_us; /* 0 until the sampling has begun */
    int64_t last_ns;    /* up to which it has told */
    int failure;        /* why there are no samples, or fewer: a negated errno, or 0 */
    struct error problem;
    uint32_t *names, *frames; /* from the file's numbers to the tree's */
    size_t name_count, frame_count;
    struct stack_count *counts;
};

/*
 * Takes one line, without its end. -EAGAIN if it is about a time after the horizon: give it again
 * later. -EBADMSG if it is not as it should be.
 */
int stacks_reader_take(struct stacks_reader *reader, const char *line, int64_t horizon_ns);

/* What the energy after the last line is to be called. */
static inline const char *stacks_reader_rest(const struct stacks_reader *reader)
{
    return reader->has_ended ? STACK_OFF_CPU : STACK_UNSAMPLED;
}

/* Notes a problem if the clocks counted much less CPU time than the job is known to have used. */
void stacks_reader_compare(struct stacks_reader *reader, uint64_t counted_us, double used_s);

/* Records whether stacks were sampled, and if not or not all, why. */
void stacks_reader_tell(const struct stacks_reader *reader, bool has_sampled,
                        struct profiling *profiling);

void stacks_reader_clear(struct stacks_reader *reader);
