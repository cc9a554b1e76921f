#include "unit.h"

#include "analysis/host.h"
#include "base/clock.h"

#define SECONDS 10

/* Every card that a source holds some of draws 700 W, and the node 2000 W. */
static void add_card(struct catalog *catalog, const char *name, const char *id, uint32_t share_num,
                     uint32_t share_den)
{
    TEXT_COPY(catalog->source, "nvml");
    struct device *card = catalog_add_device(catalog, DEVICE_GPU, name);
    TEXT_COPY(card->id, id);
    card->share_num = share_num;
    card->share_den = share_den;
    if (share_num)
        catalog_add_channel(catalog, METRIC_ENERGY, 700000000);
}

static void add_part(struct catalog *catalog, const char *name, const char *id, uint32_t share_num)
{
    struct device *part = catalog_add_device(catalog, DEVICE_GPU_PART, name);
    TEXT_COPY(part->id, id);
    part->share_num = share_num;
    part->share_den = catalog->devices[0].share_den;
}

static void feed(const struct sink *sink, unsigned source, struct catalog *catalog)
{
    catalog->period_ns = NS_PER_S;
    sink->source(sink->self, source, catalog);
    for (uint64_t i = 0; i <= SECONDS; i++) {
        const struct reading readings[] = {{i, true}, {i, true}};
        sink->samples(sink->self, (int64_t)i * NS_PER_S, &(struct sample){source, readings}, 1);
    }
    catalog_clear(catalog);
}

/* The second source is an annex, and comes after the stop. */
static struct host_result analyse(struct catalog sources[2])
{
    struct analysis_options options = {
        .from_ns = INT64_MIN, .to_ns = INT64_MAX, .cpu_rated_w = NAN, .socket_idle_w = NAN};
    struct host_analysis *analysis =
        host_analysis_create(&(struct host_info){.cpu_count = 4}, &options);
    assert_non_null(analysis);
    struct sink sink = host_analysis_sink(analysis);
    struct catalog node = {.source = "bmc"};
    catalog_add_device(&node, DEVICE_NODE, "node");
    catalog_add_channel(&node, METRIC_ENERGY, 2000000000);
    sink.start(sink.self, 0);
    feed(&sink, 0, &node);
    feed(&sink, 1, &sources[0]);
    sink.stop(sink.self, SECONDS * NS_PER_S);
    feed(&sink, 2, &sources[1]);
    struct host_result result;
    assert_int_equal(host_analysis_finish(analysis, &result), 0);
    host_analysis_destroy(analysis);
    return result;
}

static void check(const struct gpu_result *gpu, const char *name, const char *id, double joules)
{
    assert_string_equal(gpu->device.name, name);
    assert_string_equal(gpu->device.id, id);
    assert_near(energy_joules(gpu->energy), joules, 1e-6);
}

static void the_job_holds_the_union(void **state)
{
    (void)state;
    for (uint32_t holds_both = 0; holds_both <= 1; holds_both++) {
        struct catalog sources[2] = {0};
        add_card(&sources[0], "gpu0", "GPU-a", 1, 1);
        add_card(&sources[0], "gpu1", "GPU-b", 0, 1);
        add_card(&sources[1], "gpu0", "GPU-a", holds_both, 1);
        add_card(&sources[1], "gpu1", "GPU-b", 1, 1);
        struct host_result result = analyse(sources);
        assert_int_equal(result.gpu_count, 2);
        check(&result.gpus[0], "gpu0", "GPU-a", 7000);
        check(&result.gpus[1], "gpu1", "GPU-b", 7000);
        assert_near(energy_joules(result.usage.components[COMPONENT_OTHER]), 6000, 0);
        assert_int_equal(result.sensor_count, 3);
        assert_int_equal(result.warnings.count, 0);
        host_result_clear(&result);
    }
}

static void one_full_view_makes_up_for_a_narrow_one(void **state)
{
    (void)state;
    struct catalog sources[2] = {{.unseen = 1U << DEVICE_GPU}};
    add_card(&sources[0], "gpu0", "GPU-b", 1, 1);
    add_card(&sources[1], "gpu0", "GPU-a", 1, 1);
    add_card(&sources[1], "gpu1", "GPU-b", 0, 1);
    struct host_result result = analyse(sources);
    assert_int_equal(result.gpu_count, 2);
    check(&result.gpus[0], "gpu1", "GPU-b", 7000);
    check(&result.gpus[1], "gpu0", "GPU-a", 7000);
    assert_near(energy_joules(result.usage.total), 20000, 0);
    host_result_clear(&result);
}

static void narrow_views_are_named_apart(void **state)
{
    (void)state;
    struct catalog sources[2] = {{.unseen = 1U << DEVICE_GPU}, {.unseen = 1U << DEVICE_GPU}};
    add_card(&sources[0], "gpu0", "GPU-a", 1, 1);
    add_card(&sources[1], "gpu0", "GPU-b", 1, 1);
    struct host_result result = analyse(sources);
    assert_int_equal(result.gpu_count, 2);
    check(&result.gpus[0], "gpu0", "GPU-a", 7000);
    check(&result.gpus[1], "gpu1", "GPU-b", 7000);
    /* There may be a third card that neither sees. */
    assert_int_equal(result.usage.components[COMPONENT_OTHER].basis, BASIS_NONE);
    host_result_clear(&result);
}

static void slices_are_united_by_id(void **state)
{
    (void)state;
    struct catalog sources[2] = {0};
    add_card(&sources[0], "gpu0", "GPU-a", 1, 7);
    add_part(&sources[0], "gpu0.0", "MIG-x", 1);
    add_card(&sources[1], "gpu0", "GPU-a", 8, 14);
    add_part(&sources[1], "gpu0.0", "MIG-y", 6);
    add_part(&sources[1], "gpu0.1", "MIG-x", 2);
    struct host_result result = analyse(sources);
    assert_int_equal(result.gpu_count, 3);
    check(&result.gpus[0], "gpu0", "GPU-a", 4000);
    check(&result.gpus[1], "gpu0.0", "MIG-x", 1000);
    check(&result.gpus[2], "gpu0.1", "MIG-y", 3000);
    assert_near(energy_joules(result.usage.total), 4000, 0);
    host_result_clear(&result);
}

static void slices_never_exceed_their_card(void **state)
{
    (void)state;
    struct catalog sources[2] = {0};
    for (int i = 0; i < 2; i++) {
        add_card(&sources[i], "gpu0", "GPU-a", 1, 1);
        add_part(&sources[i], "gpu0.0", i ? "MIG-y" : "MIG-x", 1);
    }
    struct host_result result = analyse(sources);
    assert_int_equal(result.gpu_count, 3);
    check(&result.gpus[0], "gpu0", "GPU-a", 7000);
    check(&result.gpus[2], "gpu0.1", "MIG-y", 3500);
    host_result_clear(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_job_holds_the_union),
        cmocka_unit_test(one_full_view_makes_up_for_a_narrow_one),
        cmocka_unit_test(narrow_views_are_named_apart),
        cmocka_unit_test(slices_are_united_by_id),
        cmocka_unit_test(slices_never_exceed_their_card),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
