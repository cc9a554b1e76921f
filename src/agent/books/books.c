#include "agent/books/books.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/books/interval.h"
#include "agent/log.h"
#include "agent/profile/profile.h"
#include "ledger/message.h"

#define PROBE_PATIENCE_NS (300 * NS_PER_MS)
#define LAUNCH_NS (2 * NS_PER_S)
#define LATENESS_NS (3 * NS_PER_S)

struct books *books_create(const struct books_settings *settings, int64_t unix_ns)
{
    static const struct {
        enum ledger_quantity quantity;
        const char *device;
    } curves[NODE_TRAILS] = {
        [NODE_POWER] = {QUANTITY_POWER, ""},
        [NODE_GPU_POWER] = {QUANTITY_POWER, "gpu"},
        [NODE_JOBS_POWER] = {QUANTITY_POWER, "jobs"},
        [NODE_IDLE_POWER] = {QUANTITY_POWER, "idle"},
        [NODE_SYSTEM_POWER] = {QUANTITY_POWER, "system"},
        [NODE_UTIL] = {QUANTITY_UTIL, ""},
        [NODE_MEMORY] = {QUANTITY_MEMORY, ""},
    };
    struct books *books = calloc(1, sizeof *books);
    if (!books)
        return NULL;
    books->settings = settings;
    books->hardware.root = settings->root;
    books->hardware.curve_step_s = trail_step_s(settings->period_ns);
    books->epoch = (uint64_t)(unix_ns / NS_PER_MS);
    books->total.cpu_ns = LEDGER_UNKNOWN;
    TEXT_COPY(books->cluster, settings->cluster);
    cgroup_tree_init(&books->tree, settings->root, &settings->patterns, settings->host.name);
    for (int i = 0; i < NODE_TRAILS; i++)
        trail_init(&books->trails[i], curves[i].quantity, curves[i].device,
                   books->hardware.curve_step_s);
    return books;
}

void books_destroy(struct books *books)
{
    if (!books)
        return;
    for (struct job *next; books->jobs; books->jobs = next) {
        next = books->jobs->next;
        job_destroy(books->jobs);
    }
    for (struct notice *next; books->notices; books->notices = next) {
        next = books->notices->next;
        free(books->notices);
    }
    for (size_t i = 0; i < books->quarter_count; i++)
        schema_clear(&ledger_books_schema, &books->quarters[i]);
    for (int i = 0; i < NODE_TRAILS; i++)
        trail_clear(&books->trails[i]);
    cgroup_tree_clear(&books->tree);
    hardware_clear(&books->hardware);
    gres_clear(&books->gres);
    free(books->marks);
    free(books->quarters);
    free(books->core_uj);
    free(books->scratch);
    free((void *)books->present);
    free(books);
}

int books_notice(struct books *books, const struct link_packet *variables, bool starts,
                 int64_t time_ns, bool is_late)
{
    char id[LEDGER_ID_BYTES];
    if (!link_get(variables, "SLURM_JOB_ID", id, sizeof id) &&
        !link_get(variables, "SLURM_JOBID", id, sizeof id))
        return -EINVAL;
    /* Thousands may have been kept, so each takes only the room that it needs. */
    struct notice **link = &books->notices,
                  *notice = malloc(sizeof *notice + variables->length + 1);
    if (!notice)
        return -ENOMEM;
    *notice = (struct notice){.starts = starts, .time_ns = time_ns, .is_late = is_late};
    memcpy(notice->id, id, sizeof id);
    memcpy(notice->variables, variables->text, variables->length + 1);
    while (*link)
        link = &(*link)->next;
    *link = notice;
    return 0;
}

bool books_await_answer(const struct books *books)
{
    for (const struct job *job = books->jobs; job; job = job->next) {
        const struct cgroup *group = job->cgroup ? &job->cgroup->group : NULL;
        if (group && !group->preexisting && !job->record.verified && !job->has_answered &&
            books->settled_ns - group->found_ns < LAUNCH_NS)
            return true;
    }
    return false;
}

struct job *books_find(const struct books *books, const char *id)
{
    struct job *found = NULL;
    for (struct job *job = books->jobs; job; job = job->next)
        found = strcmp(job->record.id, id) == 0 ? job : found;
    return id[0] ? found : NULL;
}

