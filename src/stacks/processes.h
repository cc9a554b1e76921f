/* The job's processes and their code, as they were at the time of the record being read. */
#pragma once

#include "stacks/binaries.h"
#include "stacks/perf_map.h"

#define PROCESS_BUCKETS 1024

/* What owner.c knows of a process's rights. */
struct standing {
    const char *program;
    bool is_checked; /* since it began that program */
    bool is_raised;  /* the program is setuid or the like */
    bool is_owners;
};

struct process {
    struct process *next;
    pid_t pid;
    struct view view;
    char name[16];
    bool is_followed; /* it has clocks: its own, or inherited ones */
    bool is_current;  /* we have heard of all its mappings */
    bool was_gone;
    struct standing standing;
    struct mapping *mappings; /* in order, and apart */
    size_t mapping_count;
    struct perf_map perf_map;
};

/* All zero when empty. */
struct processes {
    struct process *buckets[PROCESS_BUCKETS];
    size_t count;
    struct text_index paths;
    uid_t owner; /* if others' processes may be among them; else 0 */
};

struct process *processes_find(const struct processes *processes, pid_t pid);

static inline bool process_is_followed(const struct processes *processes, pid_t pid)
{
    const struct process *process = processes_find(processes, pid);
    return process && process->is_followed;
}

/* Finds or adds it. NULL past the limit. */
struct process *processes_get(struct processes *processes, pid_t pid);

void processes_fork(struct processes *processes, pid_t parent_pid, pid_t pid);
void processes_exit(struct processes *processes, pid_t pid);

/* After records were lost: what is known of each has to be read anew. */
void processes_doubt(struct processes *processes);

/* Forgets those that had ended by the call before, and so have no samples still to come. */
void processes_sweep(struct processes *processes);

/* Reads its name and mappings from /proc, by one of its threads. */
void process_refresh(struct processes *processes, struct process *process, pid_t thread);

void process_exec(struct process *process);

/* The path is as the kernel gives it, and is copied. */
void process_map(struct processes *processes, struct process *process, struct mapping mapping);

struct mapping *process_mapping_at(const struct process *process, uint64_t address);

/* The numbers on one line of /proc/PID/status. Returns how many there are, up to `most`. */
size_t process_status(pid_t pid, const char *key, uint64_t *numbers, size_t most);
