/* What a whole-node meter sees beyond its parts, and whether the GPUs are among those. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum gpu_cover {
    GPUS_UNKNOWN,
    GPUS_INCLUDED,
    GPUS_EXCLUDED
};

struct other_window {
    double span_s, node_j, host_j, gpu_j;
    double rise_w;   /* of the parts, from its start to its end */
    bool is_blurred; /* its readings are not all in step */
};

/* Of the meter less its parts, lately. */
struct other_mean {
    double watts, weight_s;
    double open_j, open_s; /* since all the readings were last in */
    bool is_blurred;
};

/* All zero at first. */
struct other_finder {
    int64_t balance_uj; /* the meter's energy, less its parts and what has been handed out */
    uint64_t meter;     /* whose balance that is; 0 if unknown */
    bool is_adrift;     /* the balance is void until all the meters have been read again */
    int64_t debt_uj;    /* what was missing at the last readings, to be kept off estimates */
    struct other_mean mean;
    bool has_begun; /* what an earlier process left open has been settled */

    bool excludes_gpus;
    bool has_verdict, is_sure;
    unsigned doubts; /* contrary verdicts in a row */
    double low_s;    /* for how long the short windows have all been too low */
    struct other_window window;
    double parts_w;                                 /* in the last seconds */
    double last_gpu_w, last_beyond_w, last_error_w; /* over the last long window; 0 before it */
};

struct other_sample {
    int64_t span_ns;
    uint64_t node_uj, host_uj, gpu_uj; /* the host is CPU and DRAM */
    bool timely;                       /* they are all this interval's own */
    enum gpu_cover told;
    unsigned meter;                                     /* tells a node's meters apart, from 1 */
    int64_t node_ahead_uj, host_ahead_uj, gpu_ahead_uj; /* as in a draw */
    bool is_awaited; /* a reading that tells of this interval is yet to come */
    bool is_lost;    /* none ever will */
};

/* Whether the figure for this interval will be a guess, which no reading puts right. */
bool other_is_guess(const struct other_finder *finder, const struct other_sample *sample);

uint64_t other_find(struct other_finder *finder, const struct other_sample *sample);

/* Until the finder has begun, its mean is from what was booked before, and in how long. */
void other_resume(struct other_finder *finder, uint64_t uj, uint64_t span_ns);
