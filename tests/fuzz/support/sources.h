/* One source, read as the sampler would. */
#pragma once

#include "source/source.h"

struct opened_source {
    const struct source_ops *ops;
    struct catalog catalog;
    void *state;
    bool is_open;
};

void opened_begin(struct opened_source *source, const struct source_ops *ops,
                  const struct source_context *context);

/* Prints a line "SOURCE DEVICE METRIC RAW" for each valid reading. */
void opened_read(struct opened_source *source);

void opened_end(struct opened_source *source);
