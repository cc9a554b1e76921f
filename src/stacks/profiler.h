/* Samples one job on one node. */
#pragma once

#include "stacks/events.h"
#include "stacks/journal.h"
#include "stacks/processes.h"

struct profiler_run {
    struct events events;
    struct processes processes;
    struct binaries binaries;
    struct journal journal;
    int64_t swept_ns;
    bool has_doubted; /* in this reading of the records */
};

/* Takes in the kernel's records up to a time that has passed. */
void records_read(struct profiler_run *run, int64_t until_ns);

/* Follows a process and all below it, but for ourselves and the program that started us. */
void follow_family(struct profiler_run *run, pid_t pid);

/* A job's control group, for the agent. */
struct job_group {
    const char *folder;
    uid_t owner;
    bool is_entered;
    bool is_watched; /* by the kernel; else we have to look for its processes */
};

/*
 * Once the owner has a process there: starts the sampling, and gives up all rights but that
 * process's. -EAGAIN until then. Nothing of the job's is read before this has succeeded.
 */
int group_enter(struct profiler_run *run, struct job_group *group, struct error *err);

/* Follows the owner's processes that have come into the group from outside. */
void group_look(struct profiler_run *run, const struct job_group *group);

/* Shared by the two ways of following. The processes are all listed before any is followed. */
struct pid_list {
    pid_t *items;
    size_t count;
};

void pid_list_read(struct pid_list *list, const char *path);
void follow_processes(struct profiler_run *run, const struct pid_list *list);
