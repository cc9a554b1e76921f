#include "unit.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "slurm/account.h"

#define S NS_PER_S

static void take(struct tally *tally, enum teller teller, int from_s, int until_s, double joules)
{
    tally_take(tally, teller, (struct stretch){from_s * S, until_s * S, joules});
}

static void an_agent_that_keeps_its_state_overrules_its_stand_in(void **state)
{
    (void)state;
    struct tally tally = {100 * S};
    take(&tally, TELLER_AGENT, 100, 200, 1000);
    take(&tally, TELLER_STAND_IN, 205, 300, 9500);
    assert_near(tally.joules, 10500, 1e-9);
    assert_int_equal(tally_guessed_ns(&tally, 300 * S), 5 * S);
    take(&tally, TELLER_AGENT, 100, 310, 2100);
    assert_near(tally_joules(&tally, 310 * S), 2100, 1e-9);
    assert_int_equal(tally_guessed_ns(&tally, 310 * S), 0);
}

static void an_agent_that_lost_its_state_adds_to_the_old_total(void **state)
{
    (void)state;
    struct tally tally = {100 * S};
    take(&tally, TELLER_AGENT, 100, 200, 1000);
    take(&tally, TELLER_AGENT, 203, 204, 10);
    take(&tally, TELLER_AGENT, 203, 300, 970);
    assert_near(tally_joules(&tally, 300 * S), 2000, 1e-9);
}

/* Its figure for the time of its absence is a mean over days, perhaps. */
static void a_late_agent_does_not_count_the_stand_ins_time_again(void **state)
{
    (void)state;
    struct tally tally = {100 * S};
    take(&tally, TELLER_STAND_IN, 100, 200, 1000);
    take(&tally, TELLER_AGENT, 100, 200, 77);
    take(&tally, TELLER_AGENT, 100, 300, 77 + 3000);
    assert_near(tally_joules(&tally, 300 * S), 4000, 1e-9);
    assert_near(tally_joules(&tally, 302 * S), 4060, 1e-9);
}

static void a_job_counts_from_its_prolog_and_a_node_from_slurmds_start(void **state)
{
    (void)state;
    struct tally job = {100 * S}, node = {100 * S, true};
    for (int until_s = 100; until_s <= 200; until_s += 50) {
        take(&job, TELLER_AGENT, 40, until_s, 10 * (until_s - 40));
        take(&node, TELLER_AGENT, 40, until_s, 1e9 + 10 * until_s);
    }
    assert_near(tally_joules(&job, 200 * S), 1600, 1e-6);
    assert_near(tally_joules(&node, 200 * S), 1000, 1e-6);
    assert_near(tally_mean_watts(&node), 10, 1e-9);
}

static void answer(struct account *account, int until_s, const char *lines)
{
    struct link_packet packet;
    packet.length =
        (size_t)snprintf(packet.text, sizeof packet.text,
                         "until_ns=%d000000000\nrun_ns=%d000000000\n%s", until_s, until_s, lines);
    account_take(account, TELLER_AGENT, &packet);
}

static void a_figure_that_lacks_a_part_is_unknown(void **state)
{
    (void)state;
    struct account account;
    struct settings all = usual_settings, gpu = {.components = 1U << COMPONENT_GPU};
    account_init(&account, 0, false);
    assert_true(isnan(account_joules(&account, &all, 5 * S)));
    answer(&account, 1000, "");
    assert_true(isnan(account_joules(&account, &all, 1000 * S)));
    answer(&account, 1000, "cpu_uj=5000000000\ncpu_basis=counter\n");
    assert_near(account_joules(&account, &all, 1000 * S), 5000, 1e-9);
    assert_near(account_joules(&account, &gpu, 1000 * S), 0, 0);
    assert_near(account_joules(&account, &all, 1050 * S), 5250, 1e-9);
    assert_true(isnan(account_joules(&account, &all, 1051 * S)));
    answer(&account, 1000, "cpu_uj=5000000000\ncpu_basis=counter\nblind=1\n");
    assert_true(isnan(account_joules(&account, &all, 1000 * S)));
    assert_true(isnan(account_joules(&account, &gpu, 1000 * S)));
}

