/* Which jobs are on the node: by the scheduler's notices, and by their cgroups. */
#include <stdlib.h>
#include <string.h>

#include "agent/books/announced.h"
#include "agent/books/hidden.h"
#include "agent/log.h"

/* How long an announced job may go without a cgroup: it has none between steps on most nodes. */
#define WITHOUT_EPILOG_NS (60 * NS_PER_S)
#define WITH_EPILOG_NS (7 * 86400 * NS_PER_S)
#define NAMELESS_NS (10 * NS_PER_S)
/* A job that uses no CPU for so long may be only a folder that the scheduler left behind. */
#define STILL_NS (60 * NS_PER_S)
/* Within an interval as long as this, it matters when a job ended. */
#define LONG_NS (60 * NS_PER_S)
#define MAX_ENDED 256
/* A cgroup that is being made or removed fails a reading or two. */
#define UNREAD_TICKS 3

/* Owns the cgroups that seem to be left over, until they use the CPU again. */
static char dormant;

static void note_start(struct books *books, const struct interval *interval, struct job *job)
{
    /* With the id, it is the job's key, so two attempts cannot have the same. */
    job->record.start_ms = interval_unix_ms(interval, job->from_ns);
    for (const struct job *other = books->jobs; other; other = other->next) {
        if (other != job && strcmp(other->record.id, job->record.id) == 0 &&
            other->record.start_ms == job->record.start_ms)
            job->record.start_ms++;
    }
    books->has_news = true;
}

static struct job *add_job(struct books *books, const struct interval *interval, const char *id,
                           int64_t from_ns)
{
    struct job **link = &books->jobs, *job = job_create(id, books->hardware.curve_step_s);
    if (!job)
        return NULL;
    while (*link)
        link = &(*link)->next;
    job->from_ns = job->lost_cgroup_ns = job->worked_ns = from_ns;
    job->record.partial = from_ns < interval->begin_ns - NS_PER_S;
    if (id[0])
        note_start(books, interval, job);
    return *link = job;
}

static void end_job(struct books *books, const struct interval *interval, struct job *job,
                    int64_t time_ns)
{
    uint64_t end_ms = interval_unix_ms(interval, time_ns);
    job->until_ns = time_ns;
    job->record.end_ms = end_ms > job->record.start_ms ? end_ms : job->record.start_ms;
    books->has_news = true;
}

static struct job *find_running(const struct books *books, const char *id)
{
    struct job *job = books_find(books, id);
    return job && job_is_running(job) ? job : NULL;
}

static void note_gres_path(struct books *books, const struct link_packet *variables)
{
    char conf[LINK_VALUE_BYTES], path[LINK_VALUE_BYTES];
    if (!link_get(variables, "SLURM_CONF", conf, sizeof conf) || conf[0] != '/')
        return;
    snprintf(path, sizeof path, "%.*s/gres.conf", (int)(strrchr(conf, '/') - conf), conf);
    /* Jobs that were found before any Prolog may have been given the wrong file. */
    for (struct job *job = books->jobs; job && !books->lore.gres_path[0]; job = job->next)
        job->has_gres &= job->record.verified;
    TEXT_COPY(books->lore.gres_path, path);
}

static bool needs_gres(const struct job *job)
{
    return job->gpus_by_slurm && !job->has_gres;
}

/* A job keeps its GPUs when gres.conf changes, so it keeps what the file said when it began. */
static void read_gres(struct books *books, const struct interval *interval)
{
    const struct books_settings *settings = books->settings;
    const char *path = books->lore.gres_path[0] && !settings->gres_path_is_given
                           ? books->lore.gres_path
                           : settings->gres_path;
    bool is_read =
        gres_refresh(&books->gres, path, settings->host.name, interval->probe_patience_ns);
    for (struct job *job = books->jobs; job; job = job->next) {
        if (!needs_gres(job))
            continue;
        job->has_gres = is_read;
        if (strcmp(job->gres_files, books->gres.files) != 0)
            job->generation = 0;
        TEXT_COPY(job->gres_files, books->gres.files);
    }
}

/* A GPU that is given away whole shows that the Epilog of its last holder was missed. */
static void end_displaced(struct books *books, const struct interval *interval,
                          const struct job *job)
{
    for (struct job *other = books->jobs; job->gpu_list[0] && !job->gpu_portion && other;
         other = other->next) {
        if (other != job && job_is_running(other) && other->had_cgroup && !other->cgroup &&
            !other->gpu_portion && strcmp(other->gpu_list, job->gpu_list) == 0)
            end_job(books, interval, other, job->from_ns);
    }
}

