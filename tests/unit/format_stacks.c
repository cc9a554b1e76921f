/* Stacks that jobwatt-stacks might have written, weighed against a known power profile. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "format/stacks_file.h"
#include "unit.h"

#define HEAD                                                                                     \
    STACKS_HEADER, "begin 1000000000 10000 1", "name app", "name hot", "name cold", "frame 0 0", \
        "frame 1 1", "frame 1 2"

/* 10 W for a second before the sampling, then 100 W, 300 W, 50 W and 20 W. */
static const char *const lines[] = {
    HEAD,
    "slice 1000000000 2000000000 0 2:150 3:50", /* two threads */
    "slice 2000000000 3000000000 0 3:99",       /* one, less a sample that is yet to come */
    "slice 3000000000 4000000000 200000 2:20",  /* busy for 40% */
    "lost 7",
    "slice 4000000000 4500000000 0",
    "end",
    NULL,
};

static struct stack_tree *weigh(struct weigher weigher)
{
    static const double watts[] = {0, 10, 100, 300, 50, 20};
    struct power_track track = {0};
    for (int i = 0; i < 6; i++)
        power_track_add(&track, (i + 1000) * NS_PER_S, watts[i]);
    weigher.tree = stack_tree_create();
    weigher.track = &track;
    weigher.offset_ns = 1000 * NS_PER_S;
    struct stacks_reader reader = {weigher};
    for (const char *const *line = lines; *line; line++)
        assert_int_equal(stacks_reader_take(&reader, *line, INT64_MAX), 0);
    weigher_skip(&reader.weigher, INT64_MAX, stacks_reader_rest(&reader));
    stacks_reader_clear(&reader);
    power_track_clear(&track);
    return weigher.tree;
}

static void assert_own(const struct stack_tree *tree, const char *name, uint64_t cpu_ms,
                       uint64_t joules)
{
    struct stack_weight own = {0};
    for (size_t i = 1; i < tree->count; i++) {
        if (strcmp(tree->names.list.items[tree->frames[i].name], name) == 0)
            stack_weight_add(&own, tree->frames[i].own);
    }
    assert_int_equal(own.cpu_us, cpu_ms * 1000);
    assert_int_equal(own.uj, joules * 1000000);
}

static void energy_goes_to_what_ran_and_adds_up(void **state)
{
    (void)state;
    struct stack_tree *tree =
        weigh((struct weigher){.end_ns = 5 * NS_PER_S, .from_ns = INT64_MIN, .to_ns = INT64_MAX});
    assert_own(tree, "hot", 1700, 75 + 10);
    assert_own(tree, "cold", 1490, 25 + 300);
    assert_own(tree, STACK_UNSAMPLED, 200, 10 + 10);
    assert_own(tree, STACK_OFF_CPU, 0, 30 + 20);
    assert_int_equal(stack_tree_total(tree).uj, 480000000);
    assert_int_equal(tree->facts.samples, 319);
    assert_int_equal(tree->facts.lost, 7);
    stack_tree_destroy(tree);
}

static void a_share_by_use_is_not_given_to_waiting(void **state)
{
    (void)state;
    struct stack_tree *tree = weigh((struct weigher){
        .end_ns = 5 * NS_PER_S, .from_ns = INT64_MIN, .to_ns = INT64_MAX, .is_by_use = true});
    assert_own(tree, "hot", 1700, 75 + 25);
    assert_own(tree, STACK_OFF_CPU, 0, 20);
    stack_tree_destroy(tree);
}

static void a_window_cuts_slices(void **state)
{
    (void)state;
    int64_t from_ns = 1800 * NS_PER_MS, to_ns = 3 * NS_PER_S;
    struct stack_tree *tree = weigh((struct weigher){.at_ns = from_ns,
                                                     .end_ns = to_ns,
                                                     .from_ns = from_ns,
                                                     .to_ns = to_ns,
                                                     .given_uj = 90000000});
    assert_own(tree, "hot", 300, 15);
    assert_own(tree, "cold", 100 + 990, 5 + 300);
    assert_int_equal(stack_tree_total(tree).uj, 320000000);
    assert_int_equal(tree->facts.lost, 0);
    stack_tree_destroy(tree);
}

static void bad_lines_are_refused_and_late_ones_wait(void **state)
{
    (void)state;
    static const char *const head[] = {HEAD},
                             *const bad[] = {"",
                                             "frame 4 0",
                                             "frame 0 3",
                                             "begin 1 1 1",
                                             "slice 5 6 0",
                                             "lost x",
                                             "problem odd",
                                             "slice 1000000000 1000000000 0",
                                             "slice 1000000000 1000000001 0 0:1",
                                             "slice 1000000000 1000000001 0 4:1",
                                             "slice 1000000000 1000000001 0 1",
                                             "slice 1000000000 1000000001 0 1:18446744073709551615",
                                             "slice 1000000000 9223372036854775807 0"};
    struct stacks_reader reader = {
        {stack_tree_create(), &(struct power_track){0}, .to_ns = INT64_MAX}};
    for (size_t i = 0; i < sizeof head / sizeof *head; i++)
        assert_int_equal(stacks_reader_take(&reader, head[i], INT64_MAX), 0);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(stacks_reader_take(&reader, bad[i], INT64_MAX), -EBADMSG);
    assert_int_equal(stacks_reader_take(&reader, lines[8], 2 * NS_PER_S - 1), -EAGAIN);
    assert_int_equal(stack_tree_total(reader.weigher.tree).cpu_us, 0);
    assert_int_equal(stacks_reader_take(&reader, lines[8], 2 * NS_PER_S), 0);
    stack_tree_destroy(reader.weigher.tree);
    stacks_reader_clear(&reader);
}

static void limits_lose_no_weight(void **state)
{
    (void)state;
    struct stack_tree *tree = stack_tree_create();
    uint64_t seed = 1, count = STACK_MOST_FRAMES + 100000;
    stack_tree_add(tree, STACK_ROOT, "heavy", (struct stack_weight){0, count});
    for (uint64_t i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%u", (unsigned)(next_random(&seed) % (MOST_NAMES + 999)));
        stack_tree_add(tree, (uint32_t)(next_random(&seed) % tree->count), name,
                       (struct stack_weight){1, 1});
    }
    assert_in_range(tree->count, STACK_MOST_FRAMES, 2 * STACK_MOST_FRAMES);
    struct stack_tree *pruned = stack_tree_prune(tree, 100, SIZE_MAX);
    assert_in_range(pruned->count - 1, 50, 100);
    assert_int_equal(stack_tree_total(pruned).cpu_us, count);
    assert_int_equal(stack_tree_total(pruned).uj, 2 * count);
    assert_string_equal(pruned->names.list.items[pruned->frames[1].name], "heavy");
    stack_tree_destroy(pruned);
    stack_tree_destroy(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(energy_goes_to_what_ran_and_adds_up),
        cmocka_unit_test(a_share_by_use_is_not_given_to_waiting),
        cmocka_unit_test(a_window_cuts_slices),
        cmocka_unit_test(bad_lines_are_refused_and_late_ones_wait),
        cmocka_unit_test(limits_lose_no_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
