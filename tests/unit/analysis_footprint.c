/*
 * A job with a quarter of a node's 8 CPUs and one GPU, for 200 s. The CPUs draw 100 W at rest and
 * 50 W for each that is busy. Four are: the job's two and two others at first, then four others.
 * The GPU draws 100 W and then 300 W, and the rest of the node 80 W.
 */
#include "unit.h"

#include "analysis/footprint.h"
#include "analysis/host.h"
#include "base/clock.h"

#define START_NS (1000 * NS_PER_S)
#define UNIX_NS (1700000000 * NS_PER_S)
#define HALF_S 100
#define OWN_CPU_EARLY_W (25 + 100)
#define OWN_CPU_LATE_W 25

static struct step steps[] = {{UNIX_NS, UNIX_NS + HALF_S *NS_PER_S, 100},
                              {UNIX_NS + HALF_S * NS_PER_S, INT64_MAX, 500}};

static void feed(struct sink sink)
{
    static const struct {
        enum device_kind kind;
        enum metric metric;
        double early, late; /* per second */
    } channels[] = {
        {DEVICE_CPU, METRIC_ENERGY, 300e6, 300e6},   {DEVICE_GPU, METRIC_ENERGY, 100e6, 300e6},
        {DEVICE_NODE, METRIC_ENERGY, 480e6, 680e6},  {DEVICE_SYSTEM, METRIC_CPU_BUSY, 4e9, 4e9},
        {DEVICE_SYSTEM, METRIC_CPU_TOTAL, 8e9, 8e9}, {DEVICE_JOB, METRIC_CPU_BUSY, 2e9, 0},
    };
    enum {
        COUNT = sizeof channels / sizeof *channels
    };
    struct catalog catalog = {.source = "node", .period_ns = NS_PER_S};
    struct reading readings[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        if (!i || channels[i].kind != channels[i - 1].kind)
            catalog_add_device(&catalog, channels[i].kind, "device");
        catalog_add_channel(&catalog, channels[i].metric, 1);
        readings[i] = (struct reading){1, true};
    }
    sink.source(sink.self, 0, &catalog);
    catalog_clear(&catalog);
    sink.start(sink.self, START_NS);
    for (int64_t second = 0; second <= HALF_S + HALF_S; second++) {
        sink.samples(sink.self, START_NS + second * NS_PER_S, &(struct sample){0, readings}, 1);
        for (size_t i = 0; i < COUNT; i++)
            readings[i].raw += (uint64_t)(second < HALF_S ? channels[i].early : channels[i].late);
    }
    sink.stop(sink.self, START_NS + NS_PER_S * 2 * HALF_S);
}

/* The job's watts in each half, before the PUE. Returns the node's wall energy. */
static double check(struct factors factors, bool whole_node, double early_w, double late_w)
{
    factors.pue = 1.5;
    factors.carbon_series.steps = (struct step_series){steps, 2};
    struct analysis_options options = {
        .from_ns = INT64_MIN,
        .to_ns = INT64_MAX,
        .whole_node = whole_node,
        .cpu_rated_w = NAN,
        .socket_idle_w = 100,
        .unix_offset_ns = UNIX_NS - START_NS,
        .traced = true,
        .factors = &factors,
    };
    struct host_info host = {.cpu_count = 8, .scheduler = "Slurm", .allocated_cpus = 2};
    struct host_analysis *analysis = host_analysis_create(&host, &options);
    assert_non_null(analysis);
    feed(host_analysis_sink(analysis));
    struct host_result result;
    assert_int_equal(host_analysis_finish(analysis, &result), 0);
    host_analysis_destroy(analysis);
    struct footprint footprint = footprint_of(&result.usage, &factors);
    double grams = 1.5 * HALF_S * (early_w * 100 + late_w * 500) / JOULES_PER_KWH;
    assert_near(footprint.facility_j, 1.5 * HALF_S * (early_w + late_w), 1e-3);
    /* The share of the CPUs is known by bins of about a second, and one holds the change. */
    assert_near(footprint.co2e_g, grams, grams * (whole_node ? 1e-9 : 1e-3));
    double wall_j = energy_joules(result.usage.wall);
    host_result_clear(&result);
    return wall_j;
}

static const struct factors modelled = {
    .overhead_w = 40,
    .model_path = "model",
    .model = {120, 1.1, NAN, NAN, NAN, {1U << COMPONENT_CPU | 1U << COMPONENT_GPU}},
};

static void a_share_is_weighed_by_when_the_job_used_it(void **state)
{
    (void)state;
    assert_true(isnan(check((struct factors){.overhead_w = 40}, false,
                            OWN_CPU_EARLY_W + 100 + (80 + 40) / 4.0,
                            OWN_CPU_LATE_W + 300 + (80 + 40) / 4.0)));
}

static void the_models_constant_goes_by_allocation(void **state)
{
    (void)state;
    double wall_j = check(modelled, false, 1.1 * (OWN_CPU_EARLY_W + 100) + (120 + 40) / 4.0,
                          1.1 * (OWN_CPU_LATE_W + 300) + (120 + 40) / 4.0);
    assert_near(wall_j, HALF_S * (2 * 120 + 1.1 * (400 + 600)), 1e-3);
}

static void the_whole_node_has_all_of_the_constant(void **state)
{
    (void)state;
    check(modelled, true, 1.1 * 400 + 120 + 40, 1.1 * 600 + 120 + 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_share_is_weighed_by_when_the_job_used_it),
        cmocka_unit_test(the_models_constant_goes_by_allocation),
        cmocka_unit_test(the_whole_node_has_all_of_the_constant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
