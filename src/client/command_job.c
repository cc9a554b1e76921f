#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/csv_cell.h"
#include "client/job_hdf5.h"
#include "client/job_profile.h"
#include "client/job_stacks.h"
#include "client/job_text.h"
#include "client/link.h"
#include "client/screen.h"
#include "client/sheet.h"
#include "format/json_value.h"
#include "report/json_build.h"

#define SERIES_POINTS 10000
#define CSV_FIELDS                                                                                \
    "id,cluster,user,account,name,state,start,end,elapsed,energy,cpuenergy,dramenergy,gpuenergy," \
    "otherenergy,basis,coverage,facility,co2e,provider,cost,currency,cpuutil,gpuutil,mempeak,"    \
    "gpumempeak,source"

/* Every page must have the same steps, although a running job grows between two of them. */
static int ask_curves(struct client *client, const char *id, json_object *job, double points,
                      json_object **reply)
{
    struct query query = {""};
    snprintf(query.path, sizeof query.path, "/jobs/%s/curves", id);
    query_add_number(&query, "attempt", value_number(job, "attempt"));
    query_add_option(&query, "node", client, OPT_NODES);
    query_add(&query, "profile", client_is_on(client, OPT_PROFILE_CURVES) ? "true" : NULL);
    struct query probe = query;
    query_add_number(&probe, "points", points);
    query_add_number(&probe, "step",
                     points == SERIES_POINTS ? client_number(client, OPT_STEP) : NAN);
    int rc = query_add_period(&probe, client, NULL);
    if (rc < 0 || (rc = link_ask(client, &probe, NULL, reply)) < 0)
        return rc;
    double start_s = value_number(*reply, "start_s"), step_s = value_number(*reply, "step_s");
    if (!value_text(*reply, "next")[0]) {
        json_object_object_del(*reply, "next");
        return 0;
    }
    query_add_number(&query, "from", start_s);
    query_add_number(&query, "to", start_s + step_s * value_number(*reply, "points"));
    query_add_number(&query, "step", step_s);
    query_add_number(&query, "limit", points == SERIES_POINTS ? NAN : 256);
    json_object_put(*reply);
    return link_gather(client, &query, "curves", reply);
}

static void print_series(json_object *reply)
{
    static const char *const labels[] = {"host", "device", "of", "unit"};
    puts("time,host,device,of,unit,value,peak");
    for (size_t k = 0; k < value_count(reply, "curves"); k++) {
        json_object *curve = value_item(reply, "curves", k);
        for (size_t i = 0; i < value_count(curve, "values"); i++) {
            double value = value_number(value_item(curve, "values", i), "");
            time_t at_s = (time_t)(value_number(reply, "start_s") +
                                   (double)i * value_number(reply, "step_s"));
            char when[32];
            struct tm fields;
            if (isnan(value) || !gmtime_r(&at_s, &fields))
                continue;
            strftime(when, sizeof when, "%FT%TZ", &fields);
            fputs(when, stdout);
            for (size_t label = 0; label < 4; label++) {
                putchar(',');
                csv_cell_write(stdout, value_text(curve, labels[label]));
            }
            printf(",%.15g,%.15g\n", value, value_number(value_item(curve, "peaks", i), ""));
        }
    }
}

static void print_row(json_object *job, bool with_header)
{
    struct sheet sheet;
    sheet_start_fixed(&sheet, FOR_JOBS, CSV_FIELDS);
    sheet.is_csv = true;
    sheet.has_header = with_header;
    sheet_add(&sheet, job);
}

static int ask_profilers(struct client *client, const char *id, json_object *job)
{
    int rc = job_ask_profile(client, id, job);
    return rc < 0 ? rc : job_ask_stacks(client, id, job);
}

static int show(struct client *client, const void *id, bool first)
{
    struct query query = {""};
    json_object *job, *curves = NULL;
    bool of_series = client_is_on(client, OPT_SERIES) || client->format == FORMAT_HDF5;
    bool watches = client_is_on(client, OPT_WATCH);
    snprintf(query.path, sizeof query.path, "/jobs/%s", (const char *)id);
    query_add(&query, "provider", client_text(client, OPT_PROVIDER));
    query_add(&query, "all_providers", client->format == FORMAT_JSON ? "true" : NULL);
    query_add_number(&query, "attempt", client_number(client, OPT_ATTEMPT));
    query_add_option(&query, "cluster", client, OPT_CLUSTERS);
    int rc = link_ask(client, &query, NULL, &job);
    if (rc == 0 && (of_series || client->format == FORMAT_TEXT))
        rc = ask_curves(client, id, job, of_series ? SERIES_POINTS : JOB_CURVE_POINTS, &curves);
    if (rc == 0 && !of_series && (client->format == FORMAT_TEXT || client->format == FORMAT_JSON))
        rc = ask_profilers(client, id, job);
    if (rc == 0 && watches)
        screen_turn(client, first);
    if (rc == 0 && client->format == FORMAT_HDF5)
        rc = job_write_hdf5(client, job, curves);
    else if (rc == 0 && client->format == FORMAT_JSON)
        json_print(json_object_get(of_series ? curves : job), stdout);
    else if (rc == 0 && client->format == FORMAT_FOLDED)
        rc = job_fold_stacks(client, id, job);
    else if (rc == 0 && of_series)
        print_series(curves);
    else if (rc == 0 && client->format == FORMAT_CSV)
        print_row(job, first);
    else if (rc == 0)
        job_print(job, curves, client_is_on(client, OPT_ALL));
    bool goes_on =
        watches && !value_text(job, "end")[0] && strcmp(value_text(job, "state"), "UNKNOWN") != 0;
    json_object_put(job);
    json_object_put(curves);
    return rc < 0 ? rc : goes_on;
}

int command_job(struct client *client, char **operands)
{
    if (strlen(operands[0]) > 200)
        return error_set(&client->err, -EINVAL, "a job's id has at most 200 bytes");
    if (client_is_on(client, OPT_SERIES) && client_is_on(client, OPT_WATCH))
        return error_set(&client->err, -EINVAL, "--series and --watch do not go together");
    bool is_hdf5 = client->format == FORMAT_HDF5, has_path = client_text(client, OPT_OUTPUT);
    if (is_hdf5 ? client_is_on(client, OPT_WATCH) : has_path)
        return error_set(&client->err, -EINVAL, "-o is for --format hdf5, and --watch is not");
    if (client_is_on(client, OPT_PROFILE_CURVES) && (is_hdf5 || !client_is_on(client, OPT_SERIES)))
        return error_set(&client->err, -EINVAL, "--profile-curves needs --series, as CSV or JSON");
    if (is_hdf5 && !has_path && isatty(STDOUT_FILENO))
        return error_set(&client->err, -EINVAL, "HDF5 is not for a terminal; name a file with -o");
    if (client->format == FORMAT_FOLDED &&
        (client_is_on(client, OPT_SERIES) || client_is_on(client, OPT_WATCH)))
        return error_set(&client->err, -EINVAL,
                         "--format folded goes with neither --series nor --watch");
    return screen_follow(client, show, operands[0]);
}
