#include <stdlib.h>
#include <string.h>

#include "ledger/records.h"
#include "ledger/schema.h"

/* json-c takes a failed allocation for null, which would pass for "not measured". */
struct writer {
    bool failed;
};

static json_object *made(struct writer *writer, json_object *value)
{
    writer->failed |= !value;
    return value;
}

static void put(struct writer *writer, json_object *object, const char *key, json_object *value)
{
    unsigned flags = JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT;
    if (value && (writer->failed || json_object_object_add_ex(object, key, value, flags) < 0)) {
        writer->failed = true;
        json_object_put(value);
    }
}

static void append(struct writer *writer, json_object *array, json_object *value)
{
    if (writer->failed || json_object_array_add(array, value) < 0) {
        writer->failed = true;
        json_object_put(value);
    }
}

/* One absurd figure must not get the whole message refused. */
static json_object *number(struct writer *writer, uint64_t value)
{
    return value > LEDGER_MAX_NUMBER ? NULL : made(writer, json_object_new_int64((int64_t)value));
}

static json_object *numbers(struct writer *writer, const uint64_t *values, size_t count,
                            uint64_t absent, bool required)
{
    for (size_t i = 0; i < count; i++)
        required |= values[i] != absent;
    json_object *array = required ? made(writer, json_object_new_array()) : NULL;
    for (size_t i = 0; array && i < count; i++)
        append(writer, array, number(writer, values[i]));
    return array;
}

static void put_energy(struct writer *writer, json_object *object, const struct field *field,
                       const struct energy *energy)
{
    size_t count = field->size / sizeof *energy;
    uint64_t uj[COMPONENT_COUNT] = {0};
    char letters[COMPONENT_COUNT + 1] = "";
    for (size_t i = 0; i < count; i++) {
        uj[i] = energy[i].basis ? energy[i].uj : LEDGER_UNKNOWN;
        letters[i] = BASIS_LETTERS[energy[i].basis];
    }
    json_object *value =
        count == 1 ? number(writer, uj[0]) : numbers(writer, uj, count, LEDGER_UNKNOWN, false);
    if (!value)
        return;
    put(writer, object, field->key, value);
    put(writer, object, "basis", made(writer, json_object_new_string(letters)));
}

static json_object *counts(struct writer *writer, const struct field *field, const double *values)
{
    json_object *object = made(writer, json_object_new_object());
    for (size_t i = 0; i < field->name_count; i++) {
        if (values[i] >= 0 && values[i] <= LEDGER_MAX_COUNT)
            put(writer, object, field->names[i],
                values[i] <= LEDGER_MAX_NUMBER ? number(writer, (uint64_t)(values[i] + 0.5))
                                               : made(writer, json_object_new_double(values[i])));
    }
    return object;
}

static void put_fields(struct writer *writer, json_object *object, const struct schema *schema,
                       const char *record);

static json_object *whole(struct writer *writer, const struct schema *schema, const char *record)
{
    json_object *object = made(writer, json_object_new_object());
    put_fields(writer, object, schema, record);
    return object;
}

static json_object *list(struct writer *writer, const struct schema *schema, const char *items,
                         size_t count)
{
    json_object *array = count ? made(writer, json_object_new_array()) : NULL;
    for (size_t i = 0; !writer->failed && i < count; i++)
        append(writer, array, whole(writer, schema, items + i * schema->size));
    return array;
}

/* NULL where the key is left out. */
static json_object *value_of(struct writer *writer, const struct field *field, const char *record)
{
    const void *member = record + field->offset, *counter = record + field->count_offset;
    const uint64_t *value = member;
    switch (field->type) {
    case FIELD_NUMBER:
        return number(writer, *value);
    case FIELD_AMOUNT:
        return *value || field->required ? number(writer, *value) : NULL;
    case FIELD_NUMBERS:
    case FIELD_AMOUNTS:
        return numbers(writer, value, field->size / sizeof *value,
                       field->type == FIELD_NUMBERS ? LEDGER_UNKNOWN : 0, field->required);
    case FIELD_BITS:
        return *value ? made(writer, json_object_new_int64((int64_t)*value)) : NULL;
    case FIELD_REAL: {
        double real = *(const double *)member;
        return isfinite(real) && real != 0 ? made(writer, json_object_new_double(real)) : NULL;
    }
    case FIELD_COUNTS:
        return counts(writer, field, member);
    case FIELD_BOOL:
        return *(const bool *)member ? made(writer, json_object_new_boolean(1)) : NULL;
    case FIELD_TEXT:
        return *(const char *)member ? made(writer, json_object_new_string(member)) : NULL;
    case FIELD_CHOICE:
        return made(writer, json_object_new_string(field->names[*(const unsigned *)member]));
    case FIELD_VALUES:
        return numbers(writer, *(uint64_t *const *)member, *(const size_t *)counter, 0, true);
    case FIELD_LIST:
        return list(writer, field->schema, *(char *const *)member, *(const size_t *)counter);
    default:
        return whole(writer, field->schema, member);
    }
}

static void put_fields(struct writer *writer, json_object *object, const struct schema *schema,
                       const char *record)
{
    for (const struct field *field = schema->fields; !writer->failed && field->size; field++) {
        if (field->type == FIELD_ENERGY)
            put_energy(writer, object, field, (const void *)(record + field->offset));
        else if (!field->key)
            put_fields(writer, object, field->schema, record + field->offset);
        else
            put(writer, object, field->key, value_of(writer, field, record));
    }
}

char *schema_write_text(const struct schema *schema, const void *record)
{
    struct writer writer = {false};
    json_object *object = whole(&writer, schema, record);
    int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
    const char *text = writer.failed ? NULL : json_object_to_json_string_ext(object, flags);
    char *copy = text ? strdup(text) : NULL;
    json_object_put(object);
    return copy;
}
