/* jobwatt waste: what advice has at stake, ranked. */
#include <math.h>
#include <string.h>

#include "client/link.h"
#include "client/sheet.h"
#include "format/json_value.h"
#include "report/json_build.h"

#define USUAL "jobs,energy,co2e,cost"
#define EVERYTHING "jobs,energy,modelled,facility,co2e,cost"
#define WORST "id,user,name,kinds,energy,share,cost"

/* A table's cell holds a text, not a list. */
static void join_kinds(json_object *job)
{
    char text[CELL_BYTES] = "";
    for (size_t i = 0; i < value_count(job, "kinds"); i++)
        snprintf(strchr(text, '\0'), sizeof text - strlen(text), "%s%s", i ? "," : "",
                 value_text(value_item(job, "kinds", i), ""));
    if (json_object_is_type(job, json_type_object))
        json_object_object_add(job, "kinds", json_object_new_string(text));
}

static void print_list(struct sheet *sheet, json_object *reply, const char *list)
{
    for (size_t i = 0; i < value_count(reply, list); i++) {
        join_kinds(value_item(reply, list, i));
        sheet_add(sheet, value_item(reply, list, i));
    }
    sheet_print(sheet);
}

static void print_total(const struct sheet *sheet, json_object *reply)
{
    char period[PERIOD_BYTES];
    json_object *total = value_at(reply, "total");
    sheet_name_period(reply, "At stake from", "At stake until", period);
    struct sheet_total sums = {value_number(total, "energy_j"),
                               value_number(total, "facility_energy_j"),
                               value_number(total, "co2e_g"), value_number(total, "cost"),
                               value_is_true(total, "modelled")};
    if (!value_count(reply, "rows")) {
        print_clean("%s: nothing. --from, --accounts and --all look further.", period);
    } else {
        putchar('\n');
        if (!isnan(sums.energy_j))
            sheet_print_total(period, &sums, value_text(reply, "currency"));
        sheet_print_notes(sheet, reply);
        puts("\"jobwatt job ID\" gives a job's advice.");
    }
    if (value_is_true(reply, "pending"))
        puts("Some ended jobs are still being worked out.");
}

static void print_text(struct sheet *sheet, json_object *reply, bool of_jobs)
{
    print_list(sheet, reply, of_jobs ? "worst" : "rows");
    if (sheet->is_csv || !sheet->has_header)
        return;
    if (!of_jobs && value_count(reply, "worst")) {
        struct sheet worst;
        sheet_start_fixed(&worst, OF_WASTEFUL_JOBS, WORST);
        putchar('\n');
        print_list(&worst, reply, "worst");
    }
    print_total(sheet, reply);
}

int command_waste(struct client *client, char **operands)
{
    (void)operands;
    char columns[COLUMNS_BYTES];
    struct sheet sheet;
    struct query query = {"/waste"};
    json_object *reply = NULL;
    const char *groups =
        client_text(client, OPT_RANK_BY) ? client_text(client, OPT_RANK_BY) : "kind";
    bool of_jobs = strcmp(groups, "job") == 0;
    sheet_name_columns(FOR_WASTE, groups, "", client->format == FORMAT_CSV ? EVERYTHING : USUAL,
                       columns);
    query_add(&query, "group", of_jobs ? NULL : groups);
    query_add(&query, "limit", "5000");
    query_add_number(&query, "worst", client_number(client, OPT_WORST));
    query_add_option(&query, "kind", client, OPT_KINDS);
    if (!query_add_filters(&query, client))
        query_add(&query, "mine", "true");
    int rc = sheet_start(&sheet, client, of_jobs ? OF_WASTEFUL_JOBS : FOR_WASTE,
                         of_jobs ? WORST : columns);
    if (rc == 0)
        rc = query_add_period(&query, client, client_is_on(client, OPT_ALL) ? "0" : NULL);
    if (rc == 0)
        rc = link_gather(client, &query, "rows", &reply);
    if (rc == 0 && client->format == FORMAT_JSON)
        json_print(json_object_get(reply), stdout);
    else if (rc == 0)
        print_text(&sheet, reply, of_jobs);
    json_object_put(reply);
    return rc < 0 ? rc : 0;
}
