#include "analysis/profiling/profiling.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define AS_NAME(id, name, unit) name,
#define AS_RATE(id, key, unit, above, below, chart, name) \
    {key, PROF_##unit, PROF_##above, PROF_##below, chart, name},
#define AS_TOTAL(id, key, unit) {key, PROF_##unit, PROF_##id, PROF_NOTHING},

const char *const prof_subject_names[] = {"cpu", "io", "mount", "gpu", NULL};
const char *const prof_count_names[] = {PROF_EACH_COUNT(AS_NAME) NULL};
const struct prof_figure prof_figures[] = {PROF_EACH_RATE(AS_RATE) PROF_EACH_TOTAL(AS_TOTAL)};

const struct prof_unit_info prof_units[] = {
    [PROF_RATIO] = {"1", 1, 0.001},    [PROF_GHZ] = {"GHz", 1, 0.001},
    [PROF_PERCENT] = {"%", 100, 0.01}, [PROF_BYTES_PER_S] = {"B/s", 1e9, 1000},
    [PROF_PER_S] = {"1/s", 1e9, 0.1},  [PROF_NUMBER] = {"1", 1},
    [PROF_BYTES] = {"B", 1},           [PROF_SECONDS] = {"s", 1e-9},
};

const struct profiler_status *profiling_status(const struct profiling *profiling,
                                               enum profiler profiler)
{
    static const struct profiler_status not_asked;
    for (size_t i = 0; i < profiling->status_count; i++) {
        if (profiling->statuses[i].profiler == profiler)
            return &profiling->statuses[i];
    }
    return &not_asked;
}

void profiling_set_state(struct profiling *profiling, enum profiler profiler,
                         enum profiler_state state, const char *reason)
{
    size_t index = 0;
    while (index < profiling->status_count && profiling->statuses[index].profiler != profiler)
        index++;
    if (index == profiling->status_count &&
        !ARRAY_ADD(profiling->statuses, profiling->status_count))
        return;
    profiling->statuses[index].profiler = profiler;
    profiling->statuses[index].state = state;
    TEXT_COPY(profiling->statuses[index].reason, reason ? reason : "");
}

bool profiling_sentence(char text[PROFILING_SENTENCE_BYTES], enum profiler profiler,
                        const struct profiler_status *status)
{
    static const char *const verdicts[PROFILER_STATES] = {
        [PROFILER_FORBIDDEN] = "is forbidden on this site",
        [PROFILER_NOT_SUPPORTED] = "is not supported",
        [PROFILER_NOT_PERMITTED] = "is not permitted",
        [PROFILER_ON] = "has limits here",
    };
    if (!verdicts[status->state] || (status->state == PROFILER_ON && !status->reason[0]))
        return false;
    snprintf(text, PROFILING_SENTENCE_BYTES, "The %s profiler %s%s%s.", profiler_names[profiler],
             verdicts[status->state], status->reason[0] ? ": " : "", status->reason);
    return true;
}

enum profiler_state profiling_explain_gpu(enum gpu_profiling cause, const char **reason)
{
    static const char *const reasons[] = {
        [GPU_PROFILING_WORKS] = "the GPU was not watched for long enough to give a figure",
        [GPU_PROFILING_NO_SOURCE] =
            "the GPU or its driver has no GPM, which came with Hopper; for an older GPU, set "
            "dcgm_url to a dcgm-exporter's address, such as http://localhost:9400/metrics",
        [GPU_PROFILING_DENIED] = "the driver does not let this user read the GPU's GPM counters",
        [GPU_PROFILING_GPM_FAILED] = "the GPU's GPM counters gave no figure; another profiler, "
                                     "such as Nsight, may hold them",
        [GPU_PROFILING_NO_LIBCURL] = "libcurl, which asks dcgm-exporter, is not installed",
        [GPU_PROFILING_NO_ANSWER] = "dcgm-exporter gave no metrics at dcgm_url",
        [GPU_PROFILING_NOT_EXPORTED] = "dcgm-exporter has no DCGM_FI_PROF_ value for the GPU; add "
                                       "those fields to its list of counters",
        [GPU_PROFILING_UNKNOWN] = "the GPU's driver gives no profiling figures",
    };
    *reason = reasons[cause < GPU_PROFILING_UNKNOWN ? cause : GPU_PROFILING_UNKNOWN];
    return cause == GPU_PROFILING_DENIED ? PROFILER_NOT_PERMITTED : PROFILER_NOT_SUPPORTED;
}

void prof_row_init(struct prof_row *row, enum prof_subject subject, const char *name,
                   const char *label)
{
    *row = (struct prof_row){subject};
    TEXT_COPY(row->name, name);
    TEXT_COPY(row->label, label);
    for (int i = 0; i < PROF_COUNTS; i++)
        row->counts[i] = NAN;
}

void prof_row_drop_unwatched(struct prof_row *row)
{
    for (int i = PROF_ENGINE; i < PROF_COUNTS; i += 2) {
        if (!(row->counts[i + 1] > 0))
            row->counts[i] = row->counts[i + 1] = NAN;
    }
}

bool prof_row_is_empty(const struct prof_row *row)
{
    for (int i = 0; i < PROF_FIGURES; i++) {
        if (!isnan(prof_row_value(row, i)))
            return false;
    }
    return true;
}

bool prof_figure_applies(enum prof_figure_id figure, enum prof_subject subject)
{
    unsigned count = prof_figures[figure].above;
    if (count < PROF_READ_BYTES || count >= PROF_ENGINE)
        return subject == (count < PROF_READ_BYTES ? PROF_OF_CPU : PROF_OF_GPU);
    return subject == PROF_OF_MOUNT ||
           (subject == PROF_OF_IO && count < PROF_READ_BYTES + PROF_CALL_COUNTS);
}

static double divisor_of(const struct prof_row *row, const struct prof_figure *figure)
{
    return figure->below == PROF_NOTHING ? 1
           : figure->below == PROF_TIME  ? row->seconds * 1e9
                                         : row->counts[figure->below];
}

static double quotient(const struct prof_figure *figure, double above, double below)
{
    double value = below > 0 ? above / below * prof_units[figure->unit].factor : NAN;
    /* Counters that were read a moment apart can give a little more. */
    return figure->unit == PROF_PERCENT && value > 100 ? 100 : value;
}

double prof_row_value(const struct prof_row *row, enum prof_figure_id id)
{
    const struct prof_figure *figure = &prof_figures[id];
    return quotient(figure, row->counts[figure->above], divisor_of(row, figure));
}

struct prof_row *profiling_add(struct profiling *profiling, const struct prof_row *term)
{
    struct prof_row *row = NULL;
    for (size_t i = 0; !row && i < profiling->row_count; i++) {
        if (profiling->rows[i].subject == term->subject &&
            strcmp(profiling->rows[i].name, term->name) == 0)
            row = &profiling->rows[i];
    }
    if (!row) {
        if (profiling->row_count == PROFILING_MAX_ROWS ||
            !(row = ARRAY_ADD(profiling->rows, profiling->row_count)))
            return NULL;
        prof_row_init(row, term->subject, term->name, term->label);
    }
    row->seconds += term->seconds;
    for (int i = 0; i < PROF_COUNTS; i++)
        figure_add(&row->counts[i], term->counts[i]);
    return row;
}

void profiling_clear(struct profiling *profiling)
{
    for (size_t i = 0; i < profiling->row_count; i++)
        free(profiling->rows[i].course);
    free(profiling->rows);
    free(profiling->statuses);
    *profiling = (struct profiling){0};
}

static void begin_line(struct prof_line *line, enum prof_subject subject, const char *name,
                       const char *label)
{
    *line = (struct prof_line){subject};
    TEXT_COPY(line->name, name);
    TEXT_COPY(line->label, label);
    for (int i = 0; i < PROF_FIGURES; i++)
        line->above[i] = line->values[i] = NAN;
}

void prof_line_of_row(struct prof_line *line, const struct prof_row *row)
{
    begin_line(line, row->subject, row->name, row->label);
    line->seconds = row->seconds;
    for (int i = 0; i < PROF_FIGURES; i++)
        line->values[i] = prof_row_value(row, i);
}

bool prof_line_has_traffic(const struct prof_line *mount)
{
    for (int i = PROF_TOTAL_READ_BYTES; i <= PROF_TOTAL_ERRORS; i++) {
        if (mount->values[i] > 0)
            return true;
    }
    return false;
}

static struct prof_line *line_for(struct prof_summary *summary, const struct prof_row *row)
{
    bool is_mount = row->subject == PROF_OF_MOUNT;
    for (size_t i = 0; i < summary->line_count; i++) {
        struct prof_line *line = &summary->lines[i];
        if (line->subject == row->subject && (!is_mount || strcmp(line->name, row->name) == 0))
            return line;
    }
    if (summary->line_count == PROFILING_MAX_ROWS)
        return NULL;
    struct prof_line *line = ARRAY_ADD(summary->lines, summary->line_count);
    summary->out_of_memory |= !line;
    if (line)
        begin_line(line, row->subject, is_mount ? row->name : "", is_mount ? row->label : "");
    return line;
}

/* A host counts in a quotient only if it knows both sides. */
static void add_row(struct prof_line *line, const struct prof_row *row)
{
    figure_raise(&line->round_s, row->seconds);
    for (int i = 0; i < PROF_FIGURES; i++) {
        double above = row->counts[prof_figures[i].above];
        double below = divisor_of(row, &prof_figures[i]);
        if (isnan(above) || isnan(below))
            continue;
        figure_add(&line->above[i], above);
        line->below[i] += below;
    }
}

void prof_summary_add(struct prof_summary *summary, const struct profiling *host)
{
    summary->host_count++;
    for (enum profiler i = 0; i < PROFILER_COUNT; i++) {
        const struct profiler_status *status = profiling_status(host, i);
        struct profiler_status *best = &summary->statuses[i];
        summary->hosts_on[i] += status->state == PROFILER_ON;
        if (status->state > best->state || (status->state == best->state && !best->reason[0]))
            *best = *status;
    }
    for (size_t i = 0; i < host->row_count; i++) {
        struct prof_line *line = line_for(summary, &host->rows[i]);
        if (line)
            add_row(line, &host->rows[i]);
    }
}

void prof_summary_end_round(struct prof_summary *summary)
{
    for (size_t k = 0; k < summary->line_count; k++) {
        struct prof_line *line = &summary->lines[k];
        line->seconds += line->round_s;
        line->round_s = 0;
        for (int i = 0; i < PROF_FIGURES; i++) {
            const struct prof_figure *figure = &prof_figures[i];
            line->values[i] = quotient(figure, line->above[i],
                                       figure->below == PROF_NOTHING ? 1
                                       : figure->below == PROF_TIME  ? line->seconds * 1e9
                                                                     : line->below[i]);
        }
    }
}

const struct prof_line *prof_summary_find(const struct prof_summary *summary,
                                          enum prof_subject subject)
{
    for (size_t i = 0; i < summary->line_count; i++) {
        if (summary->lines[i].subject == subject)
            return &summary->lines[i];
    }
    return NULL;
}

void prof_summary_clear(struct prof_summary *summary)
{
    free(summary->lines);
    *summary = (struct prof_summary){0};
}
