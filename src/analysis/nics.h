/* What a host's NICs did. */
#pragma once

#include "analysis/result.h"

void network_result_free(struct network_result *network);