/* A notice that was both delivered and kept comes a second time, perhaps after a later one. */
static bool is_overtaken(const struct books *books, const struct interval *interval,
                         const struct notice *notice)
{
    const struct job *job = books_find(books, notice->id);
    if (!job || !notice->is_late)
        return false;
    uint64_t time_ms = interval_unix_ms(interval, notice->time_ns);
    return notice->starts
               ? !job_is_running(job) && job->record.verified && time_ms < job->record.end_ms
               : job->record.verified && time_ms < job->record.start_ms;
}

static void apply_notice(struct books *books, const struct interval *interval,
                         const struct notice *notice)
{
    struct link_packet variables;
    variables.length = (size_t)(stpcpy(variables.text, notice->variables) - variables.text);
    int64_t time_ns = notice_time_ns(notice, interval);
    struct job *job = find_running(books, notice->id);
    /* An Epilog's count may be ahead: the Prolog had none, or the job is requeued already. */
    uint64_t restart;
    bool other_attempt =
        job && job->record.verified &&
        (link_get_number(&variables, "SLURM_JOB_RESTART_COUNT", &restart) ||
         link_get_number(&variables, "SLURM_RESTART_COUNT", &restart)) &&
        (notice->starts ? restart != job->record.restart : restart < job->record.restart);
    books->lore.has_epilog |= !notice->starts;
    if (job && other_attempt == notice->starts) {
        /* An Epilog names the owner as well as a Prolog does. */
        if (!job->record.verified)
            job_describe(job, &variables, true, books->settings->host.name);
        end_job(books, interval, job, time_ns);
        job = NULL;
    }
    if (!notice->starts || (!job && !(job = add_job(books, interval, notice->id, time_ns))))
        return;
    note_gres_path(books, &variables);
    job_describe(job, &variables, true, books->settings->host.name);
    end_displaced(books, interval, job);
    for (struct cgroup_job *group = books->tree.jobs; group; group = group->next) {
        if (strcmp(group->id, notice->id) == 0) {
            group->spent = false;
            group->owner = group->owner == &dormant ? NULL : group->owner;
        }
    }
}

static void apply_notices(struct books *books, const struct interval *interval)
{
    for (struct notice **link = &books->notices, *notice; (notice = *link);) {
        if (!notice->is_late && notice->time_ns > interval->end_ns) {
            link = &notice->next;
            continue;
        }
        bool is_of_step = text_after(notice->variables, LINK_GREETING "step");
        struct job *job = is_of_step ? find_running(books, notice->id) : NULL;
        if (job && steps_take_notice(job, interval, notice))
            end_job(books, interval, job, notice_time_ns(notice, interval));
        if (!is_of_step && !is_overtaken(books, interval, notice))
            apply_notice(books, interval, notice);
        books->has_news |= !is_of_step;
        *link = notice->next;
        free(notice);
    }
}

int64_t group_birth_ns(const struct cgroup *group, const struct interval *interval)
{
    int64_t birth_ns = group->created_unix_ns - interval->offset_ns;
    /* None is older than the boot, whatever the clock said then. */
    birth_ns = interval_clamp(interval, birth_ns > 0 ? birth_ns : 0);
    /* The folder's time is that of its last change, but CPU time needs some time to accrue in. */
    int64_t latest_ns = interval->end_ns - (group->gain[CGROUP_CPU_NS].raw ? NS_PER_MS : 1);
    return group->preexisting
               ? interval->begin_ns
               : interval_clamp(interval, birth_ns < latest_ns ? birth_ns : latest_ns);
}

static void attach(struct job *job, struct cgroup_job *group, const struct interval *interval)
{
    int64_t birth_ns = group_birth_ns(&group->group, interval);
    if (birth_ns < job->from_ns && group->group.gain[CGROUP_CPU_NS].raw)
        job->from_ns = birth_ns;
    job->cgroup = group;
    job->had_cgroup = true;
    group->owner = job;
    group->limits_due = true;
    if (group->uid.valid && !job->record.verified)
        job->record.uid = group->uid.raw;
    if (!group->id[0])
        TEXT_COPY(job->sluid, group->name);
}

/* The job that waits for this group: also one that has just ended, and used it until then. */
static struct job *find_for(const struct books *books, const struct interval *interval,
                            const char *id, const char *sluid)
{
    struct job *found = NULL;
    for (struct job *job = books->jobs; job; job = job->next) {
        bool same = id[0] ? strcmp(job->record.id, id) == 0 : strcmp(job->sluid, sluid) == 0;
        bool left = job->cgroup && job->cgroup->group.gone;
        if (same && job->until_ns > interval->begin_ns && (!left || job->record.verified) &&
            (job->until_ns == NOT_YET || !job->cgroup))
            found = job;
    }
    return found;
}

