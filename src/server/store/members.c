#include "server/store/members.h"

#include "server/store/internal.h"

#define MEMBER_SELECT "SELECT cluster, account, username, coordinator FROM members "
#define MEMBER_ORDER " ORDER BY cluster, account, username"

void store_replace_members(struct store *store, const char *cluster, const struct member *members,
                           size_t count)
{
    cluster = cluster[0] ? cluster : STORE_ANY_CLUSTER;
    DB_RUN(store->db, "DELETE FROM members WHERE cluster = ?", TEXT(cluster));
    for (size_t i = 0; i < count; i++) {
        /* An empty account would open the jobs that have none. */
        if (members[i].account[0] && members[i].user[0])
            DB_RUN(store->db,
                   "INSERT INTO members VALUES (?1, ?2, ?3, ?4) ON CONFLICT (username, account, "
                   "cluster) DO UPDATE SET coordinator = members.coordinator | ?4",
                   TEXT(cluster), TEXT(members[i].account), TEXT(members[i].user),
                   INT(members[i].coordinator));
    }
}

size_t store_find_members(struct store *store, const char *user, struct member **members)
{
    size_t count = 0;
    *members = NULL;
    struct rows *rows =
        user ? DB_QUERY(store->db,
                        MEMBER_SELECT
                        "WHERE (cluster, account) IN (SELECT cluster, account FROM members "
                        "WHERE username = ?)" MEMBER_ORDER,
                        TEXT(user))
             : db_query(store->db, MEMBER_SELECT MEMBER_ORDER, NULL, 0);
    while (db_next(rows)) {
        struct member *member = STORE_ADD(store, *members, count);
        if (!member)
            continue;
        DB_COPY(member->cluster, rows, 0);
        DB_COPY(member->account, rows, 1);
        DB_COPY(member->user, rows, 2);
        member->coordinator = db_int(rows, 3);
    }
    return count;
}
