/* Puts the jobs of sacct's output into the store, with Slurm's energy or a model's. */
#pragma once

#include "format/sacct/sacct.h"
#include "server/slurm/settings.h"

struct slurm_intake {
    struct store *store;
    const struct module_setup *setup;
    const atomic_bool *stopping; /* may be NULL */
    bool skips_waiting;
    void (*problem)(void *self, uint32_t line, const char *text);
    void (*remark)(void *self, const char *text); /* may be NULL */
    void *self;

    size_t jobs, measured, modelled, problems;
    double measured_j, modelled_j;
};

/* Commits as it goes, and leaves no transaction open. */
int slurm_intake_read(struct slurm_intake *intake, const char *text,
                      const struct sacct_options *options, struct error *err);
