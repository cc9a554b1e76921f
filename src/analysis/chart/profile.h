/* A host's course over time, thinned for drawing. */
#pragma once

#include "analysis/result.h"

/* How values are merged. */
enum fold_kind {
    FOLD_MEAN,
    FOLD_SUM, /* of rates, so that their integral is kept */
    FOLD_HIGHEST,
    FOLD_LOWEST
};

/* Steps of equal length from the start, but for the last, which ends with the runtime. */
struct course {
    float *values; /* NULL if never measured; NAN for a step that was not */
    size_t count;
    double step_s;
    enum fold_kind kind; /* what a value says of its step */
};

enum host_course {
    /* The first are the components' mean watts, which add up to the host's energy. */
    COURSE_POWER = COMPONENT_COUNT, /* their sum; an outline has nothing else */
    COURSE_PEAK,                    /* the sum's highest reading, where a meter gave one */
    COURSE_GAP,                     /* 1 where some meter's readings were bridged, else 0 */
    COURSE_CPU_UTIL,
    COURSE_MEMORY, /* the highest */
    HOST_COURSES
};

enum gpu_course {
    GPU_POWER,
    GPU_UTIL,
    GPU_MEMORY,      /* the highest */
    GPU_TEMPERATURE, /* the highest */
    /* These are left out in a crowd of hosts. */
    GPU_POWER_LOW,
    GPU_POWER_HIGH,
    GPU_UTIL_LOW,
    GPU_UTIL_HIGH,
    GPU_MEMORY_LOW,
    GPU_TEMPERATURE_LOW,
    GPU_COURSES
};

struct gpu_courses {
    char name[48];
    struct course courses[GPU_COURSES];
};

struct region_profile {
    size_t region;        /* its place in the host's result */
    struct course inside; /* the part of each step in which a call was open */
};

struct profile {
    double step_s, gpu_step_s; /* of the courses; each is a power of two, in nanoseconds */
    double period_s;           /* of the fastest meter that counts; NAN if there is none */
    struct course courses[HOST_COURSES];
    struct gpu_courses *gpus;
    size_t gpu_count;
    struct region_profile *regions; /* only the longest, where there are many */
    size_t region_count;
};

void profile_free(struct profile *profile);
