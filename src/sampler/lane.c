#include "sampler/lane.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "channel/delta.h"

#define SLOW_READ_NS (50 * NS_PER_MS)
#define SLOW_READS_TOLERATED 2
#define FAILURES_TOLERATED 8
#define MAX_BACKOFF_NS NS_PER_S

static _Thread_local volatile bool in_source;

void sampler_park_if_in_source(void)
{
    while (in_source)
        pause();
}

static int64_t now(const struct sampler *sampler)
{
    return sampler->config.clock->now_ns(sampler->config.clock);
}

static unsigned number_of(const struct sampler *sampler, const struct slot *slot)
{
    return (unsigned)(slot - sampler->slots);
}

static void enter_source(struct lane *lane, struct slot *slot, int64_t time_ns)
{
    lane->inside = slot;
    lane->inside_since_ns = time_ns;
    pthread_mutex_unlock(&lane->sampler->mutex);
    in_source = true;
}

static void leave_source(struct lane *lane)
{
    in_source = false;
    pthread_mutex_lock(&lane->sampler->mutex);
    lane->inside = NULL;
}

static void announce(struct sampler *sampler, const struct slot *slot, struct catalog *catalog)
{
    TEXT_COPY(catalog->source, slot->ops->name);
    pthread_mutex_lock(&sampler->sink_mutex);
    if (!sampler->sink_closed)
        sampler->config.sink.source(sampler->config.sink.self, number_of(sampler, slot), catalog);
    pthread_mutex_unlock(&sampler->sink_mutex);
}

void lane_announce_failure(struct sampler *sampler, const struct slot *slot,
                           enum source_state state, const char *reason)
{
    struct catalog catalog = {.state = state};
    if (state == SOURCE_FAILED)
        catalog.unseen = slot->ops->unseen_if_silent;
    TEXT_COPY(catalog.reason, reason);
    announce(sampler, slot, &catalog);
}

static bool is_needless(const struct sampler *sampler, const struct slot *slot)
{
    for (const struct slot *other = sampler->slots; slot->ops->fallback_for && other < slot;
         other++) {
        if (strcmp(other->ops->name, slot->ops->fallback_for) == 0)
            return other->state == SLOT_OPEN && other->has_meter;
    }
    return false;
}

/* A whole number of the user's periods where it can be, so that sources share their wake-ups. */
static int64_t period_for(const struct slot *slot, const struct catalog *catalog, int64_t wanted_ns)
{
    int64_t period_ns = wanted_ns;
    if (period_ns < slot->ops->min_period_ns)
        period_ns *= (slot->ops->min_period_ns + wanted_ns - 1) / wanted_ns;
    for (size_t i = 0; i < catalog->channel_count; i++) {
        int64_t longest_ns = channel_longest_period_ns(&catalog->channels[i]);
        period_ns = longest_ns < period_ns ? longest_ns : period_ns;
    }
    return period_ns;
}

static int call_open(const struct sampler *sampler, struct slot *slot, struct catalog *catalog)
{
    struct error err = {""};
    int rc = slot->ops->open(sampler->config.context, catalog, &slot->source, &err);
    if (rc == 0) {
        slot->readings = calloc(catalog->channel_count + 1, sizeof *slot->readings);
        if (slot->readings && !catalog->out_of_memory)
            return 0;
        slot->ops->close(slot->source);
        rc = error_no_memory(&err);
    }
    catalog_clear(catalog);
    TEXT_COPY(catalog->reason, err.text);
    catalog->state = rc == -ENODEV                   ? SOURCE_ABSENT
                     : rc == -EACCES || rc == -EPERM ? SOURCE_DENIED
                                                     : SOURCE_FAILED;
    return rc;
}

