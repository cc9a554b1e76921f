/* A clock that the test moves, and two meters that follow it, for driving the real sampler. */
#pragma once

#include "unit.h"

#include <stdatomic.h>
#include <unistd.h>

#include "sampler/sampler.h"

#define RAPL_RANGE UINT64_C(262143328850)
#define BOOT_NS (1000 * NS_PER_S)
#define PATIENCE_NS (30 * NS_PER_S)

/* Waits for another thread. The limit only turns a hang into a failure. */
#define await(condition)                                 \
    for (int tries_ = 0; !(condition); usleep(500)) {    \
        if (++tries_ > 60000)                            \
            fail_msg("never came true: %s", #condition); \
    }

struct fake_meter {
    struct fake_node *node;
    uint64_t watts;
    bool power_only; /* a GPU with no energy counter */
    bool hangs_in_open;
    int hangs_in_read; /* the number of that read, from 1 */
    int64_t read_takes_ns;
    int64_t fails_from_ns, fails_to_ns;
    atomic_int reads;
    atomic_bool hung;
};

/* Give it static storage if a meter hangs: that thread outlives the test. */
struct fake_node {
    struct clock clock;
    struct source_context context;
    _Atomic int64_t now_ns;
    _Atomic int64_t horizon_ns; /* a wait that ends by then takes no real time */
    _Atomic int64_t parked_ns;  /* the end of the wait that the horizon holds back */
    int64_t late_ns;            /* how late each wake-up is */
    struct fake_meter meters[2];
    const struct source_ops *sources[3];
    struct sampler *sampler;
};

static inline int64_t fake_now(const struct clock *self)
{
    return ((const struct fake_node *)self)->now_ns;
}

static inline void fake_wait(const struct clock *self, struct wakeup *wakeup,
                             pthread_mutex_t *mutex, int64_t deadline_ns)
{
    struct fake_node *node = (struct fake_node *)self;
    if (deadline_ns + node->late_ns <= node->horizon_ns) {
        node->now_ns = deadline_ns + node->late_ns;
        return;
    }
    node->parked_ns = deadline_ns + node->late_ns;
    system_clock.wait(&system_clock, wakeup, mutex, clock_monotonic_ns() + NS_PER_MS);
}

static inline void fake_hang(struct fake_meter *meter)
{
    for (meter->hung = true;;)
        pause();
}

static inline int fake_open(const struct source_context *context, size_t index,
                            struct catalog *catalog, void **state)
{
    struct fake_node *node =
        (struct fake_node *)((const char *)context - offsetof(struct fake_node, context));
    struct fake_meter *meter = *state = &node->meters[index];
    meter->node = node;
    if (meter->hangs_in_open)
        fake_hang(meter);
    catalog_add_device(catalog, meter->power_only ? DEVICE_GPU : DEVICE_CPU, "meter");
    if (meter->power_only)
        catalog_add_channel(catalog, METRIC_POWER, 1000);
    else
        catalog_add_channel(catalog, METRIC_ENERGY, 1)->range = RAPL_RANGE;
    return 0;
}

static inline int fake_open_first(const struct source_context *context, struct catalog *catalog,
                                  void **state, struct error *err)
{
    (void)err;
    return fake_open(context, 0, catalog, state);
}

static inline int fake_open_second(const struct source_context *context, struct catalog *catalog,
                                   void **state, struct error *err)
{
    (void)err;
    return fake_open(context, 1, catalog, state);
}

static inline void fake_read(void *state, struct reading *out)
{
    struct fake_meter *meter = state;
    if (++meter->reads == meter->hangs_in_read)
        fake_hang(meter);
    meter->node->now_ns += meter->read_takes_ns;
    int64_t now_ns = meter->node->now_ns;
    out->valid = now_ns < meter->fails_from_ns || now_ns >= meter->fails_to_ns;
    out->raw = meter->power_only ? meter->watts * 1000
                                 : meter->watts * (uint64_t)now_ns / 1000 % RAPL_RANGE;
}

static inline void fake_close(void *state)
{
    (void)state;
}

/* Starts opening the first `count` meters, which share a thread. */
static inline void fake_node_open(struct fake_node *node, size_t count, int64_t period_ns,
                                  struct sink sink)
{
    static const struct source_ops ops[] = {
        {.name = "first", .open = fake_open_first, .read = fake_read, .close = fake_close},
        {.name = "second", .open = fake_open_second, .read = fake_read, .close = fake_close},
    };
    node->clock = (struct clock){fake_now, fake_wait};
    node->now_ns = BOOT_NS;
    for (size_t i = 0; i < count; i++)
        node->sources[i] = &ops[i];
    struct sampler_config config = {.sources = node->sources,
                                    .context = &node->context,
                                    .clock = &node->clock,
                                    .sink = sink,
                                    .period_ns = period_ns,
                                    .poll_period_ns = period_ns};
    struct error err;
    assert_int_equal(sampler_create(&config, &node->sampler, &err), 0);
}

/* Lets the one sampling thread run through all its ticks up to that time. */
static inline void fake_node_run_to(struct fake_node *node, int64_t time_ns)
{
    node->horizon_ns = time_ns;
    await(node->parked_ns > time_ns);
    node->now_ns = time_ns;
}

static inline void fake_node_stop(struct fake_node *node)
{
    sampler_stop(node->sampler, node->now_ns, PATIENCE_NS);
    sampler_destroy(node->sampler);
}
