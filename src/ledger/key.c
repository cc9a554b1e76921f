#include "ledger/key.h"

int64_t ledger_quarter_of(int64_t unix_ms)
{
    return unix_ms / 1000 / LEDGER_QUARTER_S * LEDGER_QUARTER_S;
}