static void open_slot(struct lane *lane, struct slot *slot)
{
    struct sampler *sampler = lane->sampler;
    struct catalog catalog = {0};
    bool needless = is_needless(sampler, slot), opened = false;
    enter_source(lane, slot, now(sampler));
    if (needless) {
        catalog.state = SOURCE_EXCLUDED;
        TEXT_COPY(catalog.reason, "not needed: a better source works");
    } else {
        opened = call_open(sampler, slot, &catalog) == 0;
    }
    in_source = false;
    catalog.period_ns = period_for(slot, &catalog, sampler->config.period_ns);
    announce(sampler, slot, &catalog);
    leave_source(lane);

    slot->state = opened ? SLOT_OPEN : SLOT_CLOSED;
    slot->period_ns = catalog.period_ns;
    slot->channel_count = catalog.channel_count;
    for (size_t i = 0; i < catalog.channel_count; i++)
        slot->has_meter |= catalog.devices[catalog.channels[i].device].kind < METERED_KINDS;
    catalog_clear(&catalog);
    if (!slot->channel_count && !lane->shared)
        wakeup_all(&sampler->progress);
}

/* The first moment after time_ns on the grid that began at the start: late ticks add no drift. */
static int64_t next_tick(const struct sampler *sampler, int64_t time_ns, int64_t period_ns)
{
    int64_t elapsed_ns = time_ns > sampler->start_ns ? time_ns - sampler->start_ns : 0;
    return sampler->start_ns + (elapsed_ns / period_ns + 1) * period_ns;
}

static void schedule(const struct sampler *sampler, struct slot *slot, int64_t time_ns)
{
    bool any_valid = false;
    for (size_t i = 0; !any_valid && i < slot->channel_count; i++)
        any_valid = slot->readings[i].valid;
    slot->failures = any_valid ? 0 : slot->failures + 1;
    int64_t period_ns = slot->period_ns;
    for (unsigned i = FAILURES_TOLERATED; i < slot->failures && period_ns * 2 <= MAX_BACKOFF_NS;
         i++)
        period_ns *= 2;
    slot->due_ns = sampler->started ? next_tick(sampler, time_ns, period_ns) : INT64_MAX;
}

static bool is_live(const struct lane *lane, const struct slot *slot)
{
    return slot->lane == lane && slot->state == SLOT_OPEN && slot->channel_count;
}

static void deliver(struct lane *lane, int64_t time_ns, const struct sample *samples, size_t count)
{
    struct sampler *sampler = lane->sampler;
    pthread_mutex_unlock(&sampler->mutex);
    pthread_mutex_lock(&sampler->sink_mutex);
    if (!sampler->sink_closed)
        sampler->config.sink.samples(sampler->config.sink.self, time_ns, samples, count);
    pthread_mutex_unlock(&sampler->sink_mutex);
    pthread_mutex_lock(&sampler->mutex);

    bool answered = false;
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = &sampler->slots[samples[i].source];
        answered |= slot->serving != 0;
        /* Added, since sampler_ask may have excused it from further requests meanwhile. */
        slot->served += slot->serving;
        slot->read_ns = time_ns;
        schedule(sampler, slot, time_ns);
    }
    if (answered)
        wakeup_all(&sampler->progress);
}

/* Reads every source that is due, or has been asked. False if there was none. */
ON_TICK static bool read_due(struct lane *lane)
{
    struct sampler *sampler = lane->sampler;
    struct sample samples[MAX_SOURCES];
    size_t count = 0;
    unsigned request = sampler->request;
    const struct slot *too_slow = NULL;
    int64_t begin_ns = now(sampler), end_ns = begin_ns;
    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++) {
        /* Below 0 if a request has left it out while the sources before it were read. */
        int owed = (int)(request - slot->served);
        bool due = owed > 0 || (!sampler->stopping && slot->due_ns <= begin_ns);
        if (!is_live(lane, slot) || !due)
            continue;
        slot->serving = owed > 0 ? (unsigned)owed : 0;
        bool shared = lane->shared;
        int64_t entered_ns = end_ns;
        enter_source(lane, slot, entered_ns);
        for (size_t i = 0; i < slot->channel_count; i++)
            slot->readings[i].valid = false;
        slot->ops->read(slot->source, slot->readings);
        end_ns = now(sampler);
        leave_source(lane);
        if (shared && !lane->shared)
            count = 0; /* the others have moved on to another lane meanwhile */
        samples[count++] = (struct sample){number_of(sampler, slot), slot->readings};
        slot->slow = end_ns - entered_ns > SLOW_READ_NS ? slot->slow + 1 : 0;
        too_slow = slot->slow > SLOW_READS_TOLERATED ? slot : too_slow;
    }
    if (!count)
        return false;
    deliver(lane, begin_ns, samples, count);
    if (too_slow)
        lane_isolate(lane, too_slow);
    return true;
}

