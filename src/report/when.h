/* The answer of jobwatt when, whether the forecast is a file's or the server's. */
#pragma once

#include <stdio.h>

#include "analysis/step_series.h"
#include "base/error.h"

// clang-format off
/* Two entries of a table of options. */
#define WHEN_OPTIONS(commands)                                                                    \
    {"hours", OPTION_NUMBER, commands, "HOURS", NULL, "how long the job runs; by default 1", 0.01, \
     1000, .repeats = true},                                                                      \
    {"within", OPTION_NUMBER, commands, "HOURS", NULL,                                            \
     "how long its start can wait; by default 24", 0, 1000, .repeats = true}
// clang-format on

#define WHEN_SUMMARY "Name the cleanest time to start a job, for sbatch --begin."

struct when_question {
    double hours, within_hours; /* NAN for the usual */
    bool as_json;
    const char *source; /* of the forecast, for people */
    int64_t now_s;
};

/* Writes the start, and the saving aside. -ENODATA, and nothing, if the forecast is too short. */
int when_answer(const struct when_question *question, const struct step_series *forecast, FILE *out,
                FILE *aside, struct error *err);
