/* jobwatt when, by the server's forecast. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "client/link.h"
#include "client/sheet.h"
#include "format/json_value.h"
#include "report/when.h"

#define LAST_S 7258118400.0 /* the year 2200 */

static int read_steps(json_object *reply, struct step_series *series, struct error *err)
{
    size_t count = value_count(reply, "g_per_kwh");
    double start_s = value_number(reply, "start_s"), step_s = value_number(reply, "step_s");
    if (!(start_s >= 0 && step_s >= 1 && start_s + (double)count * step_s < LAST_S))
        return error_set(err, -EBADMSG, "the server's answer is not a forecast");
    if (!(series->steps = calloc(count + 1, sizeof *series->steps)))
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        double value = value_number(value_item(reply, "g_per_kwh", i), "");
        int64_t begin_s = (int64_t)start_s + (int64_t)i * (int64_t)step_s;
        if (isfinite(value))
            series->steps[series->count++] =
                (struct step){begin_s * NS_PER_S, (begin_s + (int64_t)step_s) * NS_PER_S, value};
    }
    return 0;
}

static void name_source(json_object *reply, char *source, size_t size)
{
    char title[CELL_BYTES], fetched[CELL_BYTES];
    TEXT_COPY(title, value_text(reply, "provider_title"));
    field_show(&(struct field){.path = "fetched", .kind = KIND_TIME}, reply, fetched);
    snprintf(source, size, value_text(reply, "fetched")[0] ? "%s, fetched %s" : "%s", title,
             fetched);
}

int command_when(struct client *client, char **operands)
{
    (void)operands;
    if (client->format == FORMAT_CSV)
        return error_set(&client->err, -EINVAL, "--format must be text or json");
    struct query query = {"/forecast"};
    struct step_series forecast = {0};
    json_object *reply = NULL;
    char source[2 * CELL_BYTES + 16];
    query_add(&query, "provider", client_text(client, OPT_PROVIDER));
    int rc = link_ask(client, &query, NULL, &reply);
    struct error cause = client->err;
    if (rc == 0 && value_text(reply, "reason")[0]) {
        TEXT_COPY(cause.text, value_text(reply, "reason"));
        rc = -ENODATA;
    }
    if (rc < 0) {
        json_object_put(reply);
        return error_set(&client->err, rc, "%s. A forecast can also come from --carbon-file",
                         cause.text);
    }
    name_source(reply, source, sizeof source);
    struct when_question question = {client_number(client, OPT_HOURS),
                                     client_number(client, OPT_WITHIN),
                                     client->format == FORMAT_JSON, source, time(NULL)};
    rc = read_steps(reply, &forecast, &client->err);
    if (rc == 0)
        rc = when_answer(&question, &forecast, stdout, stderr, &client->err);
    step_series_clear(&forecast);
    json_object_put(reply);
    return rc;
}
