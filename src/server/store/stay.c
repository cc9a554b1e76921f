#include "server/store/stay.h"

#include "server/store/internal.h"
#include "server/store/job_row.h"

#define SPARE_MS INT64_C(86400000) /* beyond the longest job that is known */

struct stay store_read_stay(struct store *store, const struct job *job, int64_t node)
{
    struct stay stay = {0, 1};
    int64_t back_ms = store_get_number(store, LONGEST_JOB_CURSOR, 0) + SPARE_MS;
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT own.from_ms, own.to_ms, (SELECT 1 FROM parts WHERE node = ?2 AND job != ?1 AND "
        "start_ms >= own.from_ms - ?3 AND start_ms < own.to_ms AND (end_ms < 0 OR end_ms > "
        "own.from_ms) LIMIT 1) FROM (SELECT min(start_ms) AS from_ms, max(CASE WHEN end_ms < 0 "
        "THEN ?4 ELSE end_ms END) AS to_ms FROM parts WHERE job = ?1 AND node = ?2) own",
        INT(job->key), INT(node), INT(back_ms), INT(job->last_ms));
    while (db_next(rows)) {
        stay = (struct stay){(db_int(rows, 0) + 500) / 1000, (db_int(rows, 1) + 500) / 1000,
                             db_int(rows, 2)};
        stay.to_s = stay.to_s > stay.from_s ? stay.to_s : stay.from_s + 1;
    }
    return stay;
}
