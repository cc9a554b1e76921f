#include "sampler/sampler.h"

#include <errno.h>
#include <stdlib.h>

#include "sampler/drain.h"
#include "sampler/lane.h"

/* A source that has not returned after this long has hung, as far as its lane is concerned. */
#define STUCK_NS (100 * NS_PER_MS)
/* A first reading older than this is taken again, to lie right at the start. */
#define FRESH_NS (2 * NS_PER_MS)
#define REFRESH_PATIENCE_NS (200 * NS_PER_MS)

static int64_t now(const struct sampler *sampler)
{
    return sampler->config.clock->now_ns(sampler->config.clock);
}

static void assign_lane(struct sampler *sampler, struct slot *slot, struct lane *shared)
{
    struct error err = {""};
    enum source_state state = SOURCE_FAILED;
    if (sampler->config.excluded >> (slot - sampler->slots) & 1) {
        state = SOURCE_EXCLUDED;
        error_format(&err, "left out by --sources or --exclude");
    } else if (slot->ops->present && !slot->ops->present(sampler->config.context, &err)) {
        state = SOURCE_ABSENT;
    } else if ((slot->lane = slot->ops->own_thread ? lane_create(sampler, false) : shared)) {
        return;
    } else {
        error_format(&err, "no thread could be started for it");
    }
    slot->state = SLOT_CLOSED;
    lane_announce_failure(sampler, slot, state, err.text);
}

int sampler_create(const struct sampler_config *config, struct sampler **result, struct error *err)
{
    struct sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return error_no_memory(err);
    sampler->config = *config;
    sampler->request = 1;
    pthread_mutex_init(&sampler->mutex, NULL);
    pthread_mutex_init(&sampler->sink_mutex, NULL);

    pthread_mutex_lock(&sampler->mutex);
    struct lane *shared = lane_create(sampler, true);
    for (size_t i = 0; i < MAX_SOURCES && config->sources[i]; i++) {
        struct slot *slot = &sampler->slots[sampler->slot_count++];
        slot->ops = config->sources[i];
        slot->due_ns = INT64_MAX;
        assign_lane(sampler, slot, shared);
    }
    pthread_mutex_unlock(&sampler->mutex);
    *result = sampler;
    return 0;
}

static bool stuck_for(const struct lane *lane, int64_t time_ns, int64_t span_ns)
{
    return lane->inside && time_ns - lane->inside_since_ns >= span_ns;
}

static void free_stuck_lanes(struct sampler *sampler)
{
    int64_t time_ns = now(sampler);
    for (size_t i = 0; i < sampler->lane_count; i++) {
        if (stuck_for(&sampler->lanes[i], time_ns, STUCK_NS))
            lane_isolate(&sampler->lanes[i], sampler->lanes[i].inside);
    }
}

void sampler_watch(struct sampler *sampler)
{
    pthread_mutex_lock(&sampler->mutex);
    free_stuck_lanes(sampler);
    pthread_mutex_unlock(&sampler->mutex);
    if (sampler->drain)
        drain_watch(sampler->drain);
}

int sampler_add_marks(struct sampler *sampler, int fd, unsigned rank)
{
    if (!sampler->config.sink.marks || sampler->stopping)
        return -EINVAL;
    if (!sampler->drain &&
        !(sampler->drain = drain_create(&sampler->config.sink, &sampler->sink_mutex)))
        return -ENOMEM;
    if (sampler->started)
        drain_start(sampler->drain);
    return drain_add(sampler->drain, fd, rank);
}

void sampler_with_sink(struct sampler *sampler, void (*call)(void *), void *argument)
{
    pthread_mutex_lock(&sampler->sink_mutex);
    call(argument);
    pthread_mutex_unlock(&sampler->sink_mutex);
}

/* Whether an answer is still to come from a source that has not already used up our patience. */
static bool answer_pending(const struct sampler *sampler, int64_t time_ns, int64_t patience_ns)
{
    for (const struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count;
         slot++) {
        bool owes = slot->state == SLOT_UNOPENED ||
                    (slot->channel_count && slot->served != sampler->request);
        if (owes && !stuck_for(slot->lane, time_ns, patience_ns))
            return true;
    }
    return false;
}

/* Real time bounds the wait, whatever clock the readings follow. */
static void await_answers(struct sampler *sampler, int64_t patience_ns)
{
    int64_t deadline_ns = clock_monotonic_ns() + patience_ns;
    for (;;) {
        free_stuck_lanes(sampler);
        int64_t real_ns = clock_monotonic_ns();
        if (real_ns >= deadline_ns || !answer_pending(sampler, now(sampler), patience_ns))
            return;
        system_clock.wait(&system_clock, &sampler->progress, &sampler->mutex,
                          real_ns + STUCK_NS / 4);
    }
}

