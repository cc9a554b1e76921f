#include "server/grid/history.h"

#include <stdio.h>

#include "base/text.h"
#include "server/log.h"
#include "server/store/factors.h"

/* The source is kept as a hash, since a path may be longer than a cursor. */
static int64_t mark_of(const char *source)
{
    return (int64_t)(text_hash(1, source) >> 2) + 1;
}

static int64_t kept_mark(struct store *store, const char *name, char cursor[64])
{
    snprintf(cursor, 64, "grid/%s/source", name);
    return store_get_number(store, cursor, 0);
}

bool history_is_of(struct store *store, const char *name, const char *source)
{
    char cursor[64];
    return kept_mark(store, name, cursor) == mark_of(source);
}

void history_claim(struct store *store, const char *name, const char *source)
{
    char cursor[64];
    int64_t kept = kept_mark(store, name, cursor);
    if (kept == mark_of(source))
        return;
    if (kept) {
        server_log("%s: the source has changed, so its history starts afresh", name);
        store_clear_factors(store, name);
    }
    store_set_number(store, cursor, mark_of(source));
}
