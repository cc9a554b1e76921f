/* What a recording says of its run, besides the samples. */
#pragma once

#include "base/text.h"
#include "channel/host_info.h"

/* A setting that reports depend on, with the rank of the place that it came from. */
struct recorded_setting {
    char key[32];
    char value[64];
    int origin;
};

#define MAX_RECORDED_SETTINGS 32

struct run_info {
    char app[256];
    char run_id[256];
    char command[2048]; /* quoted as for a shell, and cut to fit */
    unsigned round;
    struct host_info host;
    int64_t anchor_unix_ns; /* the wall clock, read once, ... */
    int64_t anchor_ns;      /* ... at this time of the monotonic clock */
    struct recorded_setting settings[MAX_RECORDED_SETTINGS];
    size_t setting_count;
};

struct run_end {
    bool known;
    int64_t time_ns;
    int exit_status; /* after a signal, 128 + its number */
    int signal;      /* 0 if it exited */
};
