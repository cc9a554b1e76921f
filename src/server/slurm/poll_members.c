#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "server/slurm/client.h"
#include "server/slurm/poll.h"
#include "server/store/members.h"

#define MOST_CELLS 3

struct members {
    struct member *items;
    size_t count;
};

typedef int row_fn(char **cells, void *self);

/* One odd line fails it all: a list with a gap would take rights away, or give them. */
static int list(const struct slurm_poll *poll, const struct task_run *run,
                const char *const what[3], size_t columns, row_fn *take, void *self,
                struct error *err)
{
    const struct setting *settings = poll->setup.settings;
    const char *argv[] = {settings[SLURM_SACCTMGR].text,
                          "--parsable2",
                          "--readonly",
                          "list",
                          what[0],
                          what[1],
                          what[2],
                          NULL};
    char *text;
    int rc = client_run(argv, settings[SLURM_TIMEOUT].number, run->stopping, &text, err);
    if (rc < 0)
        return rc;
    char *rest = text;
    if (!strchr(strsep(&rest, "\n"), '|'))
        rc = error_set(err, -EBADMSG, "%s printed no header", argv[0]);
    while (rc == 0 && rest && *rest) {
        char *line = strsep(&rest, "\n"), *cells[MOST_CELLS] = {0};
        for (size_t i = 0; i < columns; i++)
            cells[i] = strsep(&line, "|");
        if (line || !cells[columns - 1])
            rc =
                error_set(err, -EBADMSG, "%s printed an odd line for \"%.60s\"", argv[0], cells[0]);
        else if (take(cells, self) < 0)
            rc = error_no_memory(err);
    }
    free(text);
    return rc;
}

static int add(struct members *members, const char *cluster, const char *account, const char *user,
               bool coordinator)
{
    struct member *member = ARRAY_ADD(members->items, members->count);
    if (!member)
        return -ENOMEM;
    TEXT_COPY(member->cluster, cluster);
    TEXT_COPY(member->account, account);
    TEXT_COPY(member->user, user);
    member->coordinator = coordinator;
    return 0;
}

/* An account itself is a row with no user. */
static int take_association(char **cells, void *self)
{
    return add(self, cells[0], cells[1], cells[2], false);
}

/* Coordinators belong to an account on every cluster that has it. */
static int take_account(char **cells, void *self)
{
    struct members *members = self;
    int rc = 0;
    for (const char *user; rc == 0 && (user = strsep(&cells[1], ",")) && user[0];) {
        for (size_t i = 0, count = members->count; rc == 0 && i < count; i++) {
            if (members->items[i].user[0] || strcmp(members->items[i].account, cells[0]) != 0)
                continue;
            struct member account = members->items[i];
            rc = add(members, account.cluster, account.account, user, true);
        }
    }
    return rc;
}

static int by_cluster(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->cluster, ((const struct member *)b)->cluster);
}

static const char *mark_of(const char *cluster, char name[STORE_NAME_BYTES + 16])
{
    stpcpy(stpcpy(name, "sacctmgr/"), cluster);
    return name;
}

/* Clusters that Slurm has never listed have their members from elsewhere, and keep them. */
static void replace_all(struct store *store, struct members *members)
{
    struct member *old;
    char mark[STORE_NAME_BYTES + 16];
    size_t count = store_find_members(store, NULL, &old);
    for (size_t i = 0; i < count; i++) {
        if ((i > 0 && by_cluster(&old[i - 1], &old[i]) == 0) ||
            !store_get_number(store, mark_of(old[i].cluster, mark), 0))
            continue;
        store_replace_members(store, old[i].cluster, NULL, 0);
        store_set_number(store, mark, 0);
    }
    free(old);
    qsort(members->items, members->count, sizeof *members->items, by_cluster);
    for (size_t first = 0, next = 1; first < members->count; next++) {
        const struct member *items = members->items;
        if (next < members->count && by_cluster(&items[first], &items[next]) == 0)
            continue;
        store_replace_members(store, items[first].cluster, &items[first], next - first);
        store_set_number(store, mark_of(items[first].cluster, mark), 1);
        first = next;
    }
}

int poll_members(void *state, struct task_run *run, struct error *err)
{
    static const char *const associations[3] = {"associations", "format=Cluster,Account,User"};
    static const char *const accounts[3] = {"accounts", "withcoord", "format=Account,Coordinators"};
    struct members members = {0};
    int rc = list(state, run, associations, 3, take_association, &members, err);
    if (rc == 0 && !members.count)
        rc = error_set(err, -ENODATA, "no associations are listed, not even the root account");
    if (rc == 0)
        rc = list(state, run, accounts, 2, take_account, &members, err);
    if (rc == 0) {
        store_begin(run->store);
        replace_all(run->store, &members);
        rc = store_commit(run->store, err);
    }
    free(members.items);
    return rc;
}
