/* Holds `other` against the truth. The books balance even when it is wrong. */
#include "../rig/shared_node.h"
#include "base/array.h"
#include "unit.h"

#define STEPS_PER_S 4
#define PERIOD_S 5
#define PERIOD (PERIOD_S * STEPS_PER_S)
#define SLOWEST_ANSWER_S 4
#define TIMEOUT_S 15
/* After these, and three periods, a silence is a gap. */
#define PART_PATIENCE_S 20
#define BMC_PATIENCE_S 45

/* With their places in the readings. */
static const enum device_kind part_kinds[] = {DEVICE_CPU, DEVICE_DRAM, DEVICE_GPU};
static const double least_w[COMPONENT_COUNT] = {90, 10, 120, 80};
static const double most_w[COMPONENT_COUNT] = {400, 30, 1000, 120};
#define SWING_W (310 + 20 + 880 + 40)
#define LEAST_NODE_W 300

struct design {
    const char *name;
    bool is_late, counts, has_power;
    unsigned renewal_s; /* how seldom it renews what it shows */
    double grain_j;
};

static const struct design designs[] = {
    {"prompt", false, true, true},
    {"late power", true, false, true, 1},
    {"late counter", true, true, false, 1},
    {"late counter with power", true, true, true, 1},
    {"counter of watt-hours", true, true, false, 1, 3600},
    {"counter that is renewed seldom", true, true, false, 30},
    {"counter that is renewed seldom, with power", true, true, true, 10},
};
static const struct design *const dcmi = &designs[1];

struct whole {
    const struct design *design; /* NULL if there is none */
    bool is_silent, hangs;
    double shown_j, shown_w, zero_j;
    struct reading answer[2];
    int64_t asked_ns, answer_ns; /* 0 unless a question is under way */
};

struct node {
    struct books_settings settings;
    struct books *books; /* NULL while the agent is away */
    char *saved;
    uint64_t seed;
    int64_t time_ns, unix_ns;
    unsigned step, first_step;
    struct whole wholes[2]; /* the better first */
    bool has_gpus;          /* in what those see */
    unsigned silent_parts;
    bool is_unasked; /* there are no ticks but the regular ones */
    double watts[COMPONENT_COUNT], from_w[COMPONENT_COUNT], to_w[COMPONENT_COUNT];
    unsigned ramp;
    double part_j[COMPONENT_COUNT], metered_j, true_j;
    double calm_j, booked_j, gap_s; /* at the last check */
};

static unsigned up_to(struct node *node, unsigned most)
{
    return (unsigned)(sim_random(&node->seed) * (most + 1));
}

static void ask(struct node *node, struct whole *whole)
{
    const struct design *design = whole->design;
    double joules = whole->shown_j - whole->zero_j;
    joules = design->grain_j ? floor(joules / design->grain_j) * design->grain_j : joules;
    whole->answer[0] =
        (struct reading){(uint64_t)(joules * 1e3), design->counts && !whole->is_silent};
    whole->answer[1] =
        (struct reading){(uint64_t)(whole->shown_w * 1e6), design->has_power && !whole->is_silent};
    whole->asked_ns = whole->answer_ns = node->time_ns;
    if (!design->is_late)
        return;
    /* Its thread wakes just before or after the tick's. */
    whole->asked_ns += up_to(node, 1) ? NS_PER_MS : -NS_PER_MS;
    whole->answer_ns += whole->is_silent && whole->hangs
                            ? TIMEOUT_S * NS_PER_S
                            : (1 + up_to(node, SLOWEST_ANSWER_S * 1000 - 1)) * NS_PER_MS;
}

static void answer(struct node *node, unsigned index)
{
    struct whole *whole = &node->wholes[index];
    if (!whole->answer_ns || whole->answer_ns > node->time_ns)
        return;
    hardware_feed(&node->books->hardware, whole->asked_ns,
                  &(struct sample){1 + index, whole->answer + !whole->design->counts});
    whole->answer_ns = 0;
}

static void tick(struct node *node, bool is_regular)
{
    struct reading readings[COMPONENT_OTHER];
    for (unsigned i = 0; i < COMPONENT_OTHER; i++)
        readings[i] =
            (struct reading){(uint64_t)(node->part_j[i] * 1e6), !(node->silent_parts >> i & 1)};
    hardware_feed(&node->books->hardware, node->time_ns, &(struct sample){0, readings});
    for (unsigned i = 0; i < 2 && node->wholes[i].design; i++) {
        if (!node->wholes[i].answer_ns && (is_regular || !node->wholes[i].design->is_late))
            ask(node, &node->wholes[i]);
        answer(node, i);
    }
    books_settle(node->books, node->time_ns, node->unix_ns);
}

