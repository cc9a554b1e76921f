/* Many curves of one kind, as quantiles at each point and the few that stand apart. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum band_line {
    BAND_MIN,
    BAND_LOW, /* the tenth percentile */
    BAND_MEDIAN,
    BAND_HIGH, /* the ninetieth */
    BAND_MAX,
    BAND_SUM,
    BAND_LINES
};

struct band_member {
    const char *host;
    char device[48];
    float *values;   /* NAN where there is no reading */
    double distance; /* from the median, on average */
};

/* Set `points` and zero the rest. */
struct band {
    size_t points;
    struct band_member *members;
    size_t member_count;
    struct band_point {
        double lines[BAND_LINES];
        size_t reporting;
    } * summary;
    size_t outlier_count;
};

/* With no readings yet. NULL without memory. The host's name is not copied. */
struct band_member *band_add(struct band *band, const char *host, const char *device);

/* Makes the summary, and puts the outliers first, the farthest in front. False without memory. */
bool band_conclude(struct band *band);
void band_clear(struct band *band);
