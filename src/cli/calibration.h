/* What jobwatt calibrate fits its model to. */
#pragma once

#include "analysis/wall/fit.h"
#include "cli/load/load.h"

struct calibration {
    struct power_track components, meter;
    struct node_kind node;
    char host[256];
    bool has_dates;
    struct text_list warnings;
};

/* Reads a run or a log, and the meter's log if one is named. Clear it even after a failure. */
int calibration_load(const struct config *config, char *path, struct calibration *calibration,
                     struct error *err);
void calibration_clear(struct calibration *calibration);
