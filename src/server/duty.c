#include "server/duty.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define NAME_BYTES 96
#define WAITING_PATIENCE_S 30
#define RUNNING_PATIENCE_S 3600
#define STATUS_BYTES (sizeof(struct task_status) + 64)

static const char *cursor_of(const struct task_status *status, char name[NAME_BYTES])
{
    snprintf(name, NAME_BYTES, "task/%s", status->name);
    return name;
}

bool duty_claim(struct store *store, struct task_status *status)
{
    char name[NAME_BYTES], text[STATUS_BYTES], *rest;
    store_begin_reading(store);
    bool is_ours = store_claim(store, status->name, WAITING_PATIENCE_S);
    if (store_get_cursor(store, cursor_of(status, name), text, sizeof text)) {
        status->succeeded_s = strtoll(text, &rest, 10);
        status->failures = strtoull(rest, &rest, 10);
        rest += *rest == ' ';
        TEXT_COPY(status->server, strsep(&rest, "\t"));
        TEXT_COPY(status->failure.text, rest ? rest : "");
    }
    return store_commit(store, NULL) == 0 && is_ours;
}

bool duty_begin(struct store *store, const struct task_status *status)
{
    store_begin_reading(store);
    bool is_ours = store_claim(store, status->name, RUNNING_PATIENCE_S);
    return store_commit(store, NULL) == 0 && is_ours;
}

void duty_publish(struct store *store, const struct task_status *status)
{
    char name[NAME_BYTES], text[STATUS_BYTES];
    snprintf(text, sizeof text, "%" PRId64 " %" PRIu64 " %s\t%s", status->succeeded_s,
             status->failures, status->server, status->failure.text);
    store_begin(store);
    if (store_claim(store, status->name, WAITING_PATIENCE_S))
        store_set_cursor(store, cursor_of(status, name), text);
    store_commit(store, NULL);
}
