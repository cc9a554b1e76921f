#include "analysis/attribution/rest.h"

#include "analysis/model.h"
#include "base/clock.h"
#include "base/error.h"

/* CPU time is counted in hundredths of a second, so a shorter window would be noise. */
#define WINDOW_S 1.0
/* Older intervals fade, so that the figure follows the room's temperature and the firmware. */
#define MEMORY_S 600.0

/* As in a report: the quiet intervals, or else the usual line through the least busy ones. */
ON_TICK void rest_learn(struct rest_learner *learner, const struct rest_sample *sample)
{
    double span_s = learner->window_s += clock_seconds(sample->span_ns);
    learner->window_j += (double)sample->energy_uj / 1e6;
    learner->window_busy_s += (double)sample->busy_ns / 1e9;
    if (span_s <= 0 || !sample->cpus)
        return;
    double quiet = QUIET_CPUS / sample->cpus, util = learner->window_busy_s / span_s / sample->cpus;
    util = util <= quiet ? 0 : util < 1 ? util : 1;
    double fraction = sample->idle_fraction;
    double watts = learner->window_j / span_s / (1 + util * (1 - fraction) / fraction);
    if (learner->weight_s <= 0)
        learner->watts = watts;
    if (span_s < WINDOW_S)
        return;
    learner->window_s = learner->window_j = learner->window_busy_s = 0;

    if (learner->weight_s <= 0 || util < learner->least_util - quiet ||
        (util == 0 && learner->least_util > 0)) {
        learner->weight_s = 0;
        learner->least_util = util;
    } else if (util > learner->least_util + quiet || (util > 0 && learner->least_util == 0)) {
        return;
    }
    learner->weight_s = (learner->weight_s < MEMORY_S ? learner->weight_s : MEMORY_S) + span_s;
    learner->watts += (watts - learner->watts) * span_s / learner->weight_s;
}