static void adopt(struct books *books, const struct interval *interval, struct cgroup_job *group)
{
    struct job *job = find_for(books, interval, group->id, group->name);
    if (job && job_has_group(job)) {
        log_once("a job has two cgroups, and the second is left out; if several slurmds run here, "
                 "give --host the name of one");
        group->spent = true;
        return;
    }
    if (!job) {
        struct cgroup_limits limits;
        cgroup_read_limits(&group->group, &books->tree.mounts, &limits);
        /* One that an earlier process knew, and had no job for, was left over then too. */
        if ((limits.empty || group->group.resumed) && !group->group.gain[CGROUP_CPU_NS].raw) {
            group->owner = &dormant;
            return;
        }
        if (!(job = add_job(books, interval, group->id, group_birth_ns(&group->group, interval))))
            return;
        job->record.partial = group->group.preexisting;
    }
    if (group->group.preexisting && job->total.cpu_ns == LEDGER_UNKNOWN)
        job->cpu_before_ns =
            group->group.counters[CGROUP_CPU_NS].raw - group->group.gain[CGROUP_CPU_NS].raw;
    attach(job, group, interval);
}

static void take_limits(const struct books *books, struct job *job)
{
    struct cgroup_limits limits;
    cgroup_read_limits(&job->cgroup->group, &books->tree.mounts, &limits);
    job_take_limits(job, &limits, books->settings->host.cpu_count);
    job->cgroup->limits_due = false;
}

/* With an empty id, it is booked under its SLUID. */
static void name_job(struct books *books, const struct interval *interval, struct job *job,
                     const char *id)
{
    struct job *known = id[0] ? find_for(books, interval, id, "") : NULL;
    if (known && !known->cgroup) {
        attach(known, job->cgroup, interval);
        known->cpu_owed_ns += job->cpu_owed_ns;
        job->cgroup = NULL;
        job->until_ns = interval->begin_ns;
        return;
    }
    if (!id[0])
        log_once("a job is booked under its SLUID, since its processes do not tell its id");
    TEXT_COPY(job->record.id, id[0] && !known ? id : job->sluid);
    job->inquiry.tries = 0;
    job->inquiry.due_ns = 0;
    note_start(books, interval, job);
}

/* A SLUID does not tell the job's id, so its processes are asked. */
static void ask_for_id(struct books *books, struct interval *interval, struct job *job)
{
    const struct cgroup *group = &job->cgroup->group;
    const struct cgroup_findings *found = inquiry_ask(&job->inquiry, books, interval, job, group);
    if (!found)
        return;
    char id[LEDGER_ID_BYTES];
    TEXT_COPY(id, found->title_job_id);
    if (!id[0])
        link_get(&found->variables, "SLURM_JOB_ID", id, sizeof id);
    inquiry_close(&job->inquiry);
    if (id[0]) {
        name_job(books, interval, job, id);
    } else if ((!group->preexisting || group->resumed) && group->counters[CGROUP_CPU_NS].raw) {
        job->is_hidden = true;
        take_limits(books, job);
    }
}

/* Its CPU time waits for the id, unless it is known to be that of announced jobs. */
static void do_without_id(struct books *books, const struct interval *interval, struct job *job)
{
    const struct job *owner = job->is_hidden ? hidden_owner(books, job) : NULL;
    int64_t gain_ns = (int64_t)job->cgroup->group.gain[CGROUP_CPU_NS].raw;
    if (owner) {
        name_job(books, interval, job, owner->record.id);
        return;
    }
    job->cpu_owed_ns += gain_ns;
    if (job->is_hidden && hidden_share(books, interval, job)) {
        job->from_ns = interval->end_ns;
    } else if (interval->end_ns - job->from_ns >= NAMELESS_NS) {
        /* With a name, it is measured in this interval. */
        job->cpu_owed_ns -= gain_ns;
        name_job(books, interval, job, "");
    }
}

/* After the agent's absence, the parent's counter tells roughly how long the job went on. */
static int64_t likely_end_ns(const struct books *books, const struct interval *interval,
                             const struct job *job)
{
    if (interval->span_ns <= LONG_NS)
        return interval->end_ns;
    double rate = 0;
    for (const struct job *other = books->jobs; other; other = other->next)
        rate += !job_has_group(other) && other->until_ns > interval->begin_ns ? other->cpu_rate : 0;
    double span_ns = job->cpu_rate > 0.05 ? (double)books->tree.stray_cpu_ns / rate : 0;
    return interval->begin_ns + (int64_t)figure_clamp(span_ns, 1, (double)interval->span_ns);
}

