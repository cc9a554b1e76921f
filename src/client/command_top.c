#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/figure.h"
#include "client/link.h"
#include "client/screen.h"
#include "client/sheet.h"
#include "format/json_value.h"
#include "report/json_build.h"

#define OTHER_LINES 5

static double power_of(const void *item)
{
    double watts = value_number(*(json_object *const *)item, "recent.power_w");
    return isnan(watts) ? -1 : watts;
}

static int compare_power(const void *left, const void *right)
{
    return (power_of(left) < power_of(right)) - (power_of(left) > power_of(right));
}

static void print_heading(json_object *jobs)
{
    char power[CELL_BYTES];
    double watts = NAN;
    for (size_t i = 0; i < value_count(jobs, ""); i++)
        figure_add(&watts, value_number(value_item(jobs, "", i), "recent.power_w"));
    printf("Running: %zu. Their power in the last two minutes: %s.\n\n", value_count(jobs, ""),
           field_show_number(KIND_POWER, watts, power));
}

static int show(struct client *client, const void *self, bool first)
{
    struct sheet sheet = *(const struct sheet *)self;
    struct query query = {"/jobs", "?running=true&recent=true&limit=1000"};
    struct winsize window = {0};
    json_object *reply;
    bool is_live =
        client->format == FORMAT_TEXT && screen_is_terminal() && !client_is_on(client, OPT_ONCE);
    query_add_filters(&query, client);
    int rc = link_gather(client, &query, "jobs", &reply);
    if (rc < 0)
        return rc;
    json_object *jobs = value_at(reply, "jobs");
    json_object_array_sort(jobs, compare_power);
    if (is_live) {
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
        screen_turn(client, first);
    }
    if (client->format == FORMAT_TEXT && sheet.has_header)
        print_heading(jobs);
    size_t most = window.ws_row > OTHER_LINES ? (size_t)window.ws_row - OTHER_LINES : SIZE_MAX;
    for (size_t i = 0; client->format != FORMAT_JSON && i < value_count(jobs, "") && i < most; i++)
        sheet_add(&sheet, value_item(jobs, "", i));
    if (client->format == FORMAT_JSON)
        json_print(json_object_get(jobs), stdout);
    else
        sheet_print(&sheet);
    json_object_put(reply);
    return is_live;
}

int command_top(struct client *client, char **operands)
{
    (void)operands;
    struct sheet sheet;
    int rc = sheet_start(&sheet, client, FOR_TOP,
                         "id,user,name,elapsed,nodes,powernow,cpunow,gpunow,gpumemnow,energy");
    return rc == 0 ? screen_follow(client, show, &sheet) : rc < 0 ? rc : 0;
}
