#include "cli/deadline.h"

#include <stdlib.h>

#include "base/clock.h"

/* A recorded setting that no option has. */
#define DEADLINE_KEY "job.end_time"
#define CLOCK_SKEW_S 5
/* Slurm looks every 30 s, and kills after KillWait. One that ran on had its limit raised. */
#define GRACE_S 600

void deadline_record(struct run_info *info)
{
    const char *text = getenv("SLURM_JOB_END_TIME");
    if (text)
        run_info_add_setting(info, DEADLINE_KEY, text, 0);
}

bool deadline_was_hit(const struct run_info *info, int64_t end_unix_ns)
{
    uint64_t deadline_s;
    if (!text_to_u64(run_info_setting(info, DEADLINE_KEY), &deadline_s))
        return false;
    double late_s = clock_seconds(end_unix_ns) - (double)deadline_s;
    return late_s > -CLOCK_SKEW_S && late_s < GRACE_S;
}
