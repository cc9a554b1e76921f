/* jobwatt-server token add NAME | list | revoke NUMBER */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/table.h"
#include "server/auth/auth.h"
#include "server/commands.h"
#include "server/log.h"
#include "server/store/db/db.h"

static int add(const struct config *config, struct store *store, const char *name,
               struct error *err)
{
    double days = server_number(config, SERVER_EXPIRES);
    struct token token = {.made_s = time(NULL)};
    token.expires_s = days >= 0 ? token.made_s + (int64_t)(days * DAY_S) : STORE_UNKNOWN;
    TEXT_COPY(token.role, server_text(config, SERVER_ROLE));
    TEXT_COPY(token.name, name);
    if (!role_find(token.role))
        return error_set(err, -EINVAL, "--role must be user, admin, agent, proxy or monitor");
    if (!name[0] || strcmp(token.name, name) != 0)
        return error_set(err, -EINVAL, "the name must be plain text of 1 to %zu bytes",
                         sizeof token.name - 1);
    char secret[TOKEN_BYTES], hash[TOKEN_HASH_BYTES];
    int rc = token_make(secret, err);
    if (rc < 0 || (rc = token_hash(secret, hash, err)) < 0)
        return rc;
    store_begin(store);
    store_add_token(store, hash, &token);
    if ((rc = store_commit(store, err)) == 0)
        puts(secret);
    return rc;
}

static void add_date(struct table *table, int64_t unix_s)
{
    char text[32] = "-";
    struct tm fields;
    if (unix_s >= 0 && localtime_r(&(time_t){unix_s}, &fields))
        strftime(text, sizeof text, "%F", &fields);
    table_add(table, "%s", text);
}

static int list(struct store *store, struct error *err)
{
    static const char *const titles[] = {"Name", "Role", "Number", "Made", "Expires", "Revoked"};
    struct table table = {6, 2};
    struct token *tokens;
    store_begin_reading(store);
    size_t count = store_list_tokens(store, &tokens);
    for (size_t i = 0; i < table.columns; i++)
        table_add(&table, "%s", titles[i]);
    for (size_t i = 0; i < count; i++) {
        table_add(&table, "%s", tokens[i].name);
        table_add(&table, "%s", tokens[i].role);
        table_add(&table, "%" PRId64, tokens[i].key);
        add_date(&table, tokens[i].made_s);
        add_date(&table, tokens[i].expires_s);
        add_date(&table, tokens[i].revoked_s);
    }
    table_print(&table, stdout);
    free(tokens);
    return store_commit(store, err);
}

static int revoke_token(struct store *store, const char *number, struct error *err)
{
    uint64_t key;
    store_begin(store);
    bool found = text_to_u64(number, &key) && store_revoke_token(store, (int64_t)key, time(NULL));
    int rc = store_commit(store, err);
    if (rc == 0 && !found)
        return error_set(err, -ENOENT, "there is no token number %.60s; see token list", number);
    return rc;
}

/* A token may be made before the first start; but in the wrong folder, it opens nothing. */
static int open_store(const char *place, bool may_make, struct store **store, struct error *err)
{
    int rc = store_find(place, err);
    if (rc == -ENOENT && may_make)
        server_log("making a new database in %s", db_is_url(place) ? "PostgreSQL" : place);
    return rc < 0 && !may_make ? rc : store_open(place, store, err);
}

int command_token(const struct config *config, char **operands)
{
    struct store *store = NULL;
    struct error err;
    bool adds = strcmp(operands[0], "add") == 0, revokes = strcmp(operands[0], "revoke") == 0;
    int rc = (operands[1] ? adds || revokes : strcmp(operands[0], "list") == 0)
                 ? open_store(server_store_place(config), adds, &store, &err)
                 : error_set(&err, -EINVAL, "token needs add NAME, list, or revoke NUMBER");
    if (rc == 0)
        rc = !operands[1] ? list(store, &err)
             : adds       ? add(config, store, operands[1], &err)
                          : revoke_token(store, operands[1], &err);
    store_close(store);
    return command_status(rc, &err);
}
