#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "client/link.h"
#include "format/json_value.h"

/* The secret follows a #, which browsers send to no server: so it is in no log and no Referer. */
static void print_link(const char *base, const struct query *page, const char *secret)
{
    char raw[4096], link[sizeof raw];
    snprintf(raw, sizeof raw, "%s%.*s/%s#sign-in=%s", strstr(base, "://") ? "" : "http://",
             (int)(strlen(base) - (base[strlen(base) - 1] == '/')), base, page->parameters, secret);
    TEXT_COPY(link, raw);
    puts(link);
}

int command_web(struct client *client, char **operands)
{
    struct query query = {"/sign-in-links"}, page = {0};
    json_object *reply;
    query_add(&page, "page", operands[0] ? "job" : NULL);
    query_add(&page, "id", operands[0]);
    if (operands[0] && strlen(operands[0]) >= 64)
        return error_set(&client->err, -EINVAL, "a job's id has at most 63 bytes");
    query_add_number(&query, "valid", client_number(client, OPT_VALID));
    int rc = link_ask(client, &query, "{}", &reply);
    if (rc < 0)
        return rc;
    const char *base = client_text(client, OPT_WEB_URL);
    base = base && base[0] ? base : value_text(reply, "url");
    print_link(base[0] ? base : client_text(client, OPT_SERVER), &page,
               value_text(reply, "secret"));
    char user[64], valid[UNITS_TEXT];
    text_copy(user, sizeof user, value_text(reply, "user"));
    fflush(stdout);
    fprintf(stderr, "Open it in a browser within %s. It signs in once, as %s: do not share it.\n",
            units_duration(valid, client_number(client, OPT_VALID)), user);
    json_object_put(reply);
    return 0;
}
