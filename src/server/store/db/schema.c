/*
 * The tables, for both engines. A released migration is never edited: a change is a new one at the
 * end, and its place in the list is the version. They are in SQLite's words, of which PostgreSQL's
 * engine translates these, in capitals: INT, REAL, TEXT, BLOB, INTEGER PRIMARY KEY, AUTOINCREMENT
 * and WITHOUT ROWID.
 */
#include <errno.h>

#include "server/store/db/db.h"

/* Unknown numbers are -1, and unknown texts empty. figures.h and items.h describe the blobs. */
static const char *const migrations[] = {
    /* What agents sent. A part is a job on one node; part 0 is the node itself. */
    "CREATE TABLE nodes (key INTEGER PRIMARY KEY, cluster TEXT, name TEXT, epoch INT,"
    "  sequence INT, time_ms INT, heard_ms INT, push_period_ms INT, cpus INT, mem_bytes INT,"
    "  gpus INT, sensors_epoch INT, sensors_sequence INT, UNIQUE (cluster, name));"
    "CREATE TABLE sensors (node INT, name TEXT, state TEXT, reason TEXT, PRIMARY KEY (node, name))"
    "  WITHOUT ROWID;"
    "CREATE TABLE parts (key INTEGER PRIMARY KEY, job INT, node INT, id TEXT, start_ms INT,"
    "  end_ms INT, last_ms INT, epoch INT, sequence INT, restart INT, uid INT, cpus INT,"
    "  mem_bytes INT, gpus INT, verified INT, partial INT, cluster TEXT, username TEXT,"
    "  account TEXT, queue TEXT, name TEXT, UNIQUE (id, node, start_ms));"
    "CREATE INDEX parts_by_job ON parts (job, node, start_ms);"
    "CREATE TABLE quarters (node INT, part INT, start_s INT, epoch INT, items BLOB,"
    "  PRIMARY KEY (node, part, start_s, epoch)) WITHOUT ROWID;"
    /* Attempts; what the scheduler or an upload told of them; their energy over time. */
    "CREATE TABLE jobs (key INTEGER PRIMARY KEY AUTOINCREMENT, cluster TEXT, id TEXT, alias TEXT,"
    "  username TEXT, groupname TEXT, account TEXT, queue TEXT, qos TEXT, name TEXT, state TEXT,"
    "  exit_code TEXT, node_list TEXT, folder TEXT, restart INT, uid INT, gid INT, submit_ms INT,"
    "  start_ms INT, end_ms INT, elapsed_ms INT, nodes INT, cpus INT, mem_bytes INT, gpus INT,"
    "  billing INT, origin INT, verified INT, partial INT, reporting INT, running INT,"
    "  last_ms INT, at_ms INT, runtime_ms INT, energy_j REAL, figures BLOB);"
    "CREATE INDEX jobs_by_id ON jobs (id);"
    "CREATE INDEX jobs_by_alias ON jobs (alias) WHERE alias > '';"
    "CREATE INDEX jobs_by_time ON jobs (at_ms);"
    "CREATE INDEX jobs_by_user ON jobs (username, at_ms);"
    "CREATE INDEX jobs_by_account ON jobs (account, at_ms);"
    "CREATE TABLE told (job INTEGER PRIMARY KEY, items BLOB);"
    "CREATE TABLE job_quarters (job INT, start_s INT, host_uj REAL, gpu_uj REAL,"
    "  PRIMARY KEY (job, start_s)) WITHOUT ROWID;"
    /* Sums by quarter hour and by UTC day, for each subject. */
    "CREATE TABLE subjects (key INTEGER PRIMARY KEY, kind INT, cluster TEXT, account TEXT,"
    "  name TEXT, queue TEXT, UNIQUE (kind, account, name, cluster, queue));"
    "CREATE INDEX subjects_by_name ON subjects (kind, name);"
    "CREATE TABLE quarter_sums (subject INT, start_s INT, figures BLOB,"
    "  PRIMARY KEY (subject, start_s)) WITHOUT ROWID;"
    "CREATE TABLE day_sums (subject INT, start_s INT, figures BLOB, profile BLOB,"
    "  UNIQUE (subject, start_s));"
    /* Curves as they came, until their hour is over and they are packed. */
    "CREATE TABLE curve_pieces (node INT, part INT, hour_s INT, epoch INT, sequence INT, hash INT,"
    "  body BLOB, PRIMARY KEY (node, part, hour_s, epoch, sequence, hash)) WITHOUT ROWID;"
    "CREATE TABLE curve_hours (node INT, part INT, hour_s INT, thinned INT, epoch INT,"
    "  sequence INT, body BLOB, UNIQUE (node, part, hour_s));"
    "CREATE INDEX curve_hours_by_age ON curve_hours (thinned, hour_s);"
    "CREATE TABLE factors (name TEXT, day_s INT, body BLOB, UNIQUE (name, day_s));"
    "CREATE TABLE members (cluster TEXT, account TEXT, username TEXT, coordinator INT,"
    "  PRIMARY KEY (username, account, cluster)) WITHOUT ROWID;"
    "CREATE TABLE tokens (key INTEGER PRIMARY KEY, hash TEXT UNIQUE, role TEXT, name TEXT,"
    "  made_s INT, expires_s INT, revoked_s INT);"
    "CREATE TABLE cursors (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;",

    /* Who else is in a project is asked with each list of a user's accounts. */
    "CREATE INDEX members_by_account ON members (cluster, account);",

    /* Sign-in links and browsers' sessions. */
    "CREATE TABLE sessions (hash TEXT PRIMARY KEY, is_link INT, role TEXT, username TEXT,"
    "  token INT, made_ms INT, expires_ms INT) WITHOUT ROWID;",

    /* Whether a job had its node to itself. */
    "CREATE INDEX parts_by_node ON parts (node, start_ms);",

    /* See open_row.h and quarters.h. One bundle holds the curves of a whole message. */
    "CREATE TABLE open_quarters (node INT, body BLOB, UNIQUE (node));"
    "CREATE TABLE quarter_days (node INT, part INT, day_s INT, body BLOB,"
    "  UNIQUE (node, part, day_s));"
    "CREATE TABLE curve_bundles (key INTEGER PRIMARY KEY, node INT, part INT, hour_s INT,"
    "  epoch INT, sequence INT, hash INT, body BLOB,"
    "  UNIQUE (node, hour_s, epoch, sequence, part, hash));"
    "CREATE INDEX curve_bundles_by_age ON curve_bundles (hour_s, key);"
    "INSERT INTO curve_bundles (node, part, hour_s, epoch, sequence, hash, body)"
    "  SELECT node, part, hour_s, epoch, sequence, hash, body FROM curve_pieces;"
    "DROP TABLE curve_pieces;",

    /* A user's sums also go to those of the partition, its parent. */
    "ALTER TABLE subjects ADD COLUMN parent INT DEFAULT 0;"
    "CREATE INDEX subjects_by_parent ON subjects (parent, kind);",

    /* What the profilers found of a part, in the JSON of a message. */
    "CREATE TABLE profiles (part INT, epoch INT, sequence INT, body BLOB, UNIQUE (part));",

    /* Hours of curves on their way to a store of time series, and where those lie that are there.
     */
    "CREATE TABLE remote_sends (node INT, part INT, hour_s INT, sends INT, sent_s INT, wake_s INT,"
    "  PRIMARY KEY (node, part, hour_s)) WITHOUT ROWID;"
    "CREATE TABLE remote_spans (node INT, part INT, label TEXT, from_s INT, to_s INT, step_s INT,"
    "  PRIMARY KEY (node, part)) WITHOUT ROWID;",

    /* Sampled stacks. A part has several rows only if its agent was restarted. */
    "CREATE TABLE stacks (part INT, since_ms INT, epoch INT, sequence INT, body BLOB,"
    "  UNIQUE (part, since_ms));",

    /* See waste.h and waste_rows.h. */
    "CREATE TABLE waste_due (job INT PRIMARY KEY, stamp INT) WITHOUT ROWID;"
    "CREATE TABLE waste_jobs (job INT, subject INT, day_s INT, end_s INT, energy_j REAL, body BLOB,"
    "  UNIQUE (job));"
    "CREATE INDEX waste_jobs_by_day ON waste_jobs (subject, day_s, energy_j);"
    "CREATE TABLE waste_days (subject INT, day_s INT, body BLOB, UNIQUE (subject, day_s));",

    "CREATE INDEX jobs_running ON jobs (at_ms) WHERE end_ms < 0;",

    /* See the tally in rollup.h. */
    "ALTER TABLE subjects ADD COLUMN open_s INT DEFAULT -1;"
    "ALTER TABLE subjects ADD COLUMN open_sum BLOB;",

    /* A subject's days lie together, as a summary reads them. */
    "ALTER TABLE day_sums RENAME TO old_day_sums;"
    "CREATE TABLE day_sums (subject INT, start_s INT, figures BLOB, profile BLOB,"
    "  PRIMARY KEY (subject, start_s)) WITHOUT ROWID;"
    "INSERT INTO day_sums SELECT * FROM old_day_sums ORDER BY subject, start_s;"
    "DROP TABLE old_day_sums;",
};

bool db_is_current(struct db *db)
{
    return db_version(db) == ARRAY_LENGTH(migrations);
}

void db_migrate(struct db *db)
{
    size_t from = (size_t)db_version(db);
    if (from > ARRAY_LENGTH(migrations))
        db_fail(db, -EPROTO, "the database was written by a later version of jobwatt-server");
    for (size_t i = from; i < ARRAY_LENGTH(migrations); i++)
        db_script(db, migrations[i]);
    db_set_version(db, ARRAY_LENGTH(migrations));
}
