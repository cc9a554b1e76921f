#include "source/job.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/sysroot.h"

#define MAX_DEPTH 4096

/* A shell that execs us hands on its children: "server & exec jobwatt ...", or "> >(tee log)". */
void job_processes_init(struct job_processes *job)
{
    job->ancestor = getpid();
    siginfo_t info;
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0)
        return;
    char text[1024];
    sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/thread-self/children");
    uint64_t pid;
    for (const char *at = text; text_scan_u64(&at, &pid);)
        job_processes_add_stranger(job, (pid_t)pid);
}

/* The pid's place in the list, or its end. */
static size_t find(const _Atomic pid_t *list, pid_t pid)
{
    size_t i = 0;
    while (list[i] && list[i] != pid)
        i++;
    return i;
}

static void add(_Atomic pid_t *list, pid_t pid)
{
    size_t place = find(list, -1);
    if (pid > 0 && place < JOB_MAX_RANKS)
        list[place] = pid;
}

void job_processes_add_stranger(struct job_processes *job, pid_t pid)
{
    add(job->strangers, pid);
}

void job_processes_add_rank(struct job_processes *job, pid_t pid)
{
    add(job->ranks, pid);
}

void job_processes_forget(struct job_processes *job, pid_t pid)
{
    _Atomic pid_t *places[] = {&job->strangers[find(job->strangers, pid)],
                               &job->ranks[find(job->ranks, pid)]};
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        if (*places[i])
            *places[i] = -1;
    }
}

bool job_processes_is_stranger(const struct job_processes *job, pid_t pid)
{
    return job->strangers[find(job->strangers, pid)] != 0;
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)(time.tv_sec * NS_PER_S + time.tv_usec * 1000);
}

void job_processes_note_ended(struct job_processes *job, pid_t pid, const struct rusage *usage)
{
    if (job_processes_is_stranger(job, pid))
        return;
    job->ended_cpu_ns += timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime);
    job->ended_read_bytes += (uint64_t)usage->ru_inblock * 512;
    job->ended_write_bytes += (uint64_t)usage->ru_oublock * 512;
    if ((uint64_t)usage->ru_maxrss * 1024 > job->ended_peak_bytes)
        job->ended_peak_bytes = (uint64_t)usage->ru_maxrss * 1024;
}

bool process_stat_parse(const char *text, struct process_stat *stat)
{
    const char *at = NULL;
    for (; *text; text++)
        at = *text == ')' ? text : at; /* the name before the last one may hold anything */
    uint64_t fields[25] = {0};
    for (size_t number = 3; at && number < ARRAY_LENGTH(fields); number++) {
        while (*at != ' ') {
            if (!*at++)
                return false;
        }
        at++;
        text_scan_u64(&at, &fields[number]);
    }
    stat->parent = (pid_t)fields[4];
    stat->cpu_ticks = fields[14] + fields[15] + fields[16] + fields[17];
    stat->threads = fields[20];
    stat->resident_pages = fields[24];
    return at != NULL;
}

bool job_processes_include(const struct job_processes *job, pid_t pid)
{
    if (job->includes_ancestor && pid == job->ancestor)
        return true;
    for (int depth = 0; depth < MAX_DEPTH && pid > 1 && !job_processes_is_stranger(job, pid);
         depth++) {
        char text[1024];
        struct process_stat stat;
        sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%d/stat", pid);
        if (!process_stat_parse(text, &stat) || !stat.parent)
            return false;
        if (stat.parent == job->ancestor || job->ranks[find(job->ranks, stat.parent)])
            return true;
        pid = stat.parent;
    }
    return false;
}
