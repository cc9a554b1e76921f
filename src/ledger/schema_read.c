#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ledger/records.h"
#include "ledger/schema.h"

#define MAX_DEPTH 16

/* A failure is described where it happens, and gets its path on the way out. */
struct reader {
    char path[256], cause[160];
};

#define refuse(reader, ...) (snprintf((reader)->cause, sizeof(reader)->cause, __VA_ARGS__), -EINVAL)

static int within(struct reader *reader, int rc, const char *key, size_t index)
{
    if (rc == 0)
        return 0;
    char rest[sizeof reader->path];
    snprintf(rest, sizeof rest, "%s%s", reader->path[0] && reader->path[0] != '[' ? "." : "",
             reader->path);
    if (key)
        snprintf(reader->path, sizeof reader->path, "%s%s", key, rest);
    else
        snprintf(reader->path, sizeof reader->path, "[%zu]%s", index, rest);
    return rc;
}

static int read_number(struct reader *reader, json_object *value, uint64_t absent, uint64_t *to)
{
    *to = value ? (uint64_t)json_object_get_int64(value) : absent;
    if (value && (!json_object_is_type(value, json_type_int) || *to > LEDGER_MAX_NUMBER))
        return refuse(reader, "must be a whole number from 0 to 2^53 - 1");
    return 0;
}

static int read_numbers(struct reader *reader, json_object *array, uint64_t absent, uint64_t *to,
                        size_t count)
{
    if (array &&
        (!json_object_is_type(array, json_type_array) || json_object_array_length(array) != count))
        return refuse(reader, "must be a list of %zu numbers", count);
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < count; i++) {
        json_object *value = array ? json_object_array_get_idx(array, i) : NULL;
        rc = within(reader, read_number(reader, value, absent, &to[i]), NULL, i);
    }
    return rc;
}

static int read_text(struct reader *reader, json_object *value, char *to, size_t size)
{
    if (!value)
        return 0;
    size_t length = (size_t)json_object_get_string_len(value);
    if (!json_object_is_type(value, json_type_string) || length >= size)
        return refuse(reader, "must be a text of at most %zu bytes", size - 1);
    const char *text = json_object_get_string(value);
    text_copy(to, size, text);
    if (strlen(to) != length || memcmp(to, text, length) != 0)
        return refuse(reader, "must be UTF-8 with no control characters");
    return 0;
}

static int read_choice(struct reader *reader, json_object *value, const struct field *field,
                       unsigned *to)
{
    for (*to = 0; json_object_is_type(value, json_type_string) && *to < field->name_count; ++*to) {
        if (strcmp(field->names[*to], json_object_get_string(value)) == 0)
            return 0;
    }
    return refuse(reader, "must be a known name, such as \"%s\"", field->names[0]);
}

static int read_energy(struct reader *reader, json_object *object, json_object *value,
                       struct energy *to, size_t count)
{
    static const char known[] = BASIS_LETTERS;
    uint64_t uj[COMPONENT_COUNT] = {0};
    int rc = count == 1 ? read_number(reader, value, LEDGER_UNKNOWN, uj)
                        : read_numbers(reader, value, LEDGER_UNKNOWN, uj, count);
    if (rc < 0 || !value)
        return rc;
    json_object *basis = json_object_object_get(object, "basis");
    const char *letters =
        json_object_is_type(basis, json_type_string) ? json_object_get_string(basis) : "";
    if (strlen(letters) != count || strspn(letters, known) != count)
        return refuse(reader, "needs a \"basis\" of %zu letters from \"%s\"", count, known);
    for (size_t i = 0; i < count; i++) {
        to[i].basis = (enum basis)(strchr(known, letters[i]) - known);
        to[i].uj = to[i].basis ? uj[i] : 0;
        if (!to[i].basis != (uj[i] == LEDGER_UNKNOWN))
            return refuse(reader, "must be null exactly where its basis is \"-\"");
    }
    return 0;
}

static int read_fields(struct reader *reader, json_object *object, const struct schema *schema,
                       char *record);

static int read_list(struct reader *reader, json_object *array, const struct field *field,
                     char *record)
{
    if (!array)
        return 0;
    if (!json_object_is_type(array, json_type_array) ||
        json_object_array_length(array) > field->most)
        return refuse(reader, "must be a list of at most %zu items", field->most);
    size_t count = json_object_array_length(array);
    if (!count)
        return 0;
    size_t room = 1; /* as ARRAY_ADD expects */
    while (room < count)
        room *= 2;
    char *items = calloc(room, field->schema ? field->schema->size : sizeof(uint64_t));
    if (!items)
        return -ENOMEM;
    memcpy(record + field->offset, (void *)&items, sizeof items);
    memcpy(record + field->count_offset, &count, sizeof count);
    if (!field->schema)
        return read_numbers(reader, array, LEDGER_UNKNOWN, (void *)items, count);
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < count; i++) {
        rc = read_fields(reader, json_object_array_get_idx(array, i), field->schema,
                         items + i * field->schema->size);
        rc = within(reader, rc, NULL, i);
    }
    return rc;
}

