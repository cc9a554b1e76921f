#include "agent/books/trail.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "ledger/message.h"

/* Over a longer interval, a flat line would claim more than is known. */
#define LONGEST_NS (120 * NS_PER_S)

void trail_init(struct trail *trail, enum ledger_quantity quantity, const char *device,
                unsigned step_s)
{
    *trail = (struct trail){.series = {.quantity = quantity, .step_s = step_s}};
    TEXT_COPY(trail->series.device, device);
}

void trail_clear(struct trail *trail)
{
    free(trail->series.values);
    trail->series.values = NULL;
    trail->series.value_count = 0;
}

static bool keeps_highest(const struct trail *trail)
{
    return trail->series.quantity == QUANTITY_MEMORY ||
           trail->series.quantity == QUANTITY_TEMPERATURE;
}

ON_TICK void trail_finish(struct trail *trail)
{
    struct ledger_series *series = &trail->series;
    if (trail->weight <= 0)
        return;
    double value = keeps_highest(trail) ? trail->sum : trail->sum / trail->weight;
    trail->sum = trail->weight = 0;
    uint64_t start_s = (uint64_t)(trail->open_ns / NS_PER_S);
    if (!series->value_count)
        series->start_s = start_s;
    uint64_t place = (start_s - series->start_s) / series->step_s;
    while (place < LEDGER_MAX_VALUES && series->value_count <= place) {
        uint64_t *point = ARRAY_ADD(series->values, series->value_count);
        if (!point)
            return;
        *point = series->value_count <= place ? LEDGER_UNKNOWN
                                              : (uint64_t)figure_clamp(value + 0.5, 0, 1e15);
    }
}

ON_TICK void trail_add(struct trail *trail, int64_t from_ns, int64_t to_ns, double value)
{
    int64_t step_ns = (int64_t)trail->series.step_s * NS_PER_S;
    if (isnan(value) || to_ns - from_ns > LONGEST_NS || from_ns < 0)
        return;
    while (from_ns < to_ns) {
        /* A clock that is being slewed may lap a little over the last interval. */
        if (from_ns >= trail->open_ns + step_ns || from_ns < trail->open_ns - step_ns) {
            trail_finish(trail);
            trail->open_ns = from_ns / step_ns * step_ns;
        }
        int64_t until_ns = to_ns < trail->open_ns + step_ns ? to_ns : trail->open_ns + step_ns;
        double weight = (double)(until_ns - from_ns);
        if (!keeps_highest(trail))
            trail->sum += value * weight;
        else if (value > trail->sum)
            trail->sum = value;
        trail->weight += weight;
        from_ns = until_ns;
    }
}

bool trail_lend(const struct trail *trail, struct ledger_series **curves, size_t *count)
{
    if (!trail->series.value_count)
        return true;
    struct ledger_series *series = ARRAY_ADD(*curves, *count);
    if (series)
        *series = trail->series;
    return series;
}

unsigned trail_step_s(int64_t period_ns)
{
    unsigned step_s = 1;
    while (step_s < LEDGER_QUARTER_S &&
           (step_s * NS_PER_S < period_ns || LEDGER_QUARTER_S % step_s))
        step_s++;
    return step_s;
}
