/* The shared-node rule, in integers: what is handed out adds up to what was there, exactly. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The part of an amount that falls between two places in a span. Adjoining parts add up. */
uint64_t divide_portion(uint64_t amount, uint64_t from, uint64_t to, uint64_t span);

/*
 * Adds to each share its weight's part of the total, and returns the rest. The weights count
 * against `whole`, or against their own sum, which fits in 64 bits, if that is more.
 */
uint64_t divide_by_weight(uint64_t total, const uint64_t *weights, size_t count, uint64_t whole,
                          uint64_t *shares);

/* One meter in one interval. */
struct pool {
    uint64_t energy_uj;
    uint64_t at_rest_uj; /* what it would have been with nothing running */
    uint64_t capacity;   /* in the unit of what the jobs hold */
    uint64_t used;       /* by all processes, in the unit of what the jobs use */
};

struct leftover {
    uint64_t idle_uj, system_uj;
};

/*
 * Energy at rest goes by what each job holds, and the part that none holds is idle. The energy
 * above that goes by what each uses, and the part of other processes is the system's.
 */
struct leftover divide_pool(const struct pool *pool, const uint64_t *held, const uint64_t *used,
                            size_t count, uint64_t *shares_uj);
