#include "source/source.h"

const char *source_getenv(const struct source_context *context, const char *name)
{
    for (char *const *entry = context->environment; entry && *entry; entry++) {
        const char *rest = text_after(*entry, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

const char *source_job_id(const struct source_context *context)
{
    static const char *const variables[] = {"SLURM_JOB_ID", "PBS_JOBID",  "LSB_JOBID",
                                            "FLUX_JOB_ID",  "OAR_JOB_ID", NULL};
    for (const char *const *variable = variables; *variable; variable++) {
        const char *job = source_getenv(context, *variable);
        if (job && job[0])
            return job;
    }
    return NULL;
}
