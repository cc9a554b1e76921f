#include "analysis/attribution/divide.h"

#include "base/error.h"

ON_TICK static uint64_t up_to(uint64_t amount, uint64_t place, uint64_t span)
{
    if (place >= span)
        return amount;
    return place ? (uint64_t)((unsigned __int128)amount * place / span) : 0;
}

ON_TICK uint64_t divide_portion(uint64_t amount, uint64_t from, uint64_t to, uint64_t span)
{
    return up_to(amount, to, span) - (from ? up_to(amount, from, span) : 0);
}

static uint64_t sum_of(const uint64_t *weights, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i];
    return sum;
}

/* Each share is the growth of a running one, so no rounding is lost and none is off by 1 or more.
 */
ON_TICK uint64_t divide_by_weight(uint64_t total, const uint64_t *weights, size_t count,
                                  uint64_t whole, uint64_t *shares)
{
    uint64_t sum = sum_of(weights, count), place = 0, given = 0;
    whole = sum > whole ? sum : whole;
    for (size_t i = 0; total && i < count; i++) {
        if (!weights[i])
            continue;
        uint64_t so_far = up_to(total, place += weights[i], whole);
        shares[i] += so_far - given;
        given = so_far;
    }
    return total - given;
}

ON_TICK struct leftover divide_pool(const struct pool *pool, const uint64_t *held,
                                    const uint64_t *used, size_t count, uint64_t *shares_uj)
{
    uint64_t at_rest_uj = pool->at_rest_uj < pool->energy_uj ? pool->at_rest_uj : pool->energy_uj;
    /* Where nothing ran at all, whatever was drawn was drawn at rest. */
    if (!pool->used && !sum_of(used, count))
        at_rest_uj = pool->energy_uj;
    struct leftover left;
    left.idle_uj = divide_by_weight(at_rest_uj, held, count, pool->capacity, shares_uj);
    left.system_uj =
        divide_by_weight(pool->energy_uj - at_rest_uj, used, count, pool->used, shares_uj);
    return left;
}
