#include "format/series_copy.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/textfile.h"

#define FIRST_LINE "jobwatt series 1"
#define LAST_LINE "end"
#define MAX_BYTES ((size_t)1 << 30)

void series_copy_write(const struct series_copy *copy, FILE *out)
{
    const struct factor_series *series = &copy->file;
    const struct step *steps = series->steps.steps;
    fprintf(out, FIRST_LINE "\n%s\n%s\n%s\n%" PRId64 " %" PRId64 " 0\n", series->path,
            series->column, copy->file.currency, copy->from_unix_ns, copy->to_unix_ns);
    for (size_t i = step_series_find(&series->steps, copy->from_unix_ns);
         i < series->steps.count && steps[i].begin_ns < copy->to_unix_ns; i++)
        fprintf(out, "%" PRId64 " %" PRId64 " %.17g\n", steps[i].begin_ns, steps[i].end_ns,
                steps[i].value);
    fputs(LAST_LINE "\n", out);
}

static const char *next_line(char **rest)
{
    return *rest ? strsep(rest, "\n") : "";
}

static bool scan_step(const char *line, struct step *step)
{
    char *end;
    step->begin_ns = strtoll(line, &end, 10);
    step->end_ns = strtoll(end, &end, 10);
    return step->begin_ns <= step->end_ns && text_to_double(end, &step->value);
}

static int parse(char *rest, struct series_copy *copy)
{
    struct factor_series *series = &copy->file;
    struct step step, *slot = NULL;
    if (strcmp(next_line(&rest), FIRST_LINE) != 0)
        return -EINVAL;
    TEXT_COPY(series->path, next_line(&rest));
    TEXT_COPY(series->column, next_line(&rest));
    TEXT_COPY(copy->file.currency, next_line(&rest));
    if (!scan_step(next_line(&rest), &step))
        return -EINVAL;
    copy->from_unix_ns = step.begin_ns;
    copy->to_unix_ns = step.end_ns;
    for (const char *line; strcmp(line = next_line(&rest), LAST_LINE) != 0; *slot = step) {
        if (!scan_step(line, &step) || (slot && step.begin_ns < slot->end_ns))
            return -EINVAL;
        if (!(slot = ARRAY_ADD(series->steps.steps, series->steps.count)))
            return -ENOMEM;
    }
    return 0;
}

int series_copy_read(const char *path, struct series_copy *copy)
{
    *copy = (struct series_copy){0};
    char *text;
    size_t length;
    struct error err;
    int rc = textfile_read(path, MAX_BYTES, &text, &length, &err);
    if (rc < 0)
        return rc;
    if ((rc = parse(text, copy)) < 0)
        step_series_clear(&copy->file.steps);
    free(text);
    return rc;
}
