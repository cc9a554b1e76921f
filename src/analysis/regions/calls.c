#include "analysis/regions/calls.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"

#define MOST_REASONS 16
#define RECENT_TRACKS 16
#define HUGE_PAGE_CALLS 262144
#define PREFAULTED_CALLS 4096 /* a power of two, as a track's capacity is */

static int add_name(struct calls *calls, uint32_t number, const char name[REGION_NAME_SIZE])
{
    uint64_t key = text_hash(0, name);
    size_t region;
    while ((region = lookup_find(&calls->by_text, key)) != LOOKUP_NONE &&
           strcmp(calls->names[region], name) != 0)
        key++;
    if (region == LOOKUP_NONE) {
        region = calls->name_count;
        if (!ARRAY_ADD(calls->names, calls->name_count))
            return -ENOMEM;
        memcpy(calls->names[region], name, REGION_NAME_SIZE);
        if (lookup_add(&calls->by_text, key, region) < 0)
            return -ENOMEM;
    }
    return lookup_add(&calls->by_number, number, region);
}

void calls_name(struct calls *calls, uint32_t number, const char *text)
{
    char name[REGION_NAME_SIZE] = "";
    TEXT_COPY(name, text[0] ? text : "(unnamed)");
    if (lookup_find(&calls->by_number, number) == LOOKUP_NONE)
        calls->out_of_memory |= add_name(calls, number, name) < 0;
}

void calls_lose(struct calls *calls, uint64_t count, const char *reason)
{
    struct lost_marks loss = {count};
    TEXT_COPY(loss.reason, reason);
    for (size_t i = 0; i < calls->loss_count; i++) {
        if (strcmp(calls->losses[i].reason, loss.reason) == 0 || i + 1 == MOST_REASONS) {
            calls->losses[i].count += count;
            return;
        }
    }
    struct lost_marks *slot = ARRAY_ADD(calls->losses, calls->loss_count);
    if (slot)
        *slot = loss;
    calls->out_of_memory |= !slot;
}

static struct track *find_track(struct calls *calls, const struct mark *mark)
{
    size_t region = lookup_find(&calls->by_number, mark->name);
    if (region == LOOKUP_NONE) {
        calls_lose(calls, 1, "the name of their region is missing from the recording");
        return NULL;
    }
    uint64_t key = (uint64_t)region << 32 | mark->thread;
    size_t place = lookup_find(&calls->by_thread, key);
    if (place != LOOKUP_NONE)
        return &calls->tracks[place];
    struct track *track = ARRAY_ADD(calls->tracks, calls->track_count);
    if (!track || lookup_add(&calls->by_thread, key, calls->track_count - 1) < 0) {
        calls->out_of_memory = true;
        return NULL;
    }
    *track = (struct track){.region = region, .rank = mark->rank, .last_ns = INT64_MIN};
    return track;
}

/* A loop marks the same few regions again and again. */
struct recent_track {
    uint32_t name, thread;
    size_t after; /* its place plus one, or 0 */
};

static inline struct track *recall_track(struct calls *calls, const struct mark *mark,
                                         struct recent_track *recent)
{
    if (recent->after && recent->name == mark->name && recent->thread == mark->thread)
        return &calls->tracks[recent->after - 1];
    struct track *track = find_track(calls, mark);
    if (track)
        *recent =
            (struct recent_track){mark->name, mark->thread, (size_t)(track - calls->tracks) + 1};
    return track;
}

static void advise(struct call *calls, size_t count, int advice)
{
    size_t offset = (uintptr_t)calls % (size_t)getpagesize();
    madvise((char *)calls - offset, offset + count * sizeof *calls, advice);
}

/* A fault for each small page would cost more than the pairing does. */
static void prefault(struct track *track)
{
    if (track->count >= HUGE_PAGE_CALLS && track->count == track->capacity / 2)
        advise(track->calls, track->capacity, MADV_HUGEPAGE);
#ifdef MADV_POPULATE_WRITE
    advise(&track->calls[track->count], PREFAULTED_CALLS, MADV_POPULATE_WRITE);
#endif
}

static bool begin_call(struct track *track, int64_t time_ns)
{
    if (track->count == track->capacity) {
        size_t capacity = track->capacity ? 2 * track->capacity : 4;
        struct call *bigger = reallocarray(track->calls, capacity, sizeof *bigger);
        if (!bigger)
            return false;
        track->calls = bigger;
        track->capacity = capacity;
    }
    if (track->count % PREFAULTED_CALLS == 0 && track->count)
        prefault(track);
    track->calls[track->count++] = (struct call){time_ns, (int64_t)track->open};
    track->open = track->count;
    return true;
}

static void end_call(struct track *track, int64_t time_ns)
{
    struct call *call = &track->calls[track->open - 1];
    track->open = (size_t)call->end_ns;
    call->end_ns = time_ns;
}

void calls_add(struct calls *calls, const struct mark *marks, size_t count)
{
    struct recent_track recent[RECENT_TRACKS] = {0};
    for (const struct mark *mark = marks; mark < marks + count && !calls->out_of_memory; mark++) {
        struct track *track = recall_track(calls, mark, &recent[mark->name % RECENT_TRACKS]);
        if (!track)
            continue;
        track->last_ns = mark->time_ns > track->last_ns ? mark->time_ns : track->last_ns;
        if (mark->begins)
            calls->out_of_memory = !begin_call(track, track->last_ns);
        else if (track->open)
            end_call(track, track->last_ns);
        else
            track->stray_ends++;
    }
}

uint64_t track_close(struct track *track, int64_t end_ns)
{
    uint64_t count = 0;
    for (; track->open; count++)
        end_call(track, end_ns > track->last_ns ? end_ns : track->last_ns);
    return count;
}

void calls_clear(struct calls *calls)
{
    for (size_t i = 0; i < calls->track_count; i++)
        free(calls->tracks[i].calls);
    free(calls->tracks);
    free(calls->names);
    free(calls->losses);
    lookup_clear(&calls->by_text);
    lookup_clear(&calls->by_number);
    lookup_clear(&calls->by_thread);
    *calls = (struct calls){0};
}
