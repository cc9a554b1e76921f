/* jobwatt audit. */
#include "client/link.h"
#include "client/sheet.h"
#include "format/json_value.h"

static void print_verdict(json_object *reply)
{
    size_t count = value_count(reply, "nodes"), off = 0;
    for (size_t i = 0; i < count; i++)
        off += !value_is_true(value_item(reply, "nodes", i), "balanced");
    if (!count)
        puts("No agent has reported for that.");
    else if (!off)
        printf("\nOn %s, jobs + idle + system is the meter, to the microjoule.\n",
               count == 1 ? "this node" : "every node");
    else
        printf("\nOn %zu of %zu nodes the stored jobs differ from the node's books; --fields "
               "+charged\n"
               "shows them. This passes once an agent's backlog has all come.\n",
               off, count);
}

int command_audit(struct client *client, char **operands)
{
    (void)operands;
    struct sheet sheet;
    struct query query = {"/audit"};
    json_object *reply = NULL;
    query_add_option(&query, "cluster", client, OPT_CLUSTERS);
    query_add_option(&query, "node", client, OPT_NODES);
    int rc = sheet_start(&sheet, client, FOR_AUDIT,
                         "node,cluster,meter,jobs,idle,system,coverage,balanced");
    if (rc == 0)
        rc = query_add_period(&query, client, NULL);
    if (rc == 0)
        rc = link_gather(client, &query, "nodes", &reply);
    if (rc == 0 && sheet_print_reply(&sheet, client, reply, "nodes"))
        print_verdict(reply);
    json_object_put(reply);
    return rc < 0 ? rc : 0;
}
