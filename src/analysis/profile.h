/* A host's course over time, thinned for drawing. */
#pragma once

#include "analysis/result.h"

void profile_free(struct profile *profile);
