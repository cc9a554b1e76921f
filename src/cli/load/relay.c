#include "cli/load/relay.h"

static const struct sink *target(void *self)
{
    return &((struct relay *)self)->to;
}

static void own_source(void *self, unsigned source, const struct catalog *catalog)
{
    struct relay *relay = self;
    relay->taken |= UINT64_C(1) << source;
    relay->to.source(relay->to.self, source, catalog);
}

static void own_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    target(self)->samples(target(self)->self, time_ns, samples, count);
}

static void own_start(void *self, int64_t time_ns)
{
    target(self)->start(target(self)->self, time_ns);
}

static void own_stop(void *self, int64_t time_ns)
{
    target(self)->stop(target(self)->self, time_ns);
}

static void own_region_name(void *self, uint32_t name, const char *text)
{
    target(self)->region_name(target(self)->self, name, text);
}

static void own_marks(void *self, const struct mark *marks, size_t count)
{
    target(self)->marks(target(self)->self, marks, count);
}

static void own_marks_lost(void *self, uint64_t count, const char *reason)
{
    target(self)->marks_lost(target(self)->self, count, reason);
}

struct sink relay_own_sink(struct relay *relay)
{
    struct sink sink = {relay, own_source, own_samples, own_start, own_stop};
    if (relay->to.marks) {
        sink.region_name = own_region_name;
        sink.marks = own_marks;
        sink.marks_lost = own_marks_lost;
    }
    return sink;
}

static void annex_source(void *self, unsigned source, const struct catalog *catalog)
{
    struct relay *relay = self;
    /* Every annex lists the vendors that the node lacks, and numbers are few. */
    if (!catalog->device_count &&
        (catalog->state == SOURCE_ABSENT || catalog->state == SOURCE_EXCLUDED))
        return;
    if (relay->taken == UINT64_MAX) {
        relay->overflowed = true;
        return;
    }
    relay->numbers[source] = __builtin_ctzll(~relay->taken);
    own_source(relay, (unsigned)relay->numbers[source], catalog);
}

/* One by one, since the new numbers need not rise. */
static void annex_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    struct relay *relay = self;
    for (size_t i = 0; i < count; i++) {
        int number = relay->numbers[samples[i].source];
        if (number >= 0)
            own_samples(relay, time_ns, &(struct sample){(unsigned)number, samples[i].readings}, 1);
    }
}

struct sink relay_annex_sink(struct relay *relay)
{
    for (size_t i = 0; i < MAX_SOURCES; i++)
        relay->numbers[i] = -1;
    return (struct sink){relay, annex_source, annex_samples, sink_ignore_time, sink_ignore_time};
}