static void a_meter_that_was_long_silent_makes_the_figure_unknown(void **state)
{
    (void)state;
    struct account account;
    account_init(&account, 0, false);
    answer(&account, 1000, "gpu_uj=7000000\ngpu_gap_ns=40000000000\n");
    assert_near(account_joules(&account, &usual_settings, 1000 * S), 7, 1e-9);
    answer(&account, 2000, "gpu_uj=7000000\ngpu_gap_ns=1040000000000\n");
    assert_true(isnan(account_joules(&account, &usual_settings, 2000 * S)));
    account_init(&account, 0, false);
    answer(&account, 1000, "gpu_uj=7000000\nother_uj=1000000\nother_gap_ns=500000000000\n");
    assert_true(isnan(account_joules(&account, &usual_settings, 1000 * S)));
}

static void a_late_agents_gap_does_not_spoil_the_stand_ins_time(void **state)
{
    (void)state;
    struct tally tally = {100 * S};
    take(&tally, TELLER_STAND_IN, 100, 200, 1000);
    tally_take(&tally, TELLER_AGENT, (struct stretch){100 * S, 200 * S, 0, 100 * S});
    tally_take(&tally, TELLER_AGENT, (struct stretch){100 * S, 300 * S, 970, 103 * S});
    assert_int_equal(tally_guessed_ns(&tally, 300 * S), 3 * S);
}

static void modelled_energy_counts_only_if_the_site_says_so(void **state)
{
    (void)state;
    struct account account;
    struct settings settings = usual_settings;
    account_init(&account, 0, false);
    answer(&account, 10, "cpu_uj=5000000\ncpu_basis=modelled\ngpu_uj=7000000\ngpu_basis=counter\n");
    assert_near(account_joules(&account, &settings, 10 * S), 7, 1e-9);
    assert_int_equal(settings_take(&settings, "modelled=YES", NULL), 0);
    assert_near(account_joules(&account, &settings, 10 * S), 12, 1e-9);
}

static void carbon_follows_the_factors_of_each_time(void **state)
{
    (void)state;
    struct account account;
    account_init(&account, 0, false);
    answer(&account, 10, "gpu_uj=3600000000000\npue=1\ng_per_kwh=100\nprice=0.5\n");
    answer(&account, 20, "gpu_uj=7200000000000\npue=2\ng_per_kwh=500\nprice=-0.1\n");
    assert_near(account.co2e_g, 1100, 1e-9);
    assert_near(account.cost, 0.3, 1e-9);
}

static void a_bad_setting_changes_nothing(void **state)
{
    (void)state;
    static const char *const bad[] = {"components=", "components=gpu,", "components=gpus",
                                      "report",      "report=maybe",    "socket=a.sock",
                                      "colour=blue"};
    struct settings settings = usual_settings;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(settings_take(&settings, bad[i], NULL), -EINVAL);
    assert_int_equal(settings.components, ALL_COMPONENTS);
    assert_string_equal(settings.socket, usual_settings.socket);
    assert_true(settings.report);
    assert_int_equal(settings_take(&settings, "components=GPU,dram", NULL), 0);
    assert_int_equal(settings.components, 1U << COMPONENT_GPU | 1U << COMPONENT_DRAM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_agent_that_keeps_its_state_overrules_its_stand_in),
        cmocka_unit_test(an_agent_that_lost_its_state_adds_to_the_old_total),
        cmocka_unit_test(a_late_agent_does_not_count_the_stand_ins_time_again),
        cmocka_unit_test(a_job_counts_from_its_prolog_and_a_node_from_slurmds_start),
        cmocka_unit_test(a_figure_that_lacks_a_part_is_unknown),
        cmocka_unit_test(a_meter_that_was_long_silent_makes_the_figure_unknown),
        cmocka_unit_test(a_late_agents_gap_does_not_spoil_the_stand_ins_time),
        cmocka_unit_test(modelled_energy_counts_only_if_the_site_says_so),
        cmocka_unit_test(carbon_follows_the_factors_of_each_time),
        cmocka_unit_test(a_bad_setting_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