static void announce(struct node *node, unsigned index)
{
    struct whole *whole = &node->wholes[index];
    struct catalog catalog = {.period_ns = node->settings.period_ns};
    TEXT_COPY(catalog.source, index ? "second" : "first");
    catalog_add_device(&catalog, DEVICE_NODE, "node")->rank = RANK_BEST + index;
    if (whole->design->counts)
        catalog_add_channel(&catalog, METRIC_ENERGY, 1000);
    catalog_add_channel(&catalog, METRIC_POWER, 1);
    hardware_add(&node->books->hardware, 1 + index, &catalog, whole->design->is_late);
    catalog_clear(&catalog);
}

static void start_agent(struct node *node, bool announces_late)
{
    assert_non_null(node->books = books_create(&node->settings, node->unix_ns));
    if (node->saved)
        assert_int_equal(books_load(node->books, node->saved, node->time_ns, node->unix_ns, NULL),
                         0);
    struct catalog catalog = {.source = "parts", .period_ns = node->settings.period_ns};
    for (unsigned i = 0; i < COMPONENT_OTHER; i++) {
        catalog_add_device(&catalog, part_kinds[i], component_names[i]);
        catalog_add_channel(&catalog, METRIC_ENERGY, 1);
    }
    hardware_add(&node->books->hardware, 0, &catalog, false);
    catalog_clear(&catalog);
    if (announces_late)
        tick(node, false);
    for (unsigned i = 0; i < 2 && node->wholes[i].design; i++)
        announce(node, i);
    node->first_step = node->step;
    tick(node, true);
}

static void stop_agent(struct node *node)
{
    free(node->saved);
    tick(node, false);
    assert_non_null(node->saved = books_save(node->books));
    books_destroy(node->books);
    node->books = NULL;
    node->wholes[0].answer_ns = node->wholes[1].answer_ns = 0;
}

/* Power changes over one period, so that readings a period apart add up to the true energy. */
static void draw_power(struct node *node)
{
    double metered_w = 0;
    node->ramp += node->ramp < PERIOD;
    for (unsigned i = 0; i < COMPONENT_COUNT; i++) {
        double watts = node->from_w[i] + (node->to_w[i] - node->from_w[i]) * node->ramp / PERIOD;
        double joules = (node->watts[i] + watts) / 2 / STEPS_PER_S;
        bool is_seen = i != COMPONENT_GPU || node->has_gpus;
        node->watts[i] = watts;
        node->part_j[i] += joules;
        node->true_j += i == COMPONENT_OTHER ? joules : 0;
        node->metered_j += is_seen ? joules : 0;
        metered_w += is_seen ? watts : 0;
    }
    for (struct whole *whole = node->wholes; whole < node->wholes + 2 && whole->design; whole++) {
        unsigned renewal = whole->design->renewal_s * STEPS_PER_S;
        if (!renewal || node->step % renewal == 0)
            whole->shown_j = node->metered_j;
        if (!renewal || node->step % STEPS_PER_S == 0)
            whole->shown_w = metered_w;
    }
}

static void run(struct node *node, unsigned seconds)
{
    for (unsigned left = seconds * STEPS_PER_S; left; left--) {
        node->step++;
        node->time_ns += NS_PER_S / STEPS_PER_S;
        node->unix_ns += NS_PER_S / STEPS_PER_S;
        draw_power(node);
        if (!node->books)
            continue;
        answer(node, 0);
        answer(node, 1);
        bool is_regular = (node->step - node->first_step) % PERIOD == 0;
        if (is_regular || (!node->is_unasked && !up_to(node, PERIOD)))
            tick(node, is_regular);
    }
}

/* From 0 for a node at rest to 1 for all that it can draw; below 0, each part as chance has it. */
static void set_load(struct node *node, double load)
{
    for (unsigned i = 0; i < COMPONENT_COUNT; i++) {
        node->from_w[i] = node->watts[i];
        node->to_w[i] =
            least_w[i] + (most_w[i] - least_w[i]) * (load < 0 ? up_to(node, 2) / 2.0 : load);
    }
    node->ramp = 0;
    run(node, PERIOD_S);
}

static void wander(struct node *node, unsigned changes)
{
    while (changes--) {
        set_load(node, -1);
        run(node, up_to(node, 150));
    }
}

