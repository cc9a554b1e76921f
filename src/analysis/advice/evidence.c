#include "analysis/advice/evidence.h"

#include <signal.h>
#include <stdlib.h>

#include "analysis/figure.h"
#include "base/text.h"

#define RESTING_CPUS 0.05
#define RESTING_BYTES_PER_S 1e6

#define TIMEOUT_STATUS 124 /* of timeout(1) */

static void follow(struct lull *lull, bool rests, double seconds, double joules)
{
    if (seconds > 0)
        lull_extend(lull, rests, (struct lull){seconds, joules});
}

void lull_follow_gpu(struct lull *lull, double seconds, double joules, double util_pct)
{
    follow(lull, util_pct < RESTING_GPU_PCT, seconds, joules);
}

void lull_follow_host(struct lull *lull, double seconds, double joules, double cpu_s,
                      double io_bytes)
{
    follow(lull, cpu_s < RESTING_CPUS * seconds && !(io_bytes > RESTING_BYTES_PER_S * seconds),
           seconds, joules);
}

enum job_outcome outcome_of_status(int exit_status)
{
    int signal = exit_status > 128 ? exit_status - 128 : 0;
    if (exit_status == TIMEOUT_STATUS || signal == SIGXCPU)
        return OUTCOME_TIMEOUT;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGPIPE)
        return OUTCOME_STOPPED;
    return exit_status ? OUTCOME_FAILED : OUTCOME_DONE;
}

struct host_evidence *host_evidence_create(const char *name, size_t gpu_count)
{
    struct host_evidence *host = calloc(1, sizeof *host + gpu_count * sizeof *host->gpus);
    if (!host)
        return NULL;
    TEXT_COPY(host->name, name);
    host->runtime_s = host->cpus = host->mem_bytes = host->cpu_s = NAN;
    host->io_bytes = host->mem_peak_bytes = NAN;
    for (int i = 0; i < HOST_STOCKS; i++)
        host->energy[i].joules = NAN;
    host->gpus = (struct gpu_evidence *)(host + 1);
    host->gpu_count = gpu_count;
    for (size_t i = 0; i < gpu_count; i++)
        host->gpus[i] = (struct gpu_evidence){.util_pct = NAN, NAN, NAN, NAN, NAN, {NAN}};
    return host;
}
