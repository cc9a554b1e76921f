/* What perun calls each of our channels, and in which unit it keeps it. */
#pragma once

#include "channel/catalog.h"
#include "format/perun/layout.h"

enum sensor_form {
    SENSOR_METER, /* energy or power */
    SENSOR_LEVEL,
    SENSOR_BUSY,   /* CPU time, shown as a percentage */
    SENSOR_AMOUNT, /* bytes so far, summed over the channels of that name */
};

struct perun_sensor {
    char name[160];
    char backend[24];
    const char *device_type;
    enum sensor_form form;
    struct perun_unit unit;
    double per_unit;    /* of our metric's units in one of its raw values */
    const char *metric; /* perun's, or for a meter how its metrics begin; NULL if it has none */
};

/* False for a channel that perun has no place for. */
bool perun_sensor_of(const struct catalog *catalog, const struct channel *channel,
                     struct perun_sensor *sensor);

/* perun's name for one of our sources of energy. */
const char *perun_backend_of(const char *source);
