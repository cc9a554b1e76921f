/* The stretches of time that the books are kept in. */
#pragma once

#include <stdint.h>

#define LEDGER_QUARTER_S 900

/* The start of the quarter hour, in Unix seconds, that a moment lies in. */
int64_t ledger_quarter_of(int64_t unix_ms);