/* Polls if it is time, and returns when the lane next has work. */
static int64_t poll_due(struct lane *lane)
{
    struct sampler *sampler = lane->sampler;
    int64_t next_ns = INT64_MAX;
    if (!sampler->started || sampler->stopping)
        return next_ns;
    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++) {
        if (!is_live(lane, slot))
            continue;
        next_ns = slot->due_ns < next_ns ? slot->due_ns : next_ns;
        if (!slot->ops->poll || slot->period_ns <= sampler->config.poll_period_ns)
            continue;
        int64_t begin_ns = now(sampler);
        if (begin_ns >= lane->poll_due_ns) {
            enter_source(lane, slot, begin_ns);
            slot->ops->poll(slot->source);
            leave_source(lane);
            /* However slow the driver is, polling takes at most a fifth of the time. */
            int64_t end_ns = now(sampler);
            lane->poll_due_ns = next_tick(sampler, end_ns + 4 * (end_ns - begin_ns),
                                          sampler->config.poll_period_ns);
            return 0;
        }
        next_ns = lane->poll_due_ns < next_ns ? lane->poll_due_ns : next_ns;
    }
    return next_ns;
}

static bool has_live_slot(const struct lane *lane)
{
    for (size_t i = 0; i < lane->sampler->slot_count; i++) {
        if (is_live(lane, &lane->sampler->slots[i]))
            return true;
    }
    return false;
}

ON_TICK static void *lane_run(void *argument)
{
    struct lane *lane = argument;
    struct sampler *sampler = lane->sampler;
    pthread_mutex_lock(&sampler->mutex);
    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++) {
        if (slot->lane == lane && slot->state == SLOT_UNOPENED)
            open_slot(lane, slot);
    }
    bool live = has_live_slot(lane);
    if (!live)
        wakeup_all(&sampler->progress);
    while (live && !sampler->quitting) {
        if (read_due(lane))
            continue;
        int64_t next_ns = poll_due(lane);
        if (next_ns == INT64_MAX)
            system_clock.wait(&system_clock, &lane->wake, &sampler->mutex, INT64_MAX);
        else if (next_ns)
            sampler->config.clock->wait(sampler->config.clock, &lane->wake, &sampler->mutex,
                                        next_ns);
    }
    pthread_mutex_unlock(&sampler->mutex);
    return NULL;
}

struct lane *lane_create(struct sampler *sampler, bool shared)
{
    if (sampler->lane_count == MAX_SOURCES)
        return NULL;
    struct lane *lane = &sampler->lanes[sampler->lane_count];
    *lane = (struct lane){.sampler = sampler, .shared = shared};
    if (thread_start(&lane->thread, lane_run, lane) < 0)
        return NULL;
    sampler->lane_count++;
    return lane;
}

void lane_isolate(struct lane *lane, const struct slot *keep)
{
    struct sampler *sampler = lane->sampler;
    struct lane *fresh = lane->shared ? lane_create(sampler, true) : NULL;
    if (!fresh)
        return;
    lane->shared = false;
    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++) {
        if (slot->lane == lane && slot != keep)
            slot->lane = fresh;
    }
}
