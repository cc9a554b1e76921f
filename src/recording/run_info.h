/* What a recording says of its run, besides the samples. */
#pragma once

#include "base/text.h"
#include "channel/host_info.h"

/* A setting that reports depend on, with the rank of the place that it came from. */
struct recorded_setting {
    char key[32];
    char value[512];
    int origin;
};

#define MAX_RECORDED_SETTINGS 40

/* Empty for a command that no parallel launcher started. */
struct launch_info {
    char launcher[16];
    unsigned rank_count; /* in the whole launch; 0 if unknown */
    char
        hosts[4096]; /* all that should take part, as Slurm writes them (n[1-4],m7); may be empty */
};

struct run_info {
    char app[256];
    char run_id[256];
    char command[2048];          /* quoted as for a shell, and cut to fit */
    unsigned round, round_count; /* the first is 0; how many were planned, or 0 */
    /*
     * Ranks that see other GPUs than the node's first rank have them sampled into an annex: a
     * further recording of the same host and round, on the same clock, with GPU sources only.
     */
    unsigned annex; /* 0 for the host's own recording */
    struct launch_info launch;
    struct host_info host;
    int64_t anchor_unix_ns; /* the wall clock, read once, ... */
    int64_t anchor_ns;      /* ... at this time of the monotonic clock */
    struct recorded_setting settings[MAX_RECORDED_SETTINGS];
    size_t setting_count;
};

void run_info_add_setting(struct run_info *info, const char *key, const char *value, int origin);

/* Empty if there is none. */
const char *run_info_setting(const struct run_info *info, const char *key);

/* A rank that ran on this host. */
struct rank_info {
    unsigned rank;
    bool ended; /* false while it runs, and if it was killed along with its jobwatt */
    int exit_status;
};

/* The status of a process that was attached to: only its parent learns it. */
#define EXIT_UNKNOWN (-1)

struct run_end {
    bool known;
    int64_t time_ns;
    int exit_status; /* after a signal, 128 + its number */
    int signal;      /* 0 if it exited */
};
