/* The tasks that ask Slurm for jobs and for membership. */
#pragma once

#include "server/slurm/settings.h"

/* Start it zeroed, but for the setup. No two tasks change one field. */
struct slurm_poll {
    struct module_setup setup;
    int64_t window_s;          /* how much time one call asks about */
    int64_t steady_since_s;    /* polls have been up to date since then, ... */
    unsigned steady_polls;     /* ... so many of them */
    uint64_t logged[256];      /* hashes of the problems lately logged */
    int64_t comments_since_ms; /* that task has run without an outage; 0 before that */
};

int poll_jobs(void *state, struct task_run *run, struct error *err);
int poll_members(void *state, struct task_run *run, struct error *err);
int write_comments(void *state, struct task_run *run, struct error *err);
