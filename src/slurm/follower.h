/*
 * Keeps an account up to date, on a thread of its own: from the agent, or while that is silent from
 * a stand-in. Slurm's threads only look at the account, so a hung agent or driver holds up nothing.
 */
#pragma once

#include "base/clock.h"
#include "slurm/account.h"

struct follower {
    /* Set these before the start, and zero the rest. */
    const struct settings *settings;
    uint32_t job_id;         /* 0 for the node */
    struct link_packet keys; /* of a step's requests, but for time_ms */
    bool awaits_job;         /* the keys lack the job's lines, since its Prolog is still to come */

    pthread_mutex_t mutex;
    struct wakeup work, progress;
    struct account account;
    int64_t began_ns, ended_ns; /* 0 until then */
    uint64_t began_ms;
    int64_t wanted_ns, served_ns; /* a fresh reading; when the last finished round began */
    int64_t repaid_ns;            /* when the waits so far will have been made up for */
    bool is_prompt;               /* the latest request was answered */
    bool agent_knows;             /* of the step */
    int stand_in_fd;              /* negative if there is none */

    /* The thread's own. */
    char **environment;
    int64_t silent_ns, spawned_ns;
    unsigned said;
};

/* The follower is never freed: its thread is not waited for. */
int follower_start(struct follower *follower);

/*
 * Copies the account, and returns the time that it stands for: now, or the step's end. If asked to,
 * and only while answers have been prompt, it first waits up to 0.25 s for a fresh reading. All
 * such waits together take at most 0.5 s and a tenth of the time.
 */
int64_t follower_look(struct follower *follower, bool waits, struct account *account);

/* Tells the agent that the step is over, and ends the stand-in. Further calls do nothing. */
void follower_stop(struct follower *follower);
