/* Every row of a message stands by itself, so a message that is too large can be cut anywhere. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ledger/message.h"

/* A message with copies of its first job and of that job's first quarter, which may be cut too. */
struct part {
    struct ledger_message message;
    struct ledger_job job;
    struct ledger_job_quarter quarter;
};

static void open_part(struct part *part, const struct ledger_message *message)
{
    *part = (struct part){.message = *message};
    if (message->job_count != 1)
        return;
    part->job = message->jobs[0];
    part->message.jobs = &part->job;
    if (part->job.quarter_count != 1)
        return;
    part->quarter = part->job.quarters[0];
    part->job.quarters = &part->quarter;
}

/* Gives the first part the first half of a list, and the second the rest. */
#define HALVE(items, count) \
    (first->count > 1 &&    \
     (first->count /= 2, second->items += first->count, second->count -= first->count, true))

static bool halve(struct part *first, struct part *second)
{
    struct ledger_message *rest = &second->message;
    if (first->message.job_count &&
        (rest->books_count || rest->curve_count || rest->sensor_count)) {
        first->message.job_count = rest->books_count = rest->curve_count = rest->sensor_count = 0;
        return true;
    }
    if (HALVE(message.books, message.books_count)) {
        rest->curve_count = rest->sensor_count = 0;
        return true;
    }
    if (HALVE(message.curves, message.curve_count)) {
        rest->books_count = rest->sensor_count = 0;
        return true;
    }
    if (first->job.profile_curve_count && (first->job.quarter_count || first->job.curve_count)) {
        first->job.profile_curve_count = second->job.quarter_count = second->job.curve_count = 0;
        return true;
    }
    if (first->job.quarter_count && first->job.curve_count) {
        first->job.curve_count = second->job.quarter_count = 0;
        return true;
    }
    return HALVE(message.jobs, message.job_count) || HALVE(job.curves, job.curve_count) ||
           HALVE(job.profile_curves, job.profile_curve_count) ||
           HALVE(job.quarters, job.quarter_count) || HALVE(quarter.steps, quarter.step_count);
}

static bool lists_fit(const struct ledger_message *message)
{
    bool fit = message->job_count <= LEDGER_MAX_JOBS &&
               message->books_count <= LEDGER_MAX_QUARTERS &&
               message->curve_count <= LEDGER_MAX_CURVES;
    for (size_t i = 0; fit && i < message->job_count; i++) {
        const struct ledger_job *job = &message->jobs[i];
        fit = job->quarter_count <= LEDGER_MAX_QUARTERS && job->curve_count <= LEDGER_MAX_CURVES &&
              job->profile_curve_count <= LEDGER_MAX_CURVES;
        for (size_t q = 0; fit && q < job->quarter_count; q++)
            fit = job->quarters[q].step_count <= LEDGER_MAX_STEPS;
    }
    return fit;
}

int ledger_write(const struct ledger_message *message, FILE *out)
{
    char *text = schema_write_text(&ledger_message_schema, message);
    if (!text)
        return -ENOMEM;
    struct part first, second;
    open_part(&first, message);
    open_part(&second, message);
    bool whole =
        (strlen(text) <= LEDGER_MAX_BYTES && lists_fit(message)) || !halve(&first, &second);
    int rc = whole && fprintf(out, "%s\n", text) < 0 ? -ENOMEM : 0;
    free(text);
    if (!whole && (rc = ledger_write(&first.message, out)) == 0)
        rc = ledger_write(&second.message, out);
    return rc;
}
