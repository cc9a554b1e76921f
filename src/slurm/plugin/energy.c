/* acct_gather_energy/jobwatt. Slurm makes these calls one at a time. */
#include <string.h>

#include "plugin.h"
#include "slurm/say.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* they are in no public header */

EXPORT const char plugin_name[] = "jobwatt";
EXPORT const char plugin_type[] = "acct_gather_energy/jobwatt";
EXPORT const uint32_t plugin_version = SLURM_VERSION_NUMBER;

/* Its type is public, and every daemon has it. */
extern slurm_conf_t slurm_conf __attribute__((weak));

static atomic_bool in_step;
static int node_rc = 1; /* of the start of slurmd's follower; 1 before that */

static bool is_stacked(void)
{
    return &slurm_conf && slurm_conf.acct_gather_energy_type &&
           strchr(slurm_conf.acct_gather_energy_type, ',');
}

bool energy_is_ours_alone(void)
{
    return &slurm_conf && slurm_conf.acct_gather_energy_type && !is_stacked() &&
           strstr(slurm_conf.acct_gather_energy_type, "jobwatt");
}

static uint32_t whole_watts(double watts)
{
    return isnan(watts) ? NO_VAL : (uint32_t)figure_clamp(watts + 0.5, 0, 1e9);
}

/* The fields are named, so the header's own layout holds; those of later versions stay zero. */
static acct_gather_energy_t figures_of(const struct account *account, int64_t now_ns)
{
    double joules = account_joules(account, &plugin.settings, now_ns), mean_w = 0;
    double watts = account_watts(account, &plugin.settings, now_ns);
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (account_components(account, &plugin.settings) >> i & 1)
            mean_w += tally_mean_watts(&account->tallies[i]);
    }
    return (acct_gather_energy_t){
        .consumed_energy = isnan(joules) ? NO_VAL64 : (uint64_t)figure_clamp(joules + 0.5, 0, 1e18),
        .current_watts = whole_watts(watts),
        .ave_watts = whole_watts(isnan(watts) ? NAN : mean_w),
    };
}

/* Not before the first call: slurmd forks into the background after loading its plugins. */
static acct_gather_energy_t of_node(void)
{
    struct account account;
    if (node_rc > 0) {
        if (!plugin.settings.components)
            settings_init(&plugin.settings);
        plugin.follower.settings = &plugin.settings;
        if ((node_rc = follower_start(&plugin.follower)) < 0)
            say("cannot start a thread: %s", strerror(-node_rc));
    }
    acct_gather_energy_t energy = {.current_watts = NO_VAL};
    if (node_rc == 0)
        energy = figures_of(&account, follower_look(&plugin.follower, false, &account));
    /* Slurm adds up stacked plugins' watts, unless their joules are unknown. */
    if (energy.current_watts == NO_VAL)
        energy.consumed_energy = NO_VAL64;
    else if (energy.consumed_energy == NO_VAL64)
        energy.consumed_energy = 0;
    return energy;
}

static acct_gather_energy_t of_step(void)
{
    static bool has_complained;
    struct account account;
    acct_gather_energy_t energy = {.consumed_energy = plugin.stage == STAGE_LAUNCH ? 0 : NO_VAL64};
    if (plugin.stage == STAGE_NO_STEP && !has_complained)
        say("a step's energy is unknown unless plugstack.conf names this plugin too");
    has_complained = true;
    if (plugin.stage == STAGE_FOLLOWED)
        energy = figures_of(&account, follower_look(&plugin.follower, true, &account));
    /* A step's watts have no mark for unknown, and their highest is kept. */
    if (energy.current_watts == NO_VAL)
        energy.current_watts = energy.ave_watts = 0;
    gpu_tres_end_poll();
    return energy;
}

/*
 * With several plugins, Slurm adds each answer to one task's sum of all the earlier ones. So it
 * gets differences, which wrap around where a figure falls, and all anew when that task has gone.
 */
static acct_gather_energy_t difference_of(acct_gather_energy_t energy)
{
    static acct_gather_energy_t told;
    static unsigned heirs;
    if (heirs != plugin.energy_heirs)
        told = (acct_gather_energy_t){0};
    heirs = plugin.energy_heirs;
    acct_gather_energy_t before = told;
    /* Unknown cannot be said here, so what was told is taken back. */
    told = energy.consumed_energy == NO_VAL64 ? (acct_gather_energy_t){0} : energy;
    if (told.consumed_energy - before.consumed_energy == NO_VAL64)
        told.consumed_energy++;
    return (acct_gather_energy_t){.consumed_energy = told.consumed_energy - before.consumed_energy,
                                  .current_watts = told.current_watts - before.current_watts,
                                  .ave_watts = told.ave_watts - before.ave_watts};
}

EXPORT int acct_gather_energy_p_get_data(enum acct_energy_type type, void *data)
{
    acct_gather_energy_t *energy = data;
    switch (type) {
    case ENERGY_DATA_JOULES_TASK:
    case ENERGY_DATA_STRUCT:
    case ENERGY_DATA_NODE_ENERGY:
    case ENERGY_DATA_NODE_ENERGY_UP:
        *energy = !in_step ? of_node() : is_stacked() ? difference_of(of_step()) : of_step();
        energy->poll_time = time(NULL);
        return SLURM_SUCCESS;
    case ENERGY_DATA_LAST_POLL:
        *(time_t *)data = time(NULL);
        return SLURM_SUCCESS;
    case ENERGY_DATA_SENSOR_CNT:
        *(uint16_t *)data = 1;
        return SLURM_SUCCESS;
    default:
        return SLURM_ERROR;
    }
}

EXPORT int acct_gather_energy_p_set_data(enum acct_energy_type type, void *data)
{
    (void)data;
    struct account account;
    if (type == ENERGY_DATA_STEP_PTR)
        in_step = true;
    if (type == ENERGY_DATA_PROFILE && plugin.stage == STAGE_FOLLOWED) {
        int64_t now_ns = follower_look(&plugin.follower, true, &account);
        profile_add(&account, account_watts(&account, &plugin.settings, now_ns));
    }
    return SLURM_SUCCESS;
}

/* The follower's thread does that. */
EXPORT int acct_gather_energy_p_update_node_energy(void)
{
    return SLURM_SUCCESS;
}

/* acct_gather.conf's parser is private, so the settings are in plugstack.conf. */
EXPORT void acct_gather_energy_p_conf_options(void *options, const int *count)
{
    (void)options;
    (void)count;
}

EXPORT void acct_gather_energy_p_conf_set(int context, void *table)
{
    (void)context;
    (void)table;
}

EXPORT void acct_gather_energy_p_conf_values(void *list)
{
    (void)list;
}

/* For an extern step, this is the first word that its task has gone. */
static void finish(void)
{
    if (plugin.stage == STAGE_FOLLOWED)
        follower_stop(&plugin.follower);
}

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
EXPORT void fini(void)
{
    finish();
}
#else
EXPORT int fini(void)
{
    finish();
    return SLURM_SUCCESS;
}
#endif
