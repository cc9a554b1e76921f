/* What only a database in a folder can do. */
#pragma once

#include "server/store/db/db.h"

#define SQLITE_FILE "jobwatt.db"
#define SQLITE_MOVED_FILE "jobwatt.db.moved"

bool sqlite_folder_has(const char *folder, const char *name);

/* -ENOENT unless the folder has a database. */
int sqlite_find(const char *folder, struct error *err);

int sqlite_backup(struct db *db, const char *path, struct error *err);

/* Keeps all others out until it is closed, with everything in one file. -EBUSY if any has it open.
 */
int sqlite_take_over(struct db *db, struct error *err);
