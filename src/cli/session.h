/* One recording in the making: its description, its file, and the sampler that fills it. */
#pragma once

#include "cli/child.h"
#include "cli/history_sum.h"
#include "cli/sampling.h"
#include "cli/stacks/sampling.h"
#include "recording/writer.h"

/* How often sampler_watch wants calling. */
#define SESSION_WATCH_NS (5 * NS_PER_S)

/* The sampler's threads point into it, so it stays where it is. */
struct session {
    const struct config *config;
    struct run_info info;
    struct sampling sampling;
    char folder[PATH_MAX]; /* empty if the disk had no room for it */
    char key[256];         /* shared by all that record into one folder; empty if we alone do */
    bool key_repeats;      /* a later launch may have the same key */
    char note[512];        /* a warning for the report, or empty */
    int fd;
    int save_failure; /* why some of the recording is not on disk */
    struct recording_writer *writer;
    struct sampler *sampler;
    int64_t start_ns;
    struct history_sum earlier_runs;
    struct stack_sampling stacks;
    bool has_snapshot; /* of the NICs, from this round's start */
    /*
     * Optional: ends publish_run, in whichever process comes to make the report, and tells of its
     * warnings. The report is NULL if none could be made.
     */
    void (*sequel)(const struct report *report, void *context);
    void *sequel_context;
};

/* Checks the options and fills info, naming the run after argv. Fails with a usage error. */
int session_describe(struct session *session, const struct config *config, char *const *argv,
                     struct error *err);

/* Fails as session_open would for want of a folder, and leaves nothing behind. */
int session_check_folder(const struct session *session, struct error *err);

/*
 * Makes or joins the folder, unless there is one, and starts opening the sources. A full disk is
 * no failure: the recording then stays in memory. Block the signals first.
 */
int session_open(struct session *session, struct error *err);

/* Waits a short while for the first readings, and starts the ticks. */
void session_start(struct session *session);

/* After the start: has the profilers follow the ranks that are about to be let go. */
void session_follow_ranks(struct session *session);

/* When to call sampler_watch next: soon at first, and then every SESSION_WATCH_NS. */
int64_t session_watch_in_ns(const struct session *session);

/* Takes the last readings and completes the recording. */
void session_stop(struct session *session, const struct child_end *end);

/* Makes way for another round. Not needed before exiting. */
void session_close(struct session *session);

/* Removes the recording, and the folder if it has no other, of a run that never began. */
void session_discard(struct session *session);
