/* The server's own tasks: packing and thinning curves, and following the PUE and price files. */
#pragma once

#include "server/site.h"

struct upkeep;

/* Adds the tasks. Destroy the result after they have ended, even after a failure. */
int upkeep_create(struct site *site, struct upkeep **upkeep, struct error *err);
void upkeep_destroy(struct upkeep *upkeep);

/* Those that have changed. A bad one leaves the history as it was. */
int upkeep_read_files(struct upkeep *upkeep, struct store *store, struct error *err);