static void check_if_left_over(struct books *books, struct interval *interval, struct job *job)
{
    if (job->cgroup->group.gain[CGROUP_CPU_NS].raw)
        job->worked_ns = interval->end_ns;
    if (job->record.verified || interval->end_ns - job->worked_ns < STILL_NS)
        return;
    job->inquiry.due_ns = 0;
    const struct cgroup_findings *found =
        inquiry_ask(&job->inquiry, books, interval, job, &job->cgroup->group);
    if (!found)
        return;
    if (found->looked && !found->found_process) {
        end_job(books, interval, job, interval->end_ns);
        job->cgroup->owner = &dormant;
    }
    job->worked_ns = interval->end_ns;
    inquiry_close(&job->inquiry);
}

ON_TICK static void follow(struct books *books, struct interval *interval, struct job *job)
{
    struct cgroup_job *group = job->cgroup;
    if (job_has_group(job)) {
        job->lost_cgroup_ns = interval->end_ns;
        if (group->limits_due)
            take_limits(books, job);
        job->unread_count = group->group.gain[CGROUP_CPU_NS].valid ? 0 : job->unread_count + 1;
        if (job->unread_count == UNREAD_TICKS)
            log_once("the cgroup %s gives no usable CPU time, so its job's is estimated",
                     group->group.path);
        if (job->until_ns == NOT_YET)
            check_if_left_over(books, interval, job);
    } else if (job->until_ns != NOT_YET) {
        return;
    } else if (!job->record.verified) {
        end_job(books, interval, job, likely_end_ns(books, interval, job));
    } else if (interval->end_ns - job->lost_cgroup_ns >
               (books->lore.has_epilog || !job->had_cgroup ? WITH_EPILOG_NS : WITHOUT_EPILOG_NS)) {
        log_once("a job's cgroup went long ago and job-end was not called; is it in the Epilog?");
        end_job(books, interval, job,
                interval->span_ns > LONG_NS ? likely_end_ns(books, interval, job)
                                            : interval->end_ns);
    }
}

ON_TICK void roster_update(struct books *books, struct interval *interval)
{
    apply_notices(books, interval);
    for (struct cgroup_job *group = books->tree.jobs; group; group = group->next) {
        if (group->owner == &dormant && group->group.gain[CGROUP_CPU_NS].raw)
            group->owner = NULL;
        if (!group->owner && !group->spent && !group->group.gone)
            adopt(books, interval, group);
    }
    bool any_nameless = false, reads_gres = !books->gres.has_answered;
    for (struct job *job = books->jobs; job; job = job->next) {
        if (job_awaits_id(job))
            ask_for_id(books, interval, job);
        any_nameless |= job_awaits_id(job);
    }
    for (struct job *job = books->jobs; any_nameless && job; job = job->next) {
        if (job_awaits_id(job))
            do_without_id(books, interval, job);
    }
    for (struct job *job = books->jobs; job; job = job->next) {
        if (job->until_ns <= interval->begin_ns && !job->cgroup && !job->steps)
            continue;
        follow(books, interval, job);
        if (job->record.id[0])
            steps_update(books, interval, job);
        reads_gres |= needs_gres(job);
    }
    if (reads_gres)
        read_gres(books, interval);
}

static void let_go(struct books *books, struct job *job)
{
    struct cgroup_job *group = job->cgroup;
    for (struct cgroup_step *step = group->steps; step; step = step->next)
        step->owner = NULL;
    if (group->owner == job) {
        group->owner = NULL;
        /* What lingers after the end is the system's, unless a new attempt takes the group over. */
        group->spent = !find_running(books, job->record.id);
    }
    job->cgroup = NULL;
}

ON_TICK void roster_prune(struct books *books, const struct interval *interval)
{
    size_t ended = 0;
    for (const struct job *job = books->jobs; job; job = job->next)
        ended += job->sent;
    for (struct job **link = &books->jobs, *job; (job = *link);) {
        bool is_over = job->until_ns != NOT_YET;
        if (job->cgroup && (is_over || job->cgroup->group.gone))
            let_go(books, job);
        if ((is_over && !job->record.id[0]) ||
            (job->sent && (interval->end_ns - job->until_ns > LINGER_NS || ended > MAX_ENDED))) {
            ended -= job->sent;
            *link = job->next;
            job_destroy(job);
        } else {
            link = &job->next;
        }
    }
}
