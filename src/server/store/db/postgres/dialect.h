/* The store's SQL, put into PostgreSQL's words. */
#pragma once

#include "server/store/bytes.h"
#include "server/store/db/db.h"

/* Each appends the result and a NUL. */
void dialect_query(const char *sql, const struct value *values, size_t count, struct bytes *out);

/* Takes the first statement of a migration, and returns the rest, or NULL after the last. */
const char *dialect_definition(const char *sql, struct bytes *out);
