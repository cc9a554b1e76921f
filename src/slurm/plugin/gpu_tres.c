/*
 * Which of Slurm 22.05's calls get a GPU figure. It asks once for each process, without saying
 * which, and adds up each task's family. Only the extern step has a task that is sure to be alone
 * and to last: its sleep, which Slurm lists before any session that it adopts later.
 */
#include "plugin.h"

static unsigned calls, calls_at_launch;

void gpu_tres_end_poll(void)
{
    calls_at_launch = calls_at_launch ? calls_at_launch : calls;
    calls = 0;
}

bool jobwatt_gpu_tres(double *mem_peak_bytes, double *util_pct)
{
    struct account account;
    calls++;
    if (plugin.stage != STAGE_FOLLOWED || !plugin.is_extern)
        return false;
    follower_look(&plugin.follower, true, &account);
    *mem_peak_bytes = account.gpu_mem_peak_bytes;
    *util_pct = account.gpu_util_pct;
    /* With cgroup v2, slurmstepd and the stand-in come first, and belong to no task. */
    return calls <= calls_at_launch + (account.teller == TELLER_STAND_IN);
}
