#include "agent/hook.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/books/announced.h"
#include "agent/files.h"
#include "source/agent_notes.h"
#include "source/proc_file.h"

#define PATIENCE_MS 300
#define LATE_NS NS_PER_S

int hook_run(const char *socket_path, const char *verb, struct error *err)
{
    struct link_packet request, answer;
    char id[LEDGER_ID_BYTES];
    link_begin(&request, verb);
    link_add_number(&request, "time_ms", (uint64_t)clock_unix_ms());
    for (char **entry = environ; *entry; entry++)
        link_add_variable(&request, *entry);
    if (!link_get(&request, "SLURM_JOB_ID", id, sizeof id) &&
        !link_get(&request, "SLURM_JOBID", id, sizeof id))
        return error_set(err, -EINVAL,
                         "%s needs SLURM_JOB_ID; call it from Slurm's Prolog or Epilog", verb);
    struct error cause;
    int rc = link_ask(socket_path, &request, &answer, PATIENCE_MS, &cause);
    uint64_t on_disk = 0;
    if (rc == 0 && link_get_number(&answer, "on_disk", &on_disk) && !on_disk)
        notes_leave(socket_path, &request); /* its disk is slow, and it might not live to write */
    if (rc == 0)
        return 0;
    bool noted = rc != -EPROTO && notes_leave(socket_path, &request);
    return error_set(err, rc, "%s%s", cause.text, noted ? "; a note is left for it" : "");
}

int hook_open_notes(const char *socket_path)
{
    struct stat status;
    int fd = notes_open(socket_path, true);
    if (fd < 0 ||
        (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 022)))
        return fd;
    close(fd);
    return -EPERM;
}

int hook_deliver(const struct link_packet *request, struct books *books, bool is_note)
{
    int64_t now_ns = clock_monotonic_ns(), unix_ns = clock_unix_ns(), age_ns = 0;
    uint64_t time_ms;
    if (link_get_number(request, "time_ms", &time_ms) && time_ms < (uint64_t)(unix_ns / NS_PER_MS))
        age_ns = unix_ns - (int64_t)time_ms * NS_PER_MS;
    bool is_late = is_note || age_ns > LATE_NS;
    /* Jobs from before the boot are over. */
    if (is_note && age_ns > now_ns)
        return 0;
    bool starts = !link_is(request, "job-end") && !link_is(request, "step-end");
    return books_notice(books, request, starts, is_late ? now_ns - age_ns : now_ns, is_late);
}

bool hook_is_of_step(const struct link_packet *request)
{
    return link_is(request, "step-start") || link_is(request, "step") ||
           link_is(request, "step-end");
}

/* A step's request has the Prolog's variables, so it can stand in for a job-start that was lost. */
static void announce_job(const struct link_packet *request, struct books *books, uint64_t time_ms)
{
    struct link_packet start;
    link_begin(&start, "job-start");
    link_add_number(&start, "time_ms", time_ms);
    for (const char *line = request->text; *line; line = proc_file_next_line(line)) {
        char entry[2 * LINK_VALUE_BYTES];
        snprintf(entry, sizeof entry, "%.*s", (int)strcspn(line, "\n"), line);
        link_add_variable(&start, entry);
    }
    hook_deliver(&start, books, true);
}

const char *hook_take_step(const struct link_packet *request, struct books *books,
                           struct question *question, bool *has_news)
{
    uint64_t job_ms, time_ms;
    *question = (struct question){.of_slurm = true};
    if (!link_get(request, "SLURM_JOB_ID", question->job_id, sizeof question->job_id) ||
        !link_get(request, "step", question->step_id, sizeof question->step_id) ||
        !link_get_number(request, "job_ms", &job_ms) ||
        !link_get_number(request, "time_ms", &time_ms))
        return "the request lacks SLURM_JOB_ID, step, job_ms or time_ms";
    link_get_number(request, "SLURM_JOB_RESTART_COUNT", &question->restart);
    struct job *job = books_find(books, question->job_id);
    if (job && job->record.verified && job_is_running(job) &&
        job->record.restart > question->restart)
        return "a later attempt of the job is running";
    bool is_known = job && job->record.verified && job->record.restart == question->restart;
    /* An extern step that was killed early has closed a job that goes on. */
    bool goes_on = is_known && !job_is_running(job) && time_ms > job->record.end_ms;
    bool ends = link_is(request, "step-end");
    if (!ends && (!is_known || goes_on))
        announce_job(request, books, goes_on ? time_ms : job_ms);
    *has_news =
        !link_is(request, "step") || !is_known || goes_on || !steps_hear(job, question->step_id);
    return *has_news && hook_deliver(request, books, false) < 0 ? "out of memory" : NULL;
}

size_t hook_take_notes(int notes_fd, struct books *books)
{
    struct dirent **entries;
    int count = notes_list(notes_fd, &entries);
    for (int i = 0; i < count; i++) {
        struct link_packet request;
        char *text = files_read(notes_fd, entries[i]->d_name, sizeof request.text - 1);
        request.length = (size_t)(stpcpy(request.text, text ? text : "") - request.text);
        if (link_is(&request, "job-start") || link_is(&request, "job-end") ||
            link_is(&request, "step-end"))
            hook_deliver(&request, books, true);
        free(text);
        unlinkat(notes_fd, entries[i]->d_name, 0);
    }
    notes_free(entries, count);
    return (size_t)count;
}
