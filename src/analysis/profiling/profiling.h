/* What the profilers found of a job on one host, and its sums over hosts. */
#pragma once

#include "analysis/figure.h"
#include "analysis/profiling/figures.h"
#include "channel/profiler.h"

#define PROFILING_MAX_ROWS 512
#define PROFILING_REASON_BYTES 320
#define PROFILING_SENTENCE_BYTES (PROFILING_REASON_BYTES + 64)
#define PROFILING_MOST_STEPS 120
#define PROFILING_CHARTED_HOSTS 4

/* Each ends with NULL. */
extern const char *const prof_subject_names[PROF_SUBJECTS + 1];
extern const char *const prof_count_names[PROF_COUNTS + 1];

struct profiler_status {
    enum profiler profiler;
    enum profiler_state state;
    char reason[PROFILING_REASON_BYTES]; /* a clause: why it is not on, or else a caveat */
};

struct prof_row {
    enum prof_subject subject;
    char name[48];  /* a GPU's or a mount's */
    char label[96]; /* its UUID; its file system's type */
    double seconds;
    double counts[PROF_COUNTS]; /* NAN if unknown */

    /* For charts only: PROF_RATES runs of step_count values; NULL if there are none. */
    float *course;
    size_t step_count;
    double step_s;
};

/* All zero if nothing was asked for. */
struct profiling {
    struct profiler_status *statuses;
    size_t status_count;
    struct prof_row *rows;
    size_t row_count;
};

/* The reason may be NULL. */
void profiling_set_state(struct profiling *profiling, enum profiler profiler,
                         enum profiler_state state, const char *reason);
const struct profiler_status *profiling_status(const struct profiling *profiling,
                                               enum profiler profiler);

/* Why it is not on, or what its figures lack. False if there is nothing to say. */
bool profiling_sentence(char text[PROFILING_SENTENCE_BYTES], enum profiler profiler,
                        const struct profiler_status *status);

/* For a GPU that has given nothing: what that makes of the profiler, and why. */
enum profiler_state profiling_explain_gpu(enum gpu_profiling cause, const char **reason);

void prof_row_init(struct prof_row *row, enum prof_subject subject, const char *name,
                   const char *label);
/* A GPU's amounts that were watched for no time are unknown, not 0. */
void prof_row_drop_unwatched(struct prof_row *row);
bool prof_row_is_empty(const struct prof_row *row);
bool prof_figure_applies(enum prof_figure_id figure, enum prof_subject subject);
double prof_row_value(const struct prof_row *row, enum prof_figure_id id);

/* Adds to the row of that subject and name, or makes one. NULL if there is no room. */
struct prof_row *profiling_add(struct profiling *profiling, const struct prof_row *term);

void profiling_clear(struct profiling *profiling);

/* The figures of one row, or of the same subject on several hosts. */
struct prof_line {
    enum prof_subject subject;
    char name[48], label[96];
    double seconds;
    double values[PROF_FIGURES];

    double above[PROF_FIGURES], below[PROF_FIGURES], round_s; /* while it is being summed */
};

void prof_line_of_row(struct prof_line *line, const struct prof_row *row);
bool prof_line_has_traffic(const struct prof_line *mount);

/* Whether to write it as an integer, which cycles can outgrow. */
static inline bool prof_line_is_whole(const struct prof_line *line, enum prof_figure_id figure)
{
    enum prof_unit unit = prof_figures[figure].unit;
    return (unit == PROF_NUMBER || unit == PROF_BYTES) && line->values[figure] < 1e15;
}

/* Start it zeroed. It has a line for each mount, and one each for the CPUs, the I/O and all GPUs.
 */
struct prof_summary {
    struct profiler_status statuses[PROFILER_COUNT];
    size_t hosts_on[PROFILER_COUNT], host_count;
    struct prof_line *lines;
    size_t line_count;
    bool out_of_memory; /* so a line, or a host's part of one, is missing */
};

/* Hosts that ran side by side are a round, whose end sets the values. */
void prof_summary_add(struct prof_summary *summary, const struct profiling *host);
void prof_summary_end_round(struct prof_summary *summary);

/* The first line of that subject, or NULL. */
const struct prof_line *prof_summary_find(const struct prof_summary *summary,
                                          enum prof_subject subject);
void prof_summary_clear(struct prof_summary *summary);
