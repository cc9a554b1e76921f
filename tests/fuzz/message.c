/* Agents' messages, one in each part, through both readers, the store and the API. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ledger/message.h"
#include "server/api/quick_read.h"
#include "support/site.h"

#define MOST_MESSAGES 4

static void check_same(const struct ledger_message *a, struct ledger_message *b)
{
    char *first = schema_write_text(&ledger_message_schema, a);
    char *second = schema_write_text(&ledger_message_schema, b);
    if (strcmp(first, second) != 0)
        fuzz_fail("these differ:\n%s\n%s", first, second);
    free(first);
    free(second);
    ledger_clear(b);
}

static bool read_message(const struct part *part, struct ledger_message *message)
{
    struct ledger_message other;
    struct error err;
    bool is_quick = quick_read(part->data, part->size, &other);
    if (ledger_read(part->data, part->size, message, &err) < 0) {
        puts(err.text);
        CHECK(!is_quick);
        return false;
    }
    if (is_quick)
        check_same(message, &other);
    char *text = schema_write_text(&ledger_message_schema, message);
    if (ledger_read(text, strlen(text), &other, &err) < 0)
        fuzz_fail("%s in %s", err.text, text);
    check_same(message, &other);
    free(text);
    return true;
}

static void look(const struct ledger_message *message)
{
    static const char *const views[] = {"", "/curves", "/bands", "/network", "/stacks", "/profile"};
    uint64_t to_s = message->time_ms / 1000;
    for (size_t i = 0; message->job_count && i < sizeof views / sizeof *views; i++)
        site_get("/jobs/%s%s", message->jobs->id, views[i]);
    site_get("/nodes/%s/curves?points=8&from=%" PRIu64 "&to=%" PRIu64, message->node, to_s - 3600,
             to_s);
    site_get("/jobs?" ALL_TIME);
    site_get("/nodes");
}

void fuzz_target(const struct input *input)
{
    struct ledger_message messages[MOST_MESSAGES];
    size_t count = 0;
    EACH_PART (part, input)
        count += count < MOST_MESSAGES && read_message(part, &messages[count]);
    if (!count)
        return;
    site_reset();
    for (size_t i = 0; i < count; i++)
        site_ingest(&messages[i]);
    char *totals = site_totals();
    bool ages = input_text(input, "aged");
    if (ages)
        site_age();
    for (size_t i = 0; i < count; i++)
        site_ingest(&messages[i]);
    site_check_totals(totals, ages ? "folding, or a repeat after it," : "a repeat");
    free(totals);
    look(messages);
    for (size_t i = 0; i < count; i++)
        ledger_clear(&messages[i]);
}
