/* sacct --json. Each job is parsed alone, since a tree of them all would fill the memory. */
#include <errno.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "format/sacct/rows.h"

struct reader {
    struct sacct_rows *rows;
    struct json_tokener *tokener;
    const char *at, *end, *counted; /* lines are counted up to there */
    uint32_t line;
    bool has_jobs;
    struct sacct_row row;
    char texts[FIELD_COUNT][1024];
};

struct place {
    enum sacct_field field;
    const char *path;
};

/* Of two places for one field, the first that has a value counts. */
static const struct place shared_places[] = {
    {FIELD_START, "time/start"},    {FIELD_END, "time/end"}, {FIELD_ELAPSED_RAW, "time/elapsed"},
    {FIELD_STATE, "state/current"}, {FIELD_STATE, "state"},
};

static const struct place job_places[] = {
    {FIELD_JOB_ID_RAW, "job_id"},      {FIELD_NAME, "name"},
    {FIELD_CLUSTER, "cluster"},        {FIELD_USER, "user"},
    {FIELD_USER, "association/user"},  {FIELD_GROUP, "group"},
    {FIELD_ACCOUNT, "account"},        {FIELD_ACCOUNT, "association/account"},
    {FIELD_PARTITION, "partition"},    {FIELD_QOS, "qos"},
    {FIELD_NODE_LIST, "nodes"},        {FIELD_FOLDER, "working_directory"},
    {FIELD_RESTARTS, "restart_cnt"},   {FIELD_SUBMIT, "time/submission"},
    {FIELD_NODES, "allocation_nodes"},
};

static const struct place step_places[] = {
    {FIELD_NAME, "step/name"},
    {FIELD_NODES, "nodes/count"},
    {FIELD_TASKS, "tasks/count"},
    {FIELD_ENERGY_RAW, "statistics/energy/consumed"},
};

/* For a step, "requested" is TRESUsageIn, and "consumed" TRESUsageOut. */
static const struct place tres_places[] = {
    {FIELD_ALLOCATED, "tres/allocated"},      {FIELD_REQUESTED, "tres/requested"},
    {FIELD_IN_MAX, "tres/requested/max"},     {FIELD_IN_TOTAL, "tres/requested/total"},
    {FIELD_OUT_TOTAL, "tres/consumed/total"},
};

static struct json_object *find(struct json_object *json, const char *path)
{
    while (json && *path) {
        char key[32];
        size_t length = strcspn(path, "/");
        *(char *)mempcpy(key, path, length) = '\0';
        json =
            json_object_is_type(json, json_type_object) ? json_object_object_get(json, key) : NULL;
        path += length + (path[length] == '/');
    }
    return json;
}