static double booked_j(const struct node *node)
{
    return (double)node->books->total.meter[COMPONENT_OTHER].uj / 1e6;
}

static double gap_s(const struct node *node)
{
    return (double)node->books->total.gap_ns[COMPONENT_OTHER] / 1e9;
}

/* So long after a change, a meter may not yet have shown it. */
static double lag_s(const struct design *design)
{
    return !design || !design->is_late
               ? 0
               : PERIOD_S + SLOWEST_ANSWER_S + design->renewal_s + design->grain_j / LEAST_NODE_W;
}

static void come_to_rest(struct node *node)
{
    set_load(node, 0);
    run(node, 900);
    tick(node, false);
}

static void begin_check(struct node *node)
{
    node->calm_j = node->true_j;
    node->booked_j = booked_j(node);
    node->gap_s = gap_s(node);
}

/*
 * Since the last check, `other` may be off by each meter's lag at the node's swing in power, and by
 * its own swing while a silence is not yet a gap. In a gap it may be missing, but not made up.
 */
static void check(struct node *node, const char *event, double most_gap_s)
{
    come_to_rest(node);
    const struct design *design = node->wholes[0].design;
    double true_j = node->true_j - node->calm_j, found_j = booked_j(node) - node->booked_j;
    double gap = gap_s(node) - node->gap_s;
    double swing_w = most_w[COMPONENT_OTHER] - least_w[COMPONENT_OTHER];
    double slack_j = (lag_s(design) + lag_s(node->wholes[1].design)) * SWING_W +
                     (design->is_late ? BMC_PATIENCE_S : PART_PATIENCE_S) * swing_w;
    if (found_j > true_j + slack_j + gap * swing_w ||
        found_j < true_j - slack_j - gap * most_w[COMPONENT_OTHER] || gap > most_gap_s)
        fail_msg("%s, %s GPUs, %s: %.0f J for a true %.0f J, within %.0f J and a gap of %.0f s",
                 design->name, node->has_gpus ? "with" : "without", event, found_j, true_j, slack_j,
                 gap);
    begin_check(node);
}

/* A gap lasts until the meter has been read again, and has moved. */
static double gap_for(const struct node *node, unsigned seconds)
{
    return seconds + TIMEOUT_S + 2 * (PERIOD_S + lag_s(node->wholes[0].design));
}

/* The load at the two ends of a spell says nothing of the load within it. */
static void spell(struct node *node, unsigned seconds)
{
    set_load(node, up_to(node, 1));
    run(node, seconds - 2 * PERIOD_S);
    set_load(node, up_to(node, 1));
}

static unsigned before_spell(struct node *node, unsigned turn)
{
    static const unsigned lengths_s[] = {60, 200, 600, 1500};
    set_load(node, up_to(node, 1));
    run(node, 300 + up_to(node, 60));
    return lengths_s[turn % ARRAY_LENGTH(lengths_s)];
}

static void vary(struct node *node, unsigned turn)
{
    (void)turn;
    wander(node, 25);
    check(node, "changing load", 0);
}

static void silence_meter(struct node *node, unsigned turn)
{
    unsigned seconds = before_spell(node, turn);
    node->wholes[0].is_silent = true;
    node->wholes[0].hangs = up_to(node, 1);
    spell(node, seconds);
    node->wholes[0].is_silent = false;
    /* With a second meter, only the two changes are gaps. */
    check(node, "a silent meter",
          node->wholes[1].design ? 2 * gap_for(node, BMC_PATIENCE_S) : gap_for(node, seconds));
}

static void silence_part(struct node *node, unsigned turn)
{
    unsigned seconds = before_spell(node, turn);
    node->silent_parts = 1U << (up_to(node, 1) ? COMPONENT_CPU : COMPONENT_GPU);
    spell(node, seconds);
    node->silent_parts = 0;
    check(node, "a silent part", gap_for(node, seconds));
}

static void reset_counter(struct node *node, unsigned turn)
{
    unsigned seconds = before_spell(node, turn);
    node->wholes[0].is_silent = true;
    spell(node, seconds);
    node->wholes[0].zero_j = node->wholes[0].shown_j;
    node->wholes[0].is_silent = false;
    check(node, "a BMC's own restart", 2 * gap_for(node, seconds));
}

static void restart(struct node *node, unsigned turn)
{
    unsigned seconds = before_spell(node, turn);
    stop_agent(node);
    spell(node, seconds);
    /* A search for the meters may take the place of the first reading. */
    node->wholes[0].is_silent = node->wholes[0].design->is_late && up_to(node, 1);
    start_agent(node, false);
    node->wholes[0].is_silent = false;
    check(node, "a restart", gap_for(node, seconds));
}

