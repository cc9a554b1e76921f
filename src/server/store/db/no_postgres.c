/* Stands for postgres/ in a build without libpq. */
#include "server/store/db/engine.h"
#include "server/store/db/move.h"

#ifndef JOBWATT_POSTGRES
#define LEFT_OUT "this jobwatt-server was built without libpq, which PostgreSQL needs"

int postgres_open(const char *url, struct db **db, struct error *err)
{
    (void)url;
    *db = NULL;
    return error_set(err, -ENOTSUP, LEFT_OUT);
}

int store_move(const char *folder, const char *url, move_progress_fn *tell, void *self,
               struct move_totals *totals, struct error *err)
{
    (void)folder, (void)url, (void)tell, (void)self, (void)totals;
    return error_set(err, -ENOTSUP, LEFT_OUT);
}
#endif
