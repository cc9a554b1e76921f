#include "fake_node.h"

static struct fake_node node;
static atomic_int delivered;

/* A second request comes while the first is being answered. */
static void read_and_ask(void *state, struct reading *out)
{
    fake_read(state, out);
    if (node.meters[0].reads == 2)
        sampler_ask(node.sampler, 1);
}

static void on_source(void *self, unsigned source, const struct catalog *catalog)
{
    (void)self;
    (void)source;
    (void)catalog;
}

static void on_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    (void)self;
    (void)time_ns;
    for (size_t i = 0; i < count; i++)
        delivered += samples[i].source == 0;
}

static void on_edge(void *self, int64_t time_ns)
{
    (void)self;
    (void)time_ns;
}

static void requests_do_not_hurry_a_source_that_they_leave_out(void **state)
{
    (void)state;
    static const struct source_ops ops[] = {
        {.name = "asked", .open = fake_open_first, .read = read_and_ask, .close = fake_close},
        {.name = "left out", .open = fake_open_second, .read = fake_read, .close = fake_close},
    };
    node = (struct fake_node){{fake_now, fake_wait}, .now_ns = BOOT_NS, .sources = {ops, ops + 1}};
    struct sampler_config config = {.sources = node.sources,
                                    .context = &node.context,
                                    .clock = &node.clock,
                                    .sink = {NULL, on_source, on_samples, on_edge, on_edge},
                                    .period_ns = NS_PER_S,
                                    .poll_period_ns = NS_PER_S};
    assert_int_equal(sampler_create(&config, &node.sampler, NULL), 0);
    sampler_start(node.sampler, PATIENCE_NS);
    sampler_ask(node.sampler, 1);
    await(delivered == 3);
    fake_node_stop(&node);
    assert_int_equal(node.meters[0].reads, 4);
    assert_int_equal(node.meters[1].reads, 2); /* at the start and at the stop */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_do_not_hurry_a_source_that_they_leave_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
