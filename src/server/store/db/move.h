/* Takes a site's SQLite database to PostgreSQL. */
#pragma once

#include "server/store/bytes.h"
#include "server/store/store.h"

struct move_totals {
    int64_t tables, rows, jobs;
    wide jobs_uj;
};

/* Called every few thousand rows. Each row counts twice: when copied, and when read back. */
typedef void move_progress_fn(void *self, const char *table, int64_t done, int64_t all);

/* All or nothing. After 0 the two sides were equal, and the folder's database is set aside. */
int store_move(const char *folder, const char *url, move_progress_fn *tell, void *self,
               struct move_totals *totals, struct error *err);
