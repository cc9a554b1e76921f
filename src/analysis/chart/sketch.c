#include "analysis/chart/sketch.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/figure.h"
#include "base/clock.h"

#define MOST_WAITING 1024

/*
 * Over less than several of its steps, a counter gives false peaks. RAPL steps each millisecond,
 * the kernel's CPU time every ten, and GPUs and Cray's blades every hundred.
 */
#define SHORTEST_FOR_RAPL_NS (9 * NS_PER_MS)
#define SHORTEST_FOR_CPU_TIME_NS (90 * NS_PER_MS)
#define SHORTEST_FOR_OTHERS_NS (450 * NS_PER_MS)

static const struct sketch_bin empty_bin = {.low = NAN, .high = NAN, .at_peak = NAN};

static int64_t shortest_ns(const struct device *device, enum metric metric, int64_t period_ns)
{
    bool is_rapl =
        (device->kind == DEVICE_CPU || device->kind == DEVICE_DRAM) && device->rank <= RANK_PERF;
    int64_t least_ns = metric != METRIC_ENERGY ? SHORTEST_FOR_CPU_TIME_NS
                       : is_rapl               ? SHORTEST_FOR_RAPL_NS
                                               : SHORTEST_FOR_OTHERS_NS;
    /* A run's last interval may be of any length. */
    int64_t half_ns = (period_ns < NS_PER_S ? period_ns : NS_PER_S) / 2;
    return half_ns > least_ns ? half_ns : least_ns;
}

void sketchbook_follow(struct sketchbook *book, struct tally *tally, const struct catalog *catalog)
{
    const struct device *device = &catalog->devices[tally->channel.device];
    enum metric metric = tally->channel.metric;
    if (!book->highest)
        book->highest = calloc(book->bin_count, sizeof *book->highest);
    struct sketch *sketch =
        book->highest ? malloc(sizeof *sketch + book->bin_count * sizeof *sketch->bins) : NULL;
    if (!sketch) {
        book->out_of_memory = true;
        return;
    }
    *sketch = (struct sketch){
        .book = book,
        .next = book->first,
        .tally = tally,
        .device = device,
        .shortest_ns = tally->channel.kind == CHANNEL_COUNTER
                           ? shortest_ns(device, metric, catalog->period_ns)
                           : 0,
        .is_part = book->finds_peaks && device->kind < DEVICE_NODE &&
                   (metric == METRIC_ENERGY || metric == METRIC_POWER),
    };
    for (size_t i = 0; i < book->bin_count; i++)
        sketch->bins[i] = empty_bin;
    book->first = tally->trace.sketch = sketch;
    if (sketch->is_part) {
        sketch->next_part = book->parts;
        book->parts = sketch;
    }
}

static inline void widen_range(struct sketch_bin *bin, float low, float high)
{
    if (isnan(bin->low) || low < bin->low)
        bin->low = low;
    if (isnan(bin->high) || high > bin->high)
        bin->high = high;
}

static void move_bin(struct sketchbook *book, size_t from, size_t to)
{
    bool higher = book->highest[from] > book->highest[to];
    for (struct sketch *sketch = book->first; sketch; sketch = sketch->next) {
        struct sketch_bin *source = &sketch->bins[from], *bin = &sketch->bins[to];
        bin->amount += source->amount;
        bin->read_ns += source->read_ns;
        bin->bridged |= source->bridged;
        widen_range(bin, source->low, source->high);
        if (higher)
            bin->at_peak = source->at_peak;
        *source = empty_bin;
    }
    if (higher)
        book->highest[to] = book->highest[from];
    book->highest[from] = 0;
}

static inline void reach(struct sketchbook *book, int64_t time_ns)
{
    unsigned doublings = 0;
    while ((size_t)(time_ns >> (book->shift + doublings)) >= book->bin_count)
        doublings++;
    for (size_t i = 1; doublings && book->first && i < book->bin_count; i++)
        move_bin(book, i, i >> doublings);
    book->shift += doublings;
}

