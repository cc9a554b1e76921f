/* Gathers rows, of either format, into jobs with their steps. */
#pragma once

#include "format/sacct/fields.h"

/* NULL where the input has no such column. The others have passed sacct_field_accepts. */
struct sacct_row {
    const char *cells[FIELD_COUNT];
    uint32_t line;
};

/* Start it zeroed, but for the visitor. */
struct sacct_rows {
    const struct sacct_visitor *visitor;
    struct sacct_job job;
    bool has_job, has_ended;
    size_t without_raw_id, without_user, in_doubt;
    char stray[64]; /* the last job whose steps came without it */
};

void sacct_problem(const struct sacct_rows *rows, uint32_t line, const char *format, ...)
    PRINTF_LIKE(3, 4);
void sacct_remark(const struct sacct_rows *rows, const char *format, ...) PRINTF_LIKE(2, 3);

int sacct_rows_add(struct sacct_rows *rows, const struct sacct_row *row, struct error *err);

/* Gives the job in hand to the visitor. */
int sacct_rows_flush(struct sacct_rows *rows, struct error *err);

/* Makes a job's use from its own row and its steps'. */
void sacct_add_up(struct sacct_job *job);

int sacct_read_text(const char *text, const struct sacct_options *options, struct sacct_rows *rows,
                    struct error *err);
/* From `start` on; lines count from the beginning of the text. */
int sacct_read_json(const char *text, const char *start, struct sacct_rows *rows,
                    struct error *err);
