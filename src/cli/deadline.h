/* The scheduler's time limit, which a recording keeps, since its signal looks like a cancellation.
 */
#pragma once

#include "recording/run_info.h"

void deadline_record(struct run_info *info);

/* Whether a run that ended at this time had reached it. */
bool deadline_was_hit(const struct run_info *info, int64_t end_unix_ns);