static void wake_lanes(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->lane_count; i++)
        wakeup_all(&sampler->lanes[i].wake);
}

void sampler_ask(struct sampler *sampler, uint64_t sources)
{
    pthread_mutex_lock(&sampler->mutex);
    for (size_t i = 0; i < sampler->slot_count; i++)
        sampler->slots[i].served += !(sources >> i & 1);
    sampler->request++;
    wake_lanes(sampler);
    pthread_mutex_unlock(&sampler->mutex);
}

/* Asks the sources of shared lanes, or of the others, again if their reading has aged. */
static void refresh(struct sampler *sampler, bool shared)
{
    int64_t time_ns = now(sampler);
    bool asked = false;
    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++) {
        if (slot->channel_count && slot->lane->shared == shared &&
            slot->served == sampler->request && time_ns - slot->read_ns > FRESH_NS) {
            slot->served = 0;
            wakeup_all(&slot->lane->wake);
            asked = true;
        }
    }
    if (asked)
        await_answers(sampler, REFRESH_PATIENCE_NS);
}

int64_t sampler_start(struct sampler *sampler, int64_t patience_ns)
{
    pthread_mutex_lock(&sampler->mutex);
    await_answers(sampler, patience_ns);
    refresh(sampler, false);
    refresh(sampler, true);
    pthread_mutex_lock(&sampler->sink_mutex);
    int64_t start_ns = sampler->start_ns = now(sampler);
    sampler->config.sink.start(sampler->config.sink.self, start_ns);
    pthread_mutex_unlock(&sampler->sink_mutex);

    sampler->started = true;
    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++)
        slot->due_ns = start_ns + slot->period_ns;
    /* Woken with the mutex still held, each would at once go back to sleep on it. */
    size_t lane_count = sampler->lane_count;
    pthread_mutex_unlock(&sampler->mutex);
    for (size_t i = 0; i < lane_count; i++)
        wakeup_all(&sampler->lanes[i].wake);
    if (sampler->drain)
        drain_start(sampler->drain);
    return start_ns;
}

void sampler_close(struct sampler *sampler, const struct source_ops *ops, int64_t patience_ns)
{
    struct slot *slot = sampler->slots;
    while (slot->ops != ops)
        slot++;
    int64_t deadline_ns = clock_monotonic_ns() + patience_ns;
    pthread_mutex_lock(&sampler->mutex);
    bool is_open = slot->state == SLOT_OPEN;
    if (is_open)
        slot->state = SLOT_CLOSED;
    while (is_open && slot->lane->inside && clock_monotonic_ns() < deadline_ns)
        system_clock.wait(&system_clock, &sampler->progress, &sampler->mutex,
                          clock_monotonic_ns() + STUCK_NS / 4);
    bool closes = is_open && !slot->lane->inside;
    pthread_mutex_unlock(&sampler->mutex);
    if (closes)
        ops->close(slot->source);
}

void sampler_stop(struct sampler *sampler, int64_t end_ns, int64_t patience_ns)
{
    pthread_mutex_lock(&sampler->sink_mutex);
    sampler->config.sink.stop(sampler->config.sink.self, end_ns);
    pthread_mutex_unlock(&sampler->sink_mutex);

    pthread_mutex_lock(&sampler->mutex);
    sampler->stopping = true;
    sampler->request++;
    wake_lanes(sampler);
    if (sampler->drain)
        drain_halt(sampler->drain);
    await_answers(sampler, patience_ns);
    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++) {
        if (slot->state == SLOT_UNOPENED)
            lane_announce_failure(sampler, slot, SOURCE_FAILED, "it did not answer in time");
    }
    pthread_mutex_unlock(&sampler->mutex);
    if (sampler->drain)
        drain_finish(sampler->drain);
    sampler->drain = NULL;
    pthread_mutex_lock(&sampler->sink_mutex);
    sampler->sink_closed = true;
    pthread_mutex_unlock(&sampler->sink_mutex);
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    pthread_mutex_lock(&sampler->mutex);
    sampler->quitting = true;
    wake_lanes(sampler);
    bool busy = false;
    for (size_t i = 0; i < sampler->lane_count; i++)
        busy |= sampler->lanes[i].inside != NULL;
    pthread_mutex_unlock(&sampler->mutex);
    if (busy)
        return;
    for (size_t i = 0; i < sampler->lane_count; i++)
        pthread_join(sampler->lanes[i].thread, NULL);
    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++) {
        if (slot->state == SLOT_OPEN)
            slot->ops->close(slot->source);
        free(slot->readings);
    }
    free(sampler);
}
