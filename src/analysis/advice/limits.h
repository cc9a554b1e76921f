/* The thresholds of advice, and their options, which jobwatt and the server share. */
#pragma once

#include "base/config.h"

struct advice_limits {
    double min_runtime_s;
    double tail_pct, idle_gpu_pct, busy_gpu_pct, gpu_memory_pct;
    double imbalance_pct, cores_pct, memory_pct, throttling_pct;
    unsigned skipped; /* 1 << kind */
};

#define ADVICE_OPTION_COUNT 10

// clang-format off
#define ADVICE_PERCENT(commands, key, fallback, help) \
    {"advice_" key, OPTION_NUMBER, commands, "PERCENT", fallback, help, 0, 100, .recorded = true}

/* So many entries of a table of options, in the order of the limits. */
#define ADVICE_OPTIONS(commands)                                                                  \
    {"advice_min_runtime", OPTION_NUMBER, commands, "SECONDS", "300",                             \
     "advise only on jobs, and idle tails, longer than this", 0, 1e9, .recorded = true},          \
    ADVICE_PERCENT(commands, "tail", "10", "an idle tail is long above this part of the run"),    \
    ADVICE_PERCENT(commands, "idle_gpu", "10", "a GPU is idle below this utilisation"),           \
    ADVICE_PERCENT(commands, "busy_gpu", "50", "a GPU is never too large from this one on"),      \
    ADVICE_PERCENT(commands, "gpu_memory", "40", "else it is, with a peak below this part"),      \
    ADVICE_PERCENT(commands, "imbalance", "25", "by which the mean node may trail the busiest"),  \
    ADVICE_PERCENT(commands, "cores", "40", "cores are unused below this utilisation"),           \
    ADVICE_PERCENT(commands, "memory", "25", "memory is unused with a peak below this part"),     \
    ADVICE_PERCENT(commands, "throttling", "25", "of the time for which heat may slow a GPU down"), \
    {"advice_skip", OPTION_TEXT, commands, "KINDS", NULL,                                         \
     "never give these kinds of advice, such as timeout,throttling; or all", .max = 255,          \
     .recorded = true}
// clang-format on

/* From the settings of those options. -EINVAL for an unknown kind. */
int advice_limits_read(const struct setting *settings, struct advice_limits *limits,
                       struct error *err);