static size_t length_of(struct json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

/* Later versions wrap a number as {"set": true, "number": 4}, and a state in a list. */
static const char *text_at(struct json_object *json, const char *path)
{
    json = find(json, path);
    if (length_of(json))
        json = json_object_array_get_idx(json, 0);
    if (json_object_is_type(json, json_type_object)) {
        bool is_set = json_object_get_boolean(find(json, "set")) &&
                      !json_object_get_boolean(find(json, "infinite"));
        json = is_set ? find(json, "number") : NULL;
    }
    return json && !json_object_is_type(json, json_type_array) ? json_object_get_string(json) : "";
}

static int64_t count_at(struct json_object *json, const char *path)
{
    int64_t value;
    sacct_scan_count(text_at(json, path), &value);
    return value;
}

#define PUT(reader, field, ...)                                                   \
    (snprintf((reader)->texts[field], sizeof(reader)->texts[field], __VA_ARGS__), \
     (reader)->row.cells[field] = (reader)->texts[field])

/* False, with a report, if a value is malformed. */
static bool take(struct reader *reader, struct json_object *json, const struct place *places,
                 size_t count)
{
    for (const struct place *place = places; place < places + count; place++) {
        const char **kept = &reader->row.cells[place->field];
        if (*kept && **kept)
            continue;
        *kept = text_at(json, place->path);
        if (!sacct_field_accepts(place->field, *kept)) {
            sacct_problem(reader->rows, reader->row.line, "job %.20s: %s cannot be \"%.40s\"",
                          reader->row.cells[FIELD_JOB_ID_RAW], place->path, *kept);
            return false;
        }
    }
    return true;
}

static void take_tres(struct reader *reader, struct json_object *json, const struct place *place)
{
    struct json_object *list = find(json, place->path);
    char *text = reader->texts[place->field];
    size_t used = 0, size = sizeof reader->texts[0];
    text[0] = '\0';
    for (size_t i = 0; i < length_of(list); i++) {
        struct json_object *item = json_object_array_get_idx(list, i);
        const char *name = text_at(item, "name");
        size_t length = (size_t)snprintf(text + used, size - used, "%s%s%s%s=%s", used ? "," : "",
                                         text_at(item, "type"), name[0] ? "/" : "", name,
                                         text_at(item, "count"));
        used += length < size - used ? length : 0;
        text[used] = '\0';
    }
    reader->row.cells[place->field] = text;
}

static int add_row(struct reader *reader, struct json_object *json, bool *added, struct error *err)
{
    *added = take(reader, json, shared_places, ARRAY_LENGTH(shared_places));
    if (!*added)
        return 0;
    for (size_t i = 0; i < ARRAY_LENGTH(tres_places); i++)
        take_tres(reader, json, &tres_places[i]);
    int64_t seconds = count_at(json, "time/total/seconds");
    int64_t micros = count_at(json, "time/total/microseconds");
    int64_t ms = seconds * 1000 + (micros > 0 ? micros / 1000 : 0);
    if (seconds >= 0)
        PUT(reader, FIELD_TOTAL_CPU, "%" PRId64 ":%d.%03d", ms / 60000, (int)(ms / 1000 % 60),
            (int)(ms % 1000));
    return sacct_rows_add(reader->rows, &reader->row, err);
}

static void take_alias(struct reader *reader, struct json_object *job)
{
    int64_t array = count_at(job, "array/job_id"), task = count_at(job, "array/task_id");
    int64_t leader = count_at(job, "het/job_id"), offset = count_at(job, "het/job_offset");
    if (array > 0 && task >= 0)
        PUT(reader, FIELD_JOB_ID, "%" PRId64 "_%" PRId64, array, task);
    else if (leader > 0 && offset >= 0)
        PUT(reader, FIELD_JOB_ID, "%" PRId64 "+%" PRId64, leader, offset);
}

static void take_exit_code(struct reader *reader, struct json_object *job)
{
    int64_t code = count_at(job, "exit_code/return_code");
    int64_t signal = count_at(job, "exit_code/signal/id");
    signal = signal < 0 ? count_at(job, "exit_code/signal/signal_id") : signal;
    /* Some versions give the status as wait() has it. */
    code = code > 255 ? code >> 8 & 255 : code;
    /* 22.05 can give 0 for a job that failed. */
    bool failed = strcmp(text_at(job, "state/current"), "FAILED") == 0;
    if (code > 0 || signal > 0 || (code == 0 && !failed))
        PUT(reader, FIELD_EXIT_CODE, "%" PRId64 ":%" PRId64, code < 0 ? 0 : code,
            signal < 0 ? 0 : signal);
}

static int add_step(struct reader *reader, const char *job_id, struct json_object *step,
                    struct error *err)
{
    const char *id = text_at(step, "step/id");
    id = id[0] ? id : text_at(step, "step/id/step_id");
    id = strchr(id, '.') ? strchr(id, '.') + 1 : id;
    memset((void *)reader->row.cells, 0, sizeof reader->row.cells);
    PUT(reader, FIELD_JOB_ID_RAW, "%s.%s", job_id, id);
    if (!id[0]) {
        sacct_problem(reader->rows, reader->row.line, "job %s has a step with no id", job_id);
        return 0;
    }
    bool added = take(reader, step, step_places, ARRAY_LENGTH(step_places));
    return added ? add_row(reader, step, &added, err) : 0;
}

static int add_job(struct reader *reader, struct json_object *job, struct error *err)
{
    memset((void *)reader->row.cells, 0, sizeof reader->row.cells);
    bool added = take(reader, job, job_places, ARRAY_LENGTH(job_places));
    if (!added)
        return 0;
    take_alias(reader, job);
    take_exit_code(reader, job);
    int rc = add_row(reader, job, &added, err);
    struct json_object *steps = find(job, "steps");
    for (size_t i = 0; rc == 0 && added && i < length_of(steps); i++)
        rc = add_step(reader, text_at(job, "job_id"), json_object_array_get_idx(steps, i), err);
    return rc;
}

static uint32_t present_line(struct reader *reader)
{
    for (; reader->counted < reader->at; reader->counted++)
        reader->line += *reader->counted == '\n';
    return reader->line;
}

static bool skip(struct reader *reader, char mark)
{
    reader->at += strspn(reader->at, " \t\n");
    bool found = *reader->at == mark;
    reader->at += found;
    return found;
}

static bool next_value(struct reader *reader, struct json_object **json)
{
    ptrdiff_t left = reader->end - reader->at;
    json_tokener_reset(reader->tokener);
    *json = json_tokener_parse_ex(reader->tokener, reader->at,
                                  left < INT_MAX - 1 ? (int)left : INT_MAX - 1);
    if (json_tokener_get_error(reader->tokener) != json_tokener_success)
        return false;
    reader->at += reader->tokener->char_offset;
    return true;
}

/* These two give -EILSEQ where the syntax breaks. */
static int read_jobs(struct reader *reader, struct error *err)
{
    reader->has_jobs = true;
    while (!skip(reader, ']')) {
        struct json_object *job;
        reader->row.line = present_line(reader);
        if (!next_value(reader, &job))
            return -EILSEQ;
        int rc = add_job(reader, job, err);
        json_object_put(job);
        if (rc < 0)
            return rc;
        skip(reader, ',');
    }
    return 0;
}

static int read_members(struct reader *reader, struct error *err)
{
    int rc = 0;
    while (rc == 0 && !skip(reader, '}')) {
        struct json_object *key = NULL, *value = NULL;
        if (!next_value(reader, &key) || !skip(reader, ':'))
            rc = -EILSEQ;
        else if (strcmp(text_at(key, ""), "jobs") == 0 && skip(reader, '['))
            rc = read_jobs(reader, err);
        else
            rc = next_value(reader, &value) ? 0 : -EILSEQ;
        if (length_of(value) && strcmp(text_at(key, ""), "errors") == 0)
            sacct_problem(reader->rows, present_line(reader), "sacct had errors: %.200s",
                          json_object_to_json_string(value));
        json_object_put(key);
        json_object_put(value);
        skip(reader, ',');
    }
    return rc;
}

int sacct_read_json(const char *text, const char *start, struct sacct_rows *rows, struct error *err)
{
    struct reader reader = {rows, json_tokener_new(), start, strchr(start, '\0'), text, 1};
    if (!reader.tokener)
        return error_no_memory(err);
    int rc = 0;
    while (rc == 0 && reader.at[strspn(reader.at, " \t\n")]) {
        if (skip(&reader, '['))
            rc = read_jobs(&reader, err);
        else
            rc = skip(&reader, '{') ? read_members(&reader, err) : -EILSEQ;
    }
    json_tokener_free(reader.tokener);
    if (!reader.has_jobs)
        return error_set(err, -EBADMSG, "it is not JSON with a list of \"jobs\"");
    if (rc == -EILSEQ)
        sacct_problem(rows, present_line(&reader),
                      "the JSON is broken or cut short from here on, and the rest is left out");
    return rc == -EILSEQ ? 0 : rc;
}
