/*
 * What the plugin's faces share. Slurm loads the one file as a SPANK plugin and as an energy
 * plugin, and the loader maps it once.
 */
#pragma once

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdatomic.h>

#include "slurm/follower.h"

#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(22, 5, 0)
#error "jobwatt's plugin needs Slurm 22.05 or later"
#endif

#define EXPORT __attribute__((visibility("default")))

enum stage {
    STAGE_NO_STEP, /* as far as SPANK has told */
    STAGE_LAUNCH,
    STAGE_FOLLOWED,
    STAGE_LOST
};

struct plugin {
    struct settings settings;
    struct follower follower;
    _Atomic enum stage stage;
    bool is_extern;
    atomic_uint energy_heirs; /* rises when Slurm moves the step's energy to another task */
};

extern struct plugin plugin;

/* For ENERGY_DATA_PROFILE: adds a row to Slurm's profile. */
void profile_add(const struct account *account, double watts);

/* Slurm has asked for the energy, as it does once in each poll of the tasks. */
void gpu_tres_end_poll(void);

/* For the interconnect plugin, a file of its own. False if this process is to get no figures. */
EXPORT bool jobwatt_gpu_tres(double *mem_peak_bytes, double *util_pct);

/* Whether AcctGatherEnergyType names this plugin and no other. */
bool energy_is_ours_alone(void);