static int read_plain(struct reader *reader, json_object *value, enum field_type type, void *member)
{
    bool whole = json_object_is_type(value, json_type_int);
    if (type == FIELD_BITS && whole)
        *(int64_t *)member = json_object_get_int64(value);
    else if (type == FIELD_BOOL && json_object_is_type(value, json_type_boolean))
        *(bool *)member = json_object_get_boolean(value);
    else if (type == FIELD_REAL && (whole || json_object_is_type(value, json_type_double)) &&
             isfinite(json_object_get_double(value)))
        *(double *)member = json_object_get_double(value);
    else if (value)
        return refuse(reader, "must be %s", type == FIELD_BOOL ? "true or false" : "a number");
    return 0;
}

static int read_counts(struct reader *reader, json_object *object, const struct field *field,
                       double *to)
{
    if (object && !json_object_is_type(object, json_type_object))
        return refuse(reader, "must be an object");
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < field->name_count; i++) {
        to[i] = NAN;
        rc =
            read_plain(reader, json_object_object_get(object, field->names[i]), FIELD_REAL, &to[i]);
        if (to[i] < 0 || to[i] > LEDGER_MAX_COUNT)
            rc = refuse(reader, "must be from 0 to %g", LEDGER_MAX_COUNT);
        rc = within(reader, rc, field->names[i], 0);
    }
    return rc;
}

static int read_field(struct reader *reader, json_object *object, const struct field *field,
                      char *record)
{
    json_object *value = json_object_object_get(object, field->key);
    void *member = record + field->offset;
    if (field->required && (!value || (json_object_is_type(value, json_type_string) &&
                                       !json_object_get_string_len(value))))
        return refuse(reader, "is missing");
    uint64_t absent =
        field->type == FIELD_NUMBER || field->type == FIELD_NUMBERS ? LEDGER_UNKNOWN : 0;
    switch (field->type) {
    case FIELD_NUMBER:
    case FIELD_AMOUNT:
        return read_number(reader, value, absent, member);
    case FIELD_NUMBERS:
    case FIELD_AMOUNTS:
        return read_numbers(reader, value, absent, member, field->size / sizeof(uint64_t));
    case FIELD_COUNTS:
        return read_counts(reader, value, field, member);
    case FIELD_TEXT:
        return read_text(reader, value, member, field->size);
    case FIELD_CHOICE:
        return read_choice(reader, value, field, member);
    case FIELD_ENERGY:
        return read_energy(reader, object, value, member, field->size / sizeof(struct energy));
    case FIELD_VALUES:
    case FIELD_LIST:
        return read_list(reader, value, field, record);
    case FIELD_OBJECT:
        return read_fields(reader, value, field->schema, member);
    default:
        return read_plain(reader, value, field->type, member);
    }
}

static int read_fields(struct reader *reader, json_object *object, const struct schema *schema,
                       char *record)
{
    if (!json_object_is_type(object, json_type_object))
        return refuse(reader, "must be an object");
    int rc = 0;
    for (const struct field *field = schema->fields; rc == 0 && field->size; field++)
        rc = field->key ? within(reader, read_field(reader, object, field, record), field->key, 0)
                        : read_fields(reader, object, field->schema, record + field->offset);
    const char *fault = rc == 0 && schema->fault ? schema->fault(record) : NULL;
    return fault ? refuse(reader, "%s", fault) : rc;
}

static int parse(const char *text, size_t length, json_object **object, struct error *err)
{
    struct json_tokener *tokener = length < INT_MAX ? json_tokener_new_ex(MAX_DEPTH) : NULL;
    if (!tokener)
        return error_no_memory(err);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    *object = json_tokener_parse_ex(tokener, text, (int)length);
    enum json_tokener_error status = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    if (status == json_tokener_success && !memchr(text, '\0', length))
        return 0;
    return error_set(err, -EINVAL, "not JSON: %s",
                     status == json_tokener_success    ? "it holds a zero byte"
                     : status == json_tokener_continue ? "it ends too soon"
                                                       : json_tokener_error_desc(status));
}

int schema_read_text(const struct schema *schema, const char *text, size_t length, void *record,
                     struct error *err)
{
    memset(record, 0, schema->size);
    json_object *object = NULL;
    struct reader reader = {"", ""};
    int rc = parse(text, length, &object, err);
    if (rc == 0 && (rc = read_fields(&reader, object, schema, record)) < 0) {
        schema_clear(schema, record);
        error_format(err, "%s %s", reader.path[0] ? reader.path : "the message",
                     rc == -ENOMEM ? "does not fit in memory" : reader.cause);
    }
    json_object_put(object);
    return rc;
}

void schema_clear(const struct schema *schema, void *record)
{
    for (const struct field *field = schema->fields; field->size; field++) {
        void *member = (char *)record + field->offset;
        if (field->type == FIELD_OBJECT)
            schema_clear(field->schema, member);
        if (field->type != FIELD_LIST && field->type != FIELD_VALUES)
            continue;
        char **items = (char **)member;
        size_t *count = (void *)((char *)record + field->count_offset);
        for (size_t i = 0; field->schema && i < *count; i++)
            schema_clear(field->schema, *items + i * field->schema->size);
        free(*items);
        *items = NULL;
        *count = 0;
    }
}
