#include "server/store/db/postgres/ahead.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "server/store/db/postgres/wire.h"

#define BY_KEY " WHERE key = ?"

static void put_values(struct bytes *out, const struct value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        wire_put_integer(out, values[i].type, 1);
        wire_put(out, &values[i]);
    }
}

static bool is_same(const struct bytes *a, const struct bytes *b)
{
    return a->size == b->size && (!a->size || memcmp(a->data, b->data, a->size) == 0);
}

static struct answer *take_out(struct session *session, size_t index)
{
    struct answer *answer = session->kept[index];
    for (session->kept_count--; index < session->kept_count; index++)
        session->kept[index] = session->kept[index + 1];
    answer->writes = session->writes;
    return answer;
}

void ahead_clear(struct session *session)
{
    session->writes++;
    while (session->kept_count)
        db_stop(&take_out(session, session->kept_count - 1)->rows);
}

static bool ends_by_key(const char *sql)
{
    size_t length = strlen(sql);
    return length > strlen(BY_KEY) && strcmp(sql + length - strlen(BY_KEY), BY_KEY) == 0;
}

/* A column may have a table's name. */
static const char *tables_of(const struct answer *answer)
{
    const char *from = strstr(answer->sql, "FROM ");
    return from ? from : answer->sql;
}

/* Whether all that it reads is one row of the table, with another key. */
static bool reads_other_row(const struct answer *answer, const char *table, const struct bytes *key)
{
    const char *rest = text_after(tables_of(answer), "FROM ");
    rest = rest ? text_after(rest, table) : NULL;
    return rest && strcmp(rest, BY_KEY) == 0 && answer->values.size == key->size &&
           answer->values.data[0] == VALUE_INT && !is_same(&answer->values, key);
}

/* In doubt an answer goes, which costs only a round trip. No statement changes a key. */
static void note_write(struct session *session, const char *sql, const struct value *values,
                       size_t count)
{
    const char *name = text_after(sql, "UPDATE ");
    struct bytes key = {0};
    if (name && count && ends_by_key(sql) && values[count - 1].type == VALUE_INT)
        put_values(&key, values + count - 1, 1);
    name = name ? name : text_after(sql, "INSERT INTO ");
    name = name ? name : text_after(sql, "DELETE FROM ");
    char table[64] = ""; /* which every text has in it */
    if (name)
        snprintf(table, sizeof table, "%.*s", (int)strcspn(name, " ("), name);
    for (size_t i = session->kept_count; i-- > 0;) {
        const struct answer *answer = session->kept[i];
        if (strstr(tables_of(answer), table) &&
            (!key.size || key.failed || !reads_other_row(answer, table, &key)))
            db_stop(&take_out(session, i)->rows);
    }
    bytes_clear(&key);
}

struct answer *ahead_take(struct session *session, const char *sql, const struct value *values,
                          size_t count)
{
    bool writes = !text_after(sql, "SELECT ");
    session->writes += writes;
    if (!session->kept_count)
        return NULL;
    if (writes) {
        note_write(session, sql, values, count);
        return NULL;
    }
    struct answer *found = NULL;
    struct bytes wanted = {0};
    put_values(&wanted, values, count);
    for (size_t i = 0; !found && !wanted.failed && i < session->kept_count; i++) {
        if (session->kept[i]->sql == sql && is_same(&session->kept[i]->values, &wanted))
            found = take_out(session, i);
    }
    bytes_clear(&wanted);
    return found;
}

void ahead_label(struct answer *answer, const char *sql, const struct value *values, size_t count)
{
    if (!text_after(sql, "SELECT "))
        return;
    put_values(&answer->values, values, count);
    answer->sql = answer->values.failed ? NULL : sql;
    answer->writes = ((struct session *)answer->rows.db)->writes;
}

void ahead_keep(struct rows *rows)
{
    struct session *session = (struct session *)rows->db;
    struct answer *answer = (struct answer *)rows;
    if (!answer->sql || answer->writes != session->writes) {
        db_stop(rows);
        return;
    }
    if (session->kept_count == MOST_KEPT)
        db_stop(&take_out(session, 0)->rows);
    answer->row = -1;
    session->kept[session->kept_count++] = answer;
}
