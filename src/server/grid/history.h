/* Whose values a provider's history holds, so that two zones' are never mixed. In a transaction. */
#pragma once

#include "server/store/store.h"

bool history_is_of(struct store *store, const char *name, const char *source);

/* Forgets the history if it was kept for another source. */
void history_claim(struct store *store, const char *name, const char *source);