struct job *books_find_process(const struct books *books, pid_t pid)
{
    char membership[4096];
    sysroot_read_text(books->settings->root, membership, sizeof membership, "/proc/%d/cgroup", pid);
    struct job *job = books->jobs;
    while (job &&
           !(job->cgroup && job_is_running(job) && cgroup_holds(&job->cgroup->group, membership)))
        job = job->next;
    return job;
}

ON_TICK void books_observe(struct books *books, int64_t time_ns)
{
    cgroup_tree_read(&books->tree, time_ns);
    free(books->marks);
    books->marks = NULL;
    if (books->tree.overflowed)
        log_once("more than %d jobs, or steps of one job, have cgroups; the rest go uncounted",
                 CGROUP_MAX_JOBS);
    books->tree.overflowed = false;
}

static bool make_room(struct books *books, size_t count)
{
    if (count <= books->scratch_count)
        return true;
    uint64_t *scratch = reallocarray(books->scratch, count, 2 * 4 * sizeof *scratch);
    books->scratch = scratch ? scratch : books->scratch;
    struct job **present =
        (struct job **)reallocarray((void *)books->present, count, 2 * sizeof(struct job *));
    books->present = present ? present : books->present;
    if (scratch && present)
        books->scratch_count = 2 * count;
    return scratch && present;
}

ON_TICK static bool find_present(struct books *books, struct interval *interval)
{
    size_t most = books->hardware.core_count + 1, job_count = 0;
    for (const struct job *job = books->jobs; job; job = job->next) {
        size_t step_count = 0;
        for (const struct job_step *step = job->steps; step; step = step->next)
            step_count++;
        most = step_count > most ? step_count : most;
        most = ++job_count > most ? job_count : most;
    }
    if (!make_room(books, most))
        return false;
    interval->present = books->present;
    interval->held = books->scratch;
    interval->used = interval->held + most;
    interval->shares = interval->used + most;
    interval->presence = interval->shares + most;
    for (struct job *job = books->jobs; job; job = job->next) {
        job->presence_ns = interval_overlap_ns(interval, job->from_ns, job->until_ns);
        if (!job->presence_ns || !job->record.id[0])
            continue;
        job_match(job, &books->hardware, books->settings->exclusive);
        uint64_t weight = divide_portion(WHOLE_PRESENCE, 0, (uint64_t)job->presence_ns,
                                         (uint64_t)interval->span_ns);
        interval->presence[interval->count] = weight ? weight : 1;
        interval->present[interval->count++] = job;
    }
    return true;
}

ON_TICK void books_settle(struct books *books, int64_t time_ns, int64_t unix_ns)
{
    bool goes_on = books->has_settled && books->settled_ns < time_ns;
    struct interval interval = {.begin_ns = goes_on ? books->settled_ns : time_ns,
                                .end_ns = time_ns,
                                .offset_ns = unix_ns - time_ns,
                                .probe_patience_ns = PROBE_PATIENCE_NS};
    interval.span_ns = interval.end_ns - interval.begin_ns;
    interval.is_absence = interval.span_ns > 2 * books->settings->period_ns + LATENESS_NS;
    hardware_draw(&books->hardware, interval.begin_ns, interval.end_ns);
    roster_update(books, &interval);
    if (!find_present(books, &interval)) {
        log_once("out of memory: an interval is lost");
    } else if (goes_on) {
        books->now = (struct ledger_books){.run_ns = (uint64_t)interval.span_ns};
        usage_measure(books, &interval);
        share_gpus(books, &interval);
        share_host(books, &interval);
        for (size_t i = 0; i < interval.count; i++)
            share_steps(&interval, interval.present[i]);
        post_interval(books, &interval);
        profile_interval(books, &interval);
    }
    roster_prune(books, &interval);
    hardware_advance(&books->hardware, time_ns);
    books->has_settled = true;
    books->was_down = false;
    books->settled_ns = time_ns;
    books->settled_unix_ns = unix_ns;
    if (time_ns - books->shown_ns < SHOWN_PERIOD_NS)
        return;
    books->shown_ns = time_ns;
    /* A job's first and last intervals may be shorter. */
    for (struct job *job = books->jobs; job; job = job->next) {
        if (job->total.run_ns - job->shown.run_ns >= SHOWN_PERIOD_NS)
            job->shown = job->total;
    }
}
