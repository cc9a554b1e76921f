/* A rank's entries and exits become marks again. */
#include <stdlib.h>

#include "cli/perun/replay.h"

/* Calls that overlap, as in recursion or threads, each go to a thread that is free by then. */
#define MOST_LANES 1024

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
            sink->marks_lost(sink->self, 2, "too many calls overlap");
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

static bool is_here(const struct replay_host *host, uint64_t rank)
{
    for (size_t i = 0; i < host->rank_count; i++) {
        if (host->ranks[i] == rank)
            return true;
    }
    return false;
}

void perun_replay_regions(const struct replay_host *host, const struct sink *sink)
{
    uint32_t name = 0, threads = 0;
    PERUN_EACH (region, perun_group(host->round, "regions"), PERUN_GROUP) {
        sink->region_name(sink->self, name, perun_text(region, "id", region->name));
        PERUN_EACH (times, perun_group(region, "raw_data"), PERUN_DATASET) {
            uint64_t rank;
            if (text_to_u64(times->name, &rank) && is_here(host, rank))
                replay_rank(host, times, (struct mark){.name = name, .rank = (uint32_t)rank},
                            &threads, sink);
        }
        name++;
    }
}
