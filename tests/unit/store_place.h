/* Two connections to an empty store: in a folder, or where JW_STORE_URL names a schema "unit". */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/store/internal.h"

struct fixture {
    char folder[32];
    struct store *store, *other;
};

static int empty_schema(const char *url)
{
    struct db *db;
    int rc = db_open(url, &db, NULL);
    if (rc == 0) {
        db_script(db, "DROP SCHEMA unit CASCADE; CREATE SCHEMA unit");
        rc = db_end(db, false, NULL);
    }
    db_close(db);
    return rc;
}

static int open_stores(void **state)
{
    static struct fixture fixture;
    *state = &fixture;
    fixture = (struct fixture){"/tmp/jobwatt-store-XXXXXX"};
    const char *url = getenv("JW_STORE_URL"), *place = url ? url : fixture.folder;
    return !mkdtemp(fixture.folder) || (url && empty_schema(url)) ||
           store_open(place, &fixture.store, NULL) || store_open(place, &fixture.other, NULL);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int close_stores(void **state)
{
    struct fixture *fixture = *state;
    store_close(fixture->store);
    store_close(fixture->other);
    return nftw(fixture->folder, remove_one, 4, FTW_DEPTH);
}

#define WITH_STORES(test) cmocka_unit_test_setup_teardown(test, open_stores, close_stores)
