/* The options of import-sacct and of polling. */
#pragma once

#include "server/module.h"

enum slurm_option {
    SLURM_ON,
    SLURM_CLUSTERS,
    SLURM_PERIOD,
    SLURM_HISTORY,
    SLURM_TIMEOUT,
    SLURM_SACCT,
    SLURM_SACCTMGR,
    SLURM_COMMENT,
    SLURM_COLUMNS,
    SLURM_DELIMITER,
    SLURM_NO_ENERGY,
    SLURM_NO_MODEL,
    SLURM_CPU_WATTS,
    SLURM_GPU_WATTS,
    SLURM_OPTION_COUNT
};
