/*
 * The highest power of all meters at one moment. Their own peaks cannot be added up, as they may
 * not coincide. Which meters count is settled only at the end, so the moment is chosen by a likely
 * set of them, and every meter's rate at that moment is kept.
 */
#include <math.h>
#include <string.h>

#include "analysis/chart/sketch.h"

static bool is_live(const struct sketch *sketch)
{
    return sketch->waiting.count && sketch->tally->amount && sketch->device->share_num;
}

static bool is_better(const struct sketch *other, const struct sketch *sketch)
{
    if (other->device == sketch->device)
        return other != sketch && other->tally->channel.metric == METRIC_ENERGY &&
               other->tally->amount > sketch->tally->amount / 2;
    return other->device->kind == sketch->device->kind &&
           other->device->rank < sketch->device->rank;
}

static void choose_weights(struct sketchbook *book)
{
    for (struct sketch *sketch = book->parts; sketch; sketch = sketch->next_part) {
        bool counts = is_live(sketch);
        for (struct sketch *other = book->parts; other; other = other->next_part)
            counts = counts && !(is_live(other) && is_better(other, sketch));
        sketch->weight = counts ? (double)sketch->device->share_num / sketch->device->share_den : 0;
    }
}

/* A gauge is highest at a reading. A counter's middle avoids slivers between two sources' ticks. */
static int64_t next_moment(const struct sketch *sketch, int64_t from_ns)
{
    for (size_t i = sketch->cursor; i < sketch->waiting.count; i++) {
        const struct stretch *stretch = &sketch->waiting.stretches[i];
        int64_t moment_ns = stretch->begin_ns + (stretch->end_ns - stretch->begin_ns) / 2;
        if (sketch->tally->channel.kind != CHANNEL_COUNTER)
            moment_ns = stretch->begin_ns >= from_ns ? stretch->begin_ns : stretch->end_ns;
        if (moment_ns >= from_ns)
            return moment_ns;
    }
    return INT64_MAX;
}

static double rate_at(struct sketch *sketch, int64_t time_ns)
{
    const struct trace *waiting = &sketch->waiting;
    while (sketch->cursor < waiting->count && waiting->stretches[sketch->cursor].end_ns < time_ns)
        sketch->cursor++;
    if (sketch->cursor == waiting->count || waiting->stretches[sketch->cursor].begin_ns > time_ns)
        return NAN;
    return stretch_rate(&waiting->stretches[sketch->cursor], time_ns);
}

static void visit(struct sketchbook *book, int64_t time_ns)
{
    double sum = 0;
    for (struct sketch *sketch = book->parts; sketch; sketch = sketch->next_part) {
        sketch->rate = rate_at(sketch, time_ns);
        sum += isnan(sketch->rate) ? 0 : sketch->weight * sketch->rate;
    }
    size_t bin = (size_t)(time_ns >> book->shift);
    if (sum <= book->highest[bin])
        return;
    book->highest[bin] = (float)sum;
    for (struct sketch *sketch = book->parts; sketch; sketch = sketch->next_part)
        sketch->bins[bin].at_peak = (float)sketch->rate;
}

void sketchbook_sweep(struct sketchbook *book, int64_t until_ns)
{
    choose_weights(book);
    for (;;) {
        int64_t time_ns = INT64_MAX;
        for (struct sketch *sketch = book->parts; sketch; sketch = sketch->next_part) {
            int64_t own_ns = sketch->weight > 0 ? next_moment(sketch, book->swept_ns) : INT64_MAX;
            time_ns = own_ns < time_ns ? own_ns : time_ns;
        }
        if (time_ns > until_ns || time_ns == INT64_MAX)
            break;
        visit(book, time_ns);
        book->swept_ns = time_ns + 1;
    }
    for (struct sketch *sketch = book->parts; sketch; sketch = sketch->next_part) {
        struct trace *waiting = &sketch->waiting;
        rate_at(sketch, until_ns);
        waiting->count -= sketch->cursor;
        if (sketch->cursor)
            memmove(waiting->stretches, waiting->stretches + sketch->cursor,
                    waiting->count * sizeof *waiting->stretches);
        sketch->cursor = 0;
    }
}
