/* How long an agent waits before it tries the server again. */
#pragma once

#include "base/clock.h"

#define BACKOFF_FIRST_NS (250 * NS_PER_MS)
#define BACKOFF_LONGEST_NS (120 * NS_PER_S)

/*
 * From half the pause, or from Retry-After if that is longer, to twice as long, as `chance` has it:
 * agents that were turned away together must not come back together. Doubles *pause_ns, which
 * starts at BACKOFF_FIRST_NS, up to two push periods.
 */
static inline int64_t backoff_wait_ns(int64_t *pause_ns, int64_t push_period_ns,
                                      int64_t retry_after_ns, uint16_t chance)
{
    int64_t least_ns = retry_after_ns > *pause_ns / 2 ? retry_after_ns : *pause_ns / 2;
    int64_t longest_ns = 2 * push_period_ns < NS_PER_S             ? NS_PER_S
                         : 2 * push_period_ns < BACKOFF_LONGEST_NS ? 2 * push_period_ns
                                                                   : BACKOFF_LONGEST_NS;
    *pause_ns = 2 * *pause_ns < longest_ns ? 2 * *pause_ns : longest_ns;
    return least_ns + least_ns / UINT16_MAX * chance;
}
