/* A server without its sockets and threads: the real routes on a real SQLite store. */
#pragma once

#include "server/api/request.h"
#include "support/fuzz.h"

/* Every time that the API takes. */
#define ALL_TIME "from=0&to=7258118400"

/* Empties the store. The first call sets the site up. */
struct store *site_reset(void);

const struct config *site_config(void);

void site_ingest(const struct ledger_message *message);

/*
 * The line is "METHOD PATH?NAME=VALUE&...". Prints the answer and checks it: a sound store gives no
 * server error. The answer is valid until more is printed.
 */
const char *site_ask_as(enum role role, const char *line, const char *body);

/* An admin's GET, below the API's prefix. */
const char *site_get(const char *format, ...) PRINTF_LIKE(1, 2);

/* The sums and the audit, which only new facts may change. The caller frees the text. */
char *site_totals(void);
void site_check_totals(const char *before, const char *since);

/* What the background tasks do to old data. */
void site_age(void);