static void end_silence(struct node *node)
{
    node->wholes[0].is_silent = false;
    node->silent_parts = 0;
}

static void restart_in_silence(struct node *node, unsigned turn)
{
    unsigned seconds = before_spell(node, turn);
    if (up_to(node, 2))
        node->wholes[0].is_silent = true;
    else
        node->silent_parts = 1U << COMPONENT_GPU;
    spell(node, seconds);
    stop_agent(node);
    run(node, 5);
    if (up_to(node, 1))
        end_silence(node);
    start_agent(node, false);
    run(node, 20);
    end_silence(node);
    check(node, "a restart in a silence", gap_for(node, seconds + 25));
}

static void restart_without_meter(struct node *node, unsigned turn)
{
    unsigned seconds = before_spell(node, turn);
    stop_agent(node);
    spell(node, seconds);
    start_agent(node, true);
    check(node, "a meter that misses the first tick", gap_for(node, seconds));
}

/* A BMC counts on, and the parts' counters begin anew. */
static void reboot(struct node *node, unsigned turn)
{
    unsigned seconds = before_spell(node, turn);
    stop_agent(node);
    node->settings.boot_id[0]++;
    node->time_ns = NS_PER_S;
    memset(node->part_j, 0, sizeof node->part_j);
    set_load(node, 0);
    run(node, seconds);
    start_agent(node, false);
    check(node, "a reboot", gap_for(node, seconds));
}

static void switch_on(struct node *node)
{
    static const struct sysroot nowhere = {"/nonexistent", "/nonexistent", "/nonexistent"};
    node->settings.root = &nowhere;
    node->settings.host = (struct host_info){.name = "n1", .cpu_count = 8};
    node->settings.period_ns = PERIOD_S * NS_PER_S;
    node->settings.socket_idle_w = NAN;
    node->settings.boot_id[0] = 'a';
    node->time_ns = 1000 * NS_PER_S;
    node->unix_ns = SIM_UNIX_OFFSET_NS;
    node->metered_j = 1e9;
    set_load(node, 0);
    run(node, 60 + up_to(node, 30));
    start_agent(node, false);
}

/* Until the GPUs have worked, it cannot be known whether the meter has them. */
static void begin(struct node *node)
{
    switch_on(node);
    for (unsigned i = 1; i <= 4; i++) {
        set_load(node, i % 2);
        run(node, 200);
    }
    come_to_rest(node);
    begin_check(node);
}

static void end(struct node *node)
{
    books_destroy(node->books);
    free(node->saved);
}

static uint64_t seed_of(unsigned number)
{
    return (1 + number) * UINT64_C(0x9E3779B97F4A7C15);
}

static void with_each_meter(void (*event)(struct node *, unsigned), const struct design *second)
{
    for (unsigned i = 0; i < 2 * ARRAY_LENGTH(designs); i++) {
        struct node node = {
            .seed = seed_of(i), .wholes = {{&designs[i / 2]}, {second}}, .has_gpus = i % 2};
        begin(&node);
        for (unsigned turn = 0; turn < 8; turn++)
            event(&node, turn);
        end(&node);
    }
}

#define EVENT_TEST(name, event, second) \
    static void name(void **state)      \
    {                                   \
        (void)state;                    \
        with_each_meter(event, second); \
    }

EVENT_TEST(under_a_changing_load, vary, NULL)
EVENT_TEST(when_the_meter_is_silent, silence_meter, NULL)
EVENT_TEST(when_a_second_meter_takes_over, silence_meter, dcmi)
EVENT_TEST(when_a_part_is_silent, silence_part, NULL)
EVENT_TEST(when_the_meters_counter_is_reset, reset_counter, NULL)
EVENT_TEST(over_restarts, restart, NULL)
EVENT_TEST(over_restarts_with_two_meters, restart, dcmi)
EVENT_TEST(over_restarts_in_a_silence, restart_in_silence, NULL)
EVENT_TEST(over_restarts_while_a_second_meter_counts, restart_in_silence, dcmi)
EVENT_TEST(when_the_meter_is_announced_late, restart_without_meter, NULL)
EVENT_TEST(over_reboots, reboot, NULL)

