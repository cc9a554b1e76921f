#include <stdlib.h>

#include "server/store/factors.h"
#include "server/store/jobs/posting.h"
#include "store_place.h"
#include "unit.h"

#define T0 INT64_C(1700006400)
#define NS INT64_C(1000000000)

static void numbers_of_any_size_come_back_and_a_cut_one_is_seen(void **state)
{
    (void)state;
    for (int bit = 0; bit < 127; bit++) {
        wide power = (wide)1 << bit, numbers[] = {power, power - 1, -power, -power - 1};
        for (size_t i = 0; i < 4; i++) {
            struct bytes bytes = {0};
            bytes_put_number(&bytes, numbers[i]);
            struct reader whole = {bytes.data, bytes.data + bytes.size};
            struct reader cut = {bytes.data, bytes.data + bytes.size - 1};
            assert_true(reader_number(&whole) == numbers[i] && !whole.bad && whole.at == whole.end);
            reader_number(&cut);
            assert_true(cut.bad);
            bytes_clear(&bytes);
        }
    }
}

static void what_is_taken_away_leaves_no_basis_behind(void **state)
{
    (void)state;
    struct figures sum = {0}, modelled = {0};
    figures_put_energy(&sum, COMPONENT_CPU, (struct energy){5, BASIS_COUNTER});
    figures_put_energy(&modelled, COMPONENT_GPU, (struct energy){7, BASIS_MODELLED});
    figures_add(&sum, &modelled, 1);
    assert_int_equal(figures_basis(&sum, PART_COUNT), BASIS_MODELLED);
    figures_add(&sum, &modelled, -1);
    assert_int_equal(figures_basis(&sum, PART_COUNT), BASIS_COUNTER);
    assert_true(figures_uj(&sum, PART_COUNT) == 5 && isnan(figures_joules(&sum, COMPONENT_GPU)));
}

static void add_slice(void *self, int64_t start_s, const struct figures *slice)
{
    assert_true(start_s % QUARTER_S == 0 && figures_uj(slice, PART_COUNT) >= 0);
    figures_add(self, slice, 1);
}

static void spreading_loses_no_microjoule(void **state)
{
    (void)state;
    uint64_t seed = 7;
    for (int i = 0; i < 200; i++) {
        struct job job = {.facts = job_no_facts};
        struct figures sum = {0};
        uint64_t uj = next_random(&seed);
        job.facts.start_ms = T0 * 1000 + (int64_t)(next_random(&seed) % 1000000);
        job.last_ms = job.facts.start_ms + (int64_t)(next_random(&seed) % 1000000) * i;
        figures_put_energy(&job.figures, PART_UNSPLIT, (struct energy){uj, BASIS_COUNTER});
        posting_spread(&job, add_slice, &sum);
        assert_true(figures_uj(&sum, PART_COUNT) == uj);
    }
}

static void a_reader_sees_one_moment_and_no_rollback(void **state)
{
    const struct fixture *fixture = *state;
    store_begin(fixture->store);
    store_set_number(fixture->store, "x", 1);
    store_rollback(fixture->store);
    store_begin_reading(fixture->other);
    assert_int_equal(store_get_number(fixture->other, "x", 0), 0);
    store_begin(fixture->store);
    store_set_number(fixture->store, "x", 2);
    assert_int_equal(store_commit(fixture->store, NULL), 0);
    assert_int_equal(store_get_number(fixture->other, "x", 0), 0);
    assert_int_equal(store_commit(fixture->other, NULL), 0);
    assert_int_equal(store_get_number(fixture->other, "x", 0), 2);
}

static void a_failure_undoes_its_transaction_and_no_later_one(void **state)
{
    struct store *store = ((struct fixture *)*state)->store;
    store_begin(store);
    store_set_number(store, "x", 1);
    store_no_memory(store);
    assert_int_equal(store_commit(store, NULL), -ENOMEM);
    store_begin(store);
    assert_int_equal(store_get_number(store, "x", 9), 9);
    assert_int_equal(store_commit(store, NULL), 0);
}

static void an_estimate_fills_only_what_is_not_final(void **state)
{
    struct store *store = ((struct fixture *)*state)->store;
    struct step final[] = {{T0 * NS, (T0 + 300) * NS, 100},
                           {(T0 + 300) * NS, (T0 + 900) * NS, 400}};
    struct step estimate = {T0 * NS, (T0 + 1800) * NS, 50};
    double values[DAY_QUARTERS];
    store_begin(store);
    store_put_factors(store, "p", &(struct step_series){.steps = final, .count = 2}, true);
    store_put_factors(store, "p", &(struct step_series){.steps = &estimate, .count = 1}, false);
    store_get_factors(store, "p", T0, values);
    assert_int_equal(store_commit(store, NULL), 0);
    assert_near(values[0], 300, 1e-9);
    assert_near(values[1], 50, 1e-9);
    assert_true(isnan(values[2]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_any_size_come_back_and_a_cut_one_is_seen),
        cmocka_unit_test(what_is_taken_away_leaves_no_basis_behind),
        cmocka_unit_test(spreading_loses_no_microjoule),
        WITH_STORES(a_reader_sees_one_moment_and_no_rollback),
        WITH_STORES(a_failure_undoes_its_transaction_and_no_later_one),
        WITH_STORES(an_estimate_fills_only_what_is_not_final),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
