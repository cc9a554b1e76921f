/* What both meters share: which readings to believe, and telling the log of a gap once. */
#pragma once

#include "agent/bmc/bmc.h"

struct told_cause {
    uint64_t hash;
    int64_t time_ns;
    unsigned gap; /* 0: unused */
};

struct bmc_status {
    const struct bmc_context *context;
    const char *name;
    unsigned gaps; /* so far; the latest is still open if `failing` */
    bool failing, owes_recovery;
    int64_t failing_since_ns;
    struct told_cause told[8];
};

static inline const struct bmc_context *bmc_context_of(const struct source_context *base)
{
    return (const struct bmc_context *)base;
}

static inline bool bmc_is_set(const char *text)
{
    return text && text[0];
}

int64_t bmc_now_ns(const struct bmc_context *context);
int64_t bmc_timeout_ns(const struct bmc_settings *settings);

/* -ENODATA for what BMCs answer when they have no reading, or no node can draw. */
int bmc_check_watts(double watts, struct error *err);

void bmc_log(const struct bmc_status *status, const char *format, ...) PRINTF_LIKE(2, 3);

/* After each reading. The cause is NULL if it succeeded; the same fault must give the same text. */
void bmc_note(struct bmc_status *status, const char *cause);
