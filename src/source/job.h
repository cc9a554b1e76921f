/* Which processes are the job's, and what those that have ended used. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "channel/profiled.h"
#include "channel/sink.h"

struct gpu_process;

/* What the profilers need of the processes that have ended. */
enum job_ended {
    ENDED_USER_NS = PROF_CALL_COUNTS, /* those before it are their calls */
    ENDED_SWITCHES,
    ENDED_COUNTS
};

struct job_processes {
    pid_t ancestor;         /* the job is its descendants; 0 when there is none, or several */
    bool includes_ancestor; /* the ancestor is a process that we attached to, and counts too */
    _Atomic uint64_t ended_cpu_ns, ended_read_bytes, ended_write_bytes, ended_peak_bytes;
    _Atomic uint64_t ended_counts[ENDED_COUNTS];
    bool counts_calls;
    /* Each list ends with 0; a place that was given up holds -1. */
    _Atomic pid_t strangers[MAX_HOST_RANKS + 1]; /* descendants that are not the job's */
    _Atomic pid_t ranks[MAX_HOST_RANKS + 1];     /* further ancestors: each rank's jobwatt */
    /* Optional, for the agent: is shown all processes on one GPU, on that source's thread. */
    void (*watch_gpu)(void *self, const char *name, const struct gpu_process *processes,
                      size_t count);
    void *watch_self;
};

/* Makes this process the ancestor. The children that it has already are not the job's. */
void job_processes_init(struct job_processes *job);
void job_processes_add_stranger(struct job_processes *job, pid_t pid);
void job_processes_add_rank(struct job_processes *job, pid_t pid);
/* Takes a rank or a stranger off the lists, since its id may be used again. */
void job_processes_forget(struct job_processes *job, pid_t pid);
bool job_processes_is_stranger(const struct job_processes *job, pid_t pid);

/* For the ancestor: as waitpid for any child, and notes what one that has ended used. */
pid_t job_processes_wait(struct job_processes *job, int *status, int flags);

/* Whether a live process, by its id in our own namespace, is the job's. */
bool job_processes_include(const struct job_processes *job, pid_t pid);

struct process_stat {
    pid_t parent;
    uint64_t cpu_ticks; /* with the children that it has waited for */
    uint64_t user_ticks, start_ticks;
    uint64_t threads, resident_pages;
    bool has_exec; /* it has become another program since it was forked */
};

/* From the text of /proc/PID/stat. */
bool process_stat_parse(const char *text, struct process_stat *stat);

/* From the text of /proc/PID/io: the counts from PROF_READ_BYTES on, with its ended children's. */
bool process_calls_parse(const char *text, uint64_t calls[PROF_CALL_COUNTS]);
