#include "source/job.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/proc_file.h"

#define MAX_DEPTH 4096
#define FORKED_WITHOUT_EXEC 0x40 /* among a process's flags */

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
    if (pid > 0 && place < MAX_HOST_RANKS)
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

static void note_ended(struct job_processes *job, const struct rusage *usage)
{
    job->ended_counts[ENDED_USER_NS] += timeval_ns(usage->ru_utime);
    job->ended_counts[ENDED_SWITCHES] += (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw);
    job->ended_cpu_ns += timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime);
    job->ended_read_bytes += (uint64_t)usage->ru_inblock * 512;
    job->ended_write_bytes += (uint64_t)usage->ru_oublock * 512;
    if ((uint64_t)usage->ru_maxrss * 1024 > job->ended_peak_bytes)
        job->ended_peak_bytes = (uint64_t)usage->ru_maxrss * 1024;
}

bool process_calls_parse(const char *text, uint64_t calls[PROF_CALL_COUNTS])
{
    static const char *const labels[PROF_CALL_COUNTS] = {"rchar:", "wchar:", "syscr:", "syscw:"};
    bool whole = true;
    for (int i = 0; i < PROF_CALL_COUNTS; i++)
        whole &= proc_file_field(text, labels[i], &calls[i]);
    return whole;
}

/* Returns the length of the text, or 0. That reading shows in the next one. */
static size_t read_own_calls(uint64_t calls[PROF_CALL_COUNTS])
{
    char text[512] = "";
    int fd = sysroot_open_path("/proc/self/io");
    if (fd >= 0) {
        sysroot_pread(fd, text, sizeof text - 1, 0);
        close(fd);
    }
    return process_calls_parse(text, calls) ? strlen(text) : 0;
}

/* An ended process's calls are root's to read, but the wait moves them into our own. */
pid_t job_processes_wait(struct job_processes *job, int *status, int flags)
{
    struct rusage usage;
    uint64_t before[PROF_CALL_COUNTS], after[PROF_CALL_COUNTS];
    size_t length = job->counts_calls ? read_own_calls(before) : 0;
    pid_t pid = wait4(-1, status, flags, &usage);
    if (pid <= 0 || !(WIFEXITED(*status) || WIFSIGNALED(*status)) ||
        job_processes_is_stranger(job, pid))
        return pid;
    note_ended(job, &usage);
    if (!length || !read_own_calls(after))
        return pid;
    before[0] += length;
    before[PROF_READS - PROF_READ_BYTES]++;
    for (int i = 0; i < PROF_CALL_COUNTS; i++)
        job->ended_counts[i] += after[i] > before[i] ? after[i] - before[i] : 0;
    return pid;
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
    stat->user_ticks = fields[14] + fields[16];
    stat->start_ticks = fields[22];
    stat->has_exec = !(fields[9] & FORKED_WITHOUT_EXEC);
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
