/* jobwatt usage and jobwatt audit. */
#include <string.h>

#include "client/link.h"
#include "client/sheet.h"
#include "format/json_value.h"
#include "report/json_build.h"

#define USUAL "jobs,cpuhours,gpuhours,energy,co2e,cost,cpuutil,gpuutil"
#define EVERYTHING                                                                              \
    "jobs,nodehours,cpuhours,gpuhours,energy,cpuenergy,dramenergy,gpuenergy,otherenergy,basis," \
    "coverage,facility,co2e,provider,cost,currency,cpuutil,memutil,gpuutil,gpumemutil"

/* Returns whether notes for people should follow. */
static bool print_rows(const struct client *client, struct sheet *sheet, json_object *reply,
                       const char *list)
{
    if (client->format == FORMAT_JSON) {
        json_print(json_object_get(reply), stdout);
        return false;
    }
    for (size_t i = 0; i < value_count(reply, list); i++)
        sheet_add(sheet, value_item(reply, list, i));
    sheet_print(sheet);
    return client->format == FORMAT_TEXT && sheet->has_header;
}

static void print_usage_total(const struct sheet *sheet, json_object *reply)
{
    char from[CELL_BYTES], to[CELL_BYTES], period[PERIOD_BYTES];
    json_object *total = value_at(reply, "total");
    field_show_named(FOR_USAGE, "from", reply, from);
    field_show_named(FOR_USAGE, "to", reply, to);
    if (!sheet->row_count) {
        print_clean("Nothing from %s to %s. --from, --accounts and --all look further.", from, to);
        return;
    }
    putchar('\n');
    sheet_name_period(reply, "From", "Until", period);
    struct sheet_total sums = {value_number(total, "energy_j.total"),
                               value_number(total, "facility_energy_j"),
                               value_number(total, "co2e_g"), value_number(total, "cost"),
                               strcmp(value_text(total, "total_basis"), "modelled") == 0};
    sheet_print_total(period, &sums, value_text(total, "currency"));
    if (value_number(total, "coverage") < 0.995)
        print_clean("Only %.0f%% of the nodes' time was measured; --fields +coverage shows where.",
                    100 * value_number(total, "coverage"));
    double known = value_number(total, "provider_coverage");
    if (known < 1 - 1e-9)
        print_clean("%s has no factor for %.3g%% of the energy; a fixed one stands in.",
                    value_text(total, "provider"), 100 * (1 - known));
    sheet_print_notes(sheet, total);
}

int command_usage(struct client *client, char **operands)
{
    (void)operands;
    char columns[COLUMNS_BYTES];
    struct sheet sheet;
    struct query query = {"/usage"};
    json_object *reply = NULL;
    const char *groups = client_text(client, OPT_BY) ? client_text(client, OPT_BY) : "account,user";
    bool is_long = client_is_on(client, OPT_LONG) || client->format == FORMAT_CSV;
    /* A span of time is shown by its start. */
    sheet_name_columns(FOR_USAGE, groups, "from", is_long ? EVERYTHING : USUAL, columns);
    query_add(&query, "group", groups);
    query_add(&query, "limit", "5000");
    if (!query_add_filters(&query, client))
        query_add(&query, "mine", "true");
    int rc = sheet_start(&sheet, client, FOR_USAGE, columns);
    if (rc == 0)
        rc = query_add_period(&query, client, client_is_on(client, OPT_ALL) ? "0" : NULL);
    if (rc == 0)
        rc = link_gather(client, &query, "rows", &reply);
    if (rc == 0 && print_rows(client, &sheet, reply, "rows"))
        print_usage_total(&sheet, reply);
    json_object_put(reply);
    return rc < 0 ? rc : 0;
}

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
    if (rc == 0 && print_rows(client, &sheet, reply, "nodes"))
        print_verdict(reply);
    json_object_put(reply);
    return rc < 0 ? rc : 0;
}
