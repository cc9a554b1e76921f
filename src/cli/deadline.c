#include "cli/deadline.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* A recorded setting that no option has. */
#define DEADLINE_KEY "job.end_time"
#define CLOCK_SKEW_S 5
/* Slurm looks every 30 s, and kills after KillWait. One that ran on had its limit raised. */
#define GRACE_S 600

void deadline_record(struct run_info *info)
{
    const char *text = getenv("SLURM_JOB_END_TIME");
    if (!text || info->setting_count == MAX_RECORDED_SETTINGS)
        return;
    struct recorded_setting *setting = &info->settings[info->setting_count++];
    *setting = (struct recorded_setting){DEADLINE_KEY};
    TEXT_COPY(setting->value, text);
}

bool deadline_was_hit(const struct run_info *info, int64_t end_unix_ns)
{
    uint64_t deadline_s;
    for (size_t i = 0; i < info->setting_count; i++) {
        if (strcmp(info->settings[i].key, DEADLINE_KEY) != 0 ||
            !text_to_u64(info->settings[i].value, &deadline_s))
            continue;
        double late_s = clock_seconds(end_unix_ns) - (double)deadline_s;
        return late_s > -CLOCK_SKEW_S && late_s < GRACE_S;
    }
    return false;
}
