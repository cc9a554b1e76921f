/* jobwatt usage. */
#include <string.h>

#include "client/link.h"
#include "client/sheet.h"
#include "format/json_value.h"

#define USUAL "jobs,cpuhours,gpuhours,energy,co2e,cost,cpuutil,gpuutil"
#define EVERYTHING                                                                              \
    "jobs,nodehours,cpuhours,gpuhours,energy,cpuenergy,dramenergy,gpuenergy,otherenergy,basis," \
    "coverage,facility,co2e,provider,cost,currency,cpuutil,memutil,gpuutil,gpumemutil"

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
    if (rc == 0 && sheet_print_reply(&sheet, client, reply, "rows"))
        print_usage_total(&sheet, reply);
    json_object_put(reply);
    return rc < 0 ? rc : 0;
}
