#include "server/advice.h"

#include <math.h>

#include "base/array.h"
#include "base/clock.h"
#include "server/options.h"
#include "server/site.h"
#include "server/store/waste/waste.h"

/* A backlog takes at most a third of a core, and of the writers' time less. */
#define REST_PER_WORK 2

static const struct option_spec options[] = {
    ADVICE_OPTIONS(FOR_SERVE),
    [ADVICE_OPTION_COUNT] = {"advice_period", OPTION_NUMBER, FOR_SERVE, "SECONDS", "30",
                             "between looks for ended jobs, to rank their waste", 0.01, DAY_S},
};

struct advice_limits site_advice_limits(const struct site *site)
{
    struct advice_limits limits;
    struct error ignored;
    advice_limits_read(server_module_setup(site->config, &advice_module).settings, &limits,
                       &ignored);
    return limits;
}

static int work(void *state, struct task_run *run, struct error *err)
{
    struct advice_limits limits = site_advice_limits(state);
    int64_t began_ns = clock_monotonic_ns();
    int rc = store_work_out_waste(run->store, &limits, err);
    if (rc > 0)
        run->pause_s =
            fmin(run->pause_s, REST_PER_WORK * clock_seconds(clock_monotonic_ns() - began_ns));
    return rc < 0 ? rc : 0;
}

static int start(const struct module_setup *setup, struct site *site, void **state,
                 struct error *err)
{
    (void)state;
    struct advice_limits limits;
    struct task task = {"waste", setup->settings[ADVICE_OPTION_COUNT].number, work, site};
    int rc = advice_limits_read(setup->settings, &limits, err);
    return rc < 0 ? rc : site_add_task(site, &task, err);
}

const struct module advice_module = {options, ARRAY_LENGTH(options), start};
