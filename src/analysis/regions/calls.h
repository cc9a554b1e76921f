/* Pairs a host's marks into calls, and measures them against its curve. */
#pragma once

#include "analysis/curve.h"
#include "analysis/lookup.h"
#include "analysis/regions/regions.h"

/* While a call is open, end_ns holds what its track had as `open` before it began. */
struct call {
    int64_t begin_ns, end_ns;
};

/* One thread's calls of one region, in order of beginning. */
struct track {
    size_t region;
    uint32_t rank;
    struct call *calls;
    size_t count, capacity;
    size_t open; /* the innermost open call's place plus one, or 0 */
    int64_t last_ns;
    uint64_t stray_ends;
};

struct lost_marks {
    uint64_t count;
    char reason[256];
};

/* All zero when empty. */
struct calls {
    char (*names)[REGION_NAME_SIZE];
    size_t name_count;
    struct track *tracks;
    size_t track_count;
    struct lookup by_text, by_number, by_thread;
    struct lost_marks *losses;
    size_t loss_count;
    bool out_of_memory;
};

/* As in a sink. */
void calls_name(struct calls *calls, uint32_t number, const char *text);
void calls_add(struct calls *calls, const struct mark *marks, size_t count);
void calls_lose(struct calls *calls, uint64_t count, const char *reason);

/* Ends the calls that are still open, and tells how many there were. */
uint64_t track_close(struct track *track, int64_t end_ns);

/* Gives the result its regions and their warnings. It leaves in the tracks only the spans
 * that the calls cover, which lie in the window and, within a region, apart. */
int calls_measure(struct calls *calls, const struct inventory *inventory, const struct load *load,
                  struct host_result *result);

void calls_clear(struct calls *calls);
