/* Times as people and programs write them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* ISO 8601 or Unix seconds, to Unix nanoseconds. With no offset, the time is local. */
int time_parse(const char *text, int64_t *unix_ns, struct error *err);