static void put_in_bins(struct sketch *sketch, const struct stretch *stretch, bool bridged)
{
    reach(sketch->book, stretch->end_ns);
    unsigned shift = sketch->book->shift;
    bool is_level = sketch->tally->tracing == TRACING_LEVEL;
    if (stretch->end_ns == stretch->begin_ns)
        sketch->bins[stretch->end_ns >> shift].amount += stretch->amount;
    for (int64_t from_ns = stretch->begin_ns, to_ns; from_ns < stretch->end_ns; from_ns = to_ns) {
        struct sketch_bin *bin = &sketch->bins[from_ns >> shift];
        int64_t left_ns = (INT64_C(1) << shift) - (from_ns & ((INT64_C(1) << shift) - 1));
        to_ns = stretch->end_ns - from_ns < left_ns ? stretch->end_ns : from_ns + left_ns;
        double first = is_level ? stretch->amount : stretch_rate(stretch, from_ns);
        double last = is_level || stretch->tilt == 0 ? first : stretch_rate(stretch, to_ns);
        bin->amount += (first + last) / 2 * (double)(to_ns - from_ns);
        bin->bridged |= bridged;
        if (bridged)
            continue;
        bin->read_ns += (double)(to_ns - from_ns);
        widen_range(bin, (float)(first < last ? first : last),
                    (float)(first < last ? last : first));
    }
}

static void accept(struct sketch *sketch, const struct stretch *stretch)
{
    struct trace *waiting = &sketch->waiting;
    put_in_bins(sketch, stretch, false);
    if (!sketch->is_part || stretch->end_ns == stretch->begin_ns)
        return;
    trace_add(waiting, *stretch);
    sketch->book->out_of_memory |= waiting->out_of_memory;
    if (waiting->count >= MOST_WAITING)
        sketchbook_sweep(sketch->book, waiting->stretches[MOST_WAITING / 2].end_ns);
}

static void join(struct stretch *to, bool *exists, const struct stretch *next)
{
    *to = (struct stretch){*exists ? to->begin_ns : next->begin_ns, next->end_ns,
                           (*exists ? to->amount : 0) + next->amount};
    *exists = true;
}

static void flush(struct sketch *sketch)
{
    if (sketch->has_growing)
        join(&sketch->ready, &sketch->has_ready, &sketch->growing);
    if (sketch->has_ready)
        accept(sketch, &sketch->ready);
    sketch->has_ready = sketch->has_growing = false;
}

static void add_counted(struct sketch *sketch, const struct stretch *stretch)
{
    if (sketch->has_growing || sketch->has_ready) {
        int64_t end_ns = sketch->has_growing ? sketch->growing.end_ns : sketch->ready.end_ns;
        if (stretch->begin_ns != end_ns)
            flush(sketch);
    }
    join(&sketch->growing, &sketch->has_growing, stretch);
    /* Ending where the counter has just moved, it holds whole steps. */
    int64_t span_ns = sketch->growing.end_ns - sketch->growing.begin_ns;
    if (span_ns < (stretch->amount > 0 ? 1 : 2) * sketch->shortest_ns)
        return;
    if (sketch->has_ready)
        accept(sketch, &sketch->ready);
    sketch->ready = sketch->growing;
    sketch->has_ready = true;
    sketch->has_growing = false;
}

void sketch_add(struct sketch *sketch, struct stretch stretch)
{
    /* A tally books an interval's time before it traces the interval. */
    bool bridged = sketch->tally->bridged_ns != sketch->bridged_ns;
    sketch->bridged_ns = sketch->tally->bridged_ns;
    stretch.begin_ns -= sketch->book->from_ns;
    stretch.end_ns -= sketch->book->from_ns;
    if (bridged)
        put_in_bins(sketch, &stretch, true);
    else if (sketch->shortest_ns)
        add_counted(sketch, &stretch);
    else
        accept(sketch, &stretch);
}

int sketchbook_finish(struct sketchbook *book, int64_t length_ns)
{
    reach(book, length_ns);
    for (struct sketch *sketch = book->first; sketch; sketch = sketch->next)
        flush(sketch);
    sketchbook_sweep(book, length_ns);
    return book->out_of_memory ? -ENOMEM : 0;
}

void sketchbook_clear(struct sketchbook *book)
{
    for (struct sketch *sketch = book->first, *next; sketch; sketch = next) {
        next = sketch->next;
        trace_clear(&sketch->waiting);
        free(sketch);
    }
    free(book->highest);
    *book = (struct sketchbook){0};
}
