/* The next message: all that is open, and what has been finished since the last. */
#include "ledger/message.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/profile/profile.h"
#include "base/array.h"
#include "ledger/stacks.h"

/* A job's own trails, and then those of each GPU; NULL after the last. */
static struct trail *trail_of(struct job *job, size_t index)
{
    if (index < ARRAY_LENGTH(job->trails))
        return &job->trails[index];
    index -= ARRAY_LENGTH(job->trails);
    return index < job->holding_count * TRAIL_COUNT
               ? &job->holdings[index / TRAIL_COUNT].trails[index % TRAIL_COUNT]
               : NULL;
}

static struct trail *node_trail(struct books *books, size_t index)
{
    if (index < NODE_TRAILS)
        return &books->trails[index];
    index -= NODE_TRAILS;
    return index < 2 * books->hardware.nic_count
               ? &books->hardware.nics[index / 2].trails[index % 2]
               : NULL;
}

static bool is_due(const struct job *job)
{
    return job->record.id[0] && (!job->sent || job->stacks || job->is_profile_late);
}

static bool add_job(const struct books *books, struct ledger_message *message, struct job *job)
{
    struct ledger_job *record = ARRAY_ADD(message->jobs, message->job_count);
    if (!record)
        return false;
    *record = job->record;
    record->stacks = job->stacks;
    record->stacks_count = job->stacks != NULL;
    bool fits = profile_lend(books, job, record);
    struct trail *trail;
    for (size_t i = 0; fits && (trail = trail_of(job, i)); i++) {
        if (!job_is_running(job))
            trail_finish(trail);
        fits = trail_lend(trail, &record->curves, &record->curve_count);
    }
    return fits;
}

static int fill(struct books *books, struct ledger_message *message)
{
    const struct books_settings *settings = books->settings;
    const struct hardware *hardware = &books->hardware;
    *message = (struct ledger_message){
        .version = LEDGER_VERSION,
        .epoch = books->epoch,
        .sequence = books->sequence + 1,
        .time_ms = (uint64_t)(books->settled_unix_ns / NS_PER_MS),
        .push_period_ms = (uint64_t)(settings->push_period_ns / NS_PER_MS),
        .cpus = settings->host.cpu_count ? settings->host.cpu_count : LEDGER_UNKNOWN,
        .mem_bytes = hardware->mem_total_bytes ? hardware->mem_total_bytes : LEDGER_UNKNOWN,
        .gpus = hardware->gpu_count,
        .books = books->quarters,
        .books_count = books->quarter_count,
    };
    TEXT_COPY(message->cluster, books->cluster);
    TEXT_COPY(message->node, settings->host.name);
    bool fits = hardware_sensors(hardware, &message->sensors, &message->sensor_count) == 0;
    struct trail *trail;
    for (size_t i = 0; fits && (trail = node_trail(books, i)); i++)
        fits = trail_lend(trail, &message->curves, &message->curve_count);
    for (struct job *job = books->jobs; fits && job; job = job->next)
        fits = !is_due(job) || add_job(books, message, job);
    return fits ? 0 : -ENOMEM;
}

/* Each of these tells whether it forgot a row. */
static bool forget_steps(struct ledger_job_quarter *quarter)
{
    size_t kept = 0, before = quarter->step_count;
    for (size_t i = 0; i < before; i++) {
        if (quarter->steps[i].end_ms == LEDGER_UNKNOWN)
            quarter->steps[kept++] = quarter->steps[i];
    }
    quarter->step_count = kept;
    return kept < before;
}

static bool forget_job(const struct books *books, struct job *job)
{
    struct ledger_job *record = &job->record;
    size_t before = record->quarter_count;
    bool forgot = job->sent = !job_is_running(job);
    ledger_stacks_destroy(job->stacks);
    job->stacks = NULL;
    profile_forget_curves(job);
    record->quarter_count = 0;
    for (size_t i = 0; i < before; i++) {
        struct ledger_job_quarter *quarter = &record->quarters[i];
        if (job->sent || books->epoch_is_over || quarter->start_s != books->floor_s) {
            schema_clear(&ledger_job_quarter_schema, quarter);
        } else {
            forgot |= forget_steps(quarter);
            record->quarters[record->quarter_count++] = *quarter;
        }
    }
    struct trail *trail;
    for (size_t i = 0; (trail = trail_of(job, i)); i++)
        trail_clear(trail);
    return forgot || record->quarter_count < before;
}

static bool forget(struct books *books)
{
    bool forgot = false;
    for (struct job *job = books->jobs; job; job = job->next)
        forgot |= is_due(job) && forget_job(books, job);
    size_t before = books->quarter_count;
    books->quarter_count = 0;
    for (size_t i = 0; i < before; i++) {
        if (i + 1 < before || books->epoch_is_over)
            schema_clear(&ledger_books_schema, &books->quarters[i]);
        else
            books->quarters[books->quarter_count++] = books->quarters[i];
    }
    struct trail *trail;
    for (size_t i = 0; (trail = node_trail(books, i)); i++)
        trail_clear(trail);
    return forgot || books->quarter_count < before;
}

int books_write_message(struct books *books, FILE *out, bool *is_interim)
{
    struct ledger_message message;
    int rc = fill(books, &message);
    if (rc == 0)
        rc = ledger_write(&message, out);
    if (rc == 0 && fflush(out) != 0)
        rc = -ENOMEM;
    for (size_t i = 0; i < message.job_count; i++) {
        free(message.jobs[i].curves);
        free(message.jobs[i].profile_curves);
    }
    free(message.jobs);
    free(message.curves);
    free(message.sensors);
    if (rc < 0)
        return rc;
    *is_interim = !forget(books);
    books->sequence++;
    books->has_news = false;
    if (books->epoch_is_over) {
        books->epoch++;
        books->floor_s = 0;
        books->epoch_is_over = false;
        TEXT_COPY(books->cluster, books->settings->cluster);
    }
    return 0;
}