/* Even a gap's estimate is set against the counter, so that the total is the true one. */
static void a_counter_keeps_what_it_gained_in_a_long_absence(void **state)
{
    (void)state;
    struct node node = {.seed = seed_of(0), .wholes = {{&designs[2]}}, .has_gpus = true};
    begin(&node);
    stop_agent(&node);
    set_load(&node, 1);
    run(&node, 7200);
    node.wholes[0].is_silent = true;
    start_agent(&node, false);
    node.wholes[0].is_silent = false;
    come_to_rest(&node);
    assert_near(booked_j(&node) - node.booked_j, node.true_j - node.calm_j,
                lag_s(&designs[2]) * LEAST_NODE_W);
    end(&node);
}

static void a_meter_that_fails_every_other_time_still_counts(void **state)
{
    (void)state;
    for (unsigned i = 0; i < ARRAY_LENGTH(designs); i++) {
        struct node node = {.seed = seed_of(i), .wholes = {{&designs[i]}}, .has_gpus = true};
        node.is_unasked = true;
        switch_on(&node);
        for (unsigned turn = 0; turn < 400; turn++) {
            node.wholes[0].is_silent = turn % 2;
            run(&node, PERIOD_S);
            if (turn == 100)
                begin_check(&node);
        }
        assert_near(booked_j(&node) - node.booked_j, node.true_j - node.calm_j,
                    (2 * PERIOD_S + lag_s(&designs[i])) * LEAST_NODE_W);
        end(&node);
    }
}

/* The node's true other power lies on the model's line. */
static void follow_model(struct node *node, const struct wall_model *model, unsigned changes)
{
    while (changes--) {
        double load = up_to(node, 4) / 4.0;
        set_load(node, load);
        run(node, 200);
        double parts_w = node->watts[0] + node->watts[1] + node->watts[2];
        assert_near(wall_model_joules(model, parts_w, 1) - parts_w, node->watts[3], 1e-6);
    }
}

static void a_model_stands_in_while_there_is_no_meter(void **state)
{
    (void)state;
    static const struct wall_model model = {80 - 220 * 40.0 / 1210, 1 + 40.0 / 1210,
                                            .node.parts = WALL_PARTS};
    struct node node = {.settings.wall_model = &model, .seed = seed_of(0)};
    begin(&node);
    follow_model(&node, &model, 10);
    stop_agent(&node);
    follow_model(&node, &model, 2);
    start_agent(&node, false);
    node.silent_parts = 1U << COMPONENT_CPU;
    follow_model(&node, &model, 1);
    node.silent_parts = 0;
    come_to_rest(&node);
    assert_near(booked_j(&node) - node.booked_j, node.true_j - node.calm_j, 1);
    assert_int_equal(node.books->total.meter[COMPONENT_OTHER].basis, BASIS_MODELLED);
    end(&node);

    for (unsigned i = 0; i < ARRAY_LENGTH(designs); i++) {
        node = (struct node){.settings.wall_model = &model,
                             .seed = seed_of(i),
                             .wholes = {{&designs[i], .is_silent = true}},
                             .has_gpus = true};
        begin(&node);
        for (unsigned turn = 0; turn < 3; turn++) {
            node.wholes[0].is_silent = false;
            follow_model(&node, &model, 4);
            check(&node, "a meter that comes", gap_for(&node, 0));
            assert_int_not_equal(node.books->now.meter[COMPONENT_OTHER].basis, BASIS_MODELLED);
            node.wholes[0].is_silent = true;
            follow_model(&node, &model, 4);
            check(&node, "a meter that goes", gap_for(&node, 900));
            assert_int_equal(node.books->now.meter[COMPONENT_OTHER].basis, BASIS_MODELLED);
        }
        end(&node);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_a_changing_load),
        cmocka_unit_test(when_the_meter_is_silent),
        cmocka_unit_test(when_a_second_meter_takes_over),
        cmocka_unit_test(when_a_part_is_silent),
        cmocka_unit_test(when_the_meters_counter_is_reset),
        cmocka_unit_test(over_restarts),
        cmocka_unit_test(over_restarts_with_two_meters),
        cmocka_unit_test(over_restarts_in_a_silence),
        cmocka_unit_test(over_restarts_while_a_second_meter_counts),
        cmocka_unit_test(when_the_meter_is_announced_late),
        cmocka_unit_test(over_reboots),
        cmocka_unit_test(a_counter_keeps_what_it_gained_in_a_long_absence),
        cmocka_unit_test(a_meter_that_fails_every_other_time_still_counts),
        cmocka_unit_test(a_model_stands_in_while_there_is_no_meter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
