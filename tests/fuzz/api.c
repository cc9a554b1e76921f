/*
 * Requests, with their parameters and bodies. A part is named for who asks, and has the request's
 * line and then its body. A part named "message" gives them something to ask about.
 */
#include <stdlib.h>
#include <string.h>

#include "ledger/message.h"
#include "support/site.h"

#define MOST_PARTS 8

static void ask(const struct part *part)
{
    char *line = strdup(part->data), *body = line;
    CHECK(line);
    strsep(&body, "\n");
    site_ask_as(role_find(part->name), line, body ? body : "");
    free(line);
}

void fuzz_target(const struct input *input)
{
    site_reset();
    for (size_t i = 0; i < input->count && i < MOST_PARTS; i++) {
        const struct part *part = &input->parts[i];
        struct ledger_message message;
        struct error err;
        if (part_is(part, "aged")) {
            site_age();
        } else if (!part_is(part, "message")) {
            ask(part);
        } else if (ledger_read(part->data, part->size, &message, &err) == 0) {
            site_ingest(&message);
            ledger_clear(&message);
        }
    }
}
