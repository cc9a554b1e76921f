/* Where the store is: in the data folder, or in PostgreSQL. */
#pragma once

#include "server/options.h"

/* Refuses a password that others can read, and a folder and a URL that may be two sites. */
int place_check(const struct config *config, enum server_command command, struct error *err);
