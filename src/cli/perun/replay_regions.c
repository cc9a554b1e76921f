/* A rank's entries and exits become marks again. */
#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "cli/perun/replay.h"

/* Calls that overlap, as in recursion or threads, each go to a thread that is free by then. */
#define MOST_LANES 1024

struct rank_calls {
    uint64_t rank;
    uint32_t region;
    const struct perun_item *times;
};

static void replay_rank(const struct replay_host *host, const struct perun_item *times,
                        struct mark mark, uint32_t *threads, const struct sink *sink)
{
    int64_t free_from_ns[MOST_LANES];
    uint32_t lanes = 0;
    union perun_value *values = perun_fetch(host->tree, times);
    for (size_t i = 0; values && i < times->array.count; i += 2) {
        struct mark pair[2] = {mark, mark};
        bool has_end = i + 1 < times->array.count;
        if (!replay_time(perun_to_double(times->type, values[i]), &pair[0].time_ns) ||
            !replay_time(perun_to_double(times->type, values[i + has_end]), &pair[1].time_ns)) {
            sink->marks_lost(sink->self, 2, "their times are not sane numbers");
            continue;
        }
        uint32_t lane = 0;
        while (lane < lanes && free_from_ns[lane] > pair[0].time_ns)
            lane++;
        if (lane == MOST_LANES) {
            sink->marks_lost(sink->self, 2, "over 1,024 calls of a rank overlap");
            continue;
        }
        lanes += lane == lanes;
        if (pair[1].time_ns < pair[0].time_ns)
            pair[1].time_ns = pair[0].time_ns;
        free_from_ns[lane] = pair[1].time_ns;
        pair[0].begins = true;
        pair[0].thread = pair[1].thread = *threads + lane;
        sink->marks(sink->self, pair, 1 + has_end);
    }
    *threads += lanes;
    free(values);
}

static int compare_calls(const void *left, const void *right)
{
    const struct rank_calls *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->region > b->region) - (a->region < b->region);
}

int perun_replay_list_calls(struct replay_host *host)
{
    uint32_t number = 0;
    host->calls = NULL;
    host->call_count = 0;
    PERUN_EACH (region, perun_group(host->round, "regions"), PERUN_GROUP) {
        PERUN_EACH (times, perun_group(region, "raw_data"), PERUN_DATASET) {
            uint64_t rank;
            if (!text_to_u64(times->name, &rank))
                continue;
            struct rank_calls *calls = ARRAY_ADD(host->calls, host->call_count);
            if (!calls)
                return -ENOMEM;
            *calls = (struct rank_calls){rank, number, times};
        }
        number++;
    }
    if (host->call_count)
        qsort(host->calls, host->call_count, sizeof *host->calls, compare_calls);
    return 0;
}

static size_t find_rank(const struct replay_host *host, unsigned rank)
{
    size_t first = 0;
    for (size_t end = host->call_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (host->calls[middle].rank < rank)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

void perun_replay_regions(const struct replay_host *host, const struct sink *sink)
{
    uint32_t number = 0, threads = 0;
    PERUN_EACH (region, perun_group(host->round, "regions"), PERUN_GROUP)
        sink->region_name(sink->self, number++, perun_text(region, "id", region->name));
    for (size_t i = 0; i < host->ranks.count; i++) {
        unsigned rank = host->ranks.items[i];
        for (size_t k = find_rank(host, rank); k < host->call_count && host->calls[k].rank == rank;
             k++)
            replay_rank(host, host->calls[k].times,
                        (struct mark){.name = host->calls[k].region, .rank = rank}, &threads, sink);
    }
}
