#include "server/api/quick_read.h"

#ifndef JOBWATT_YAJL

bool quick_read(const char *text, size_t length, struct ledger_message *message)
{
    (void)text, (void)length, (void)message;
    return false;
}

#else

#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/array.h"

#define MOST_DEPTH 6
#define MOST_MEMBERS 48
#define MOST_DIGITS 16

struct member {
    const struct field *field;
    char *record;
    bool is_seen, has_value;
};

/* An object that is being read. */
struct frame {
    const struct schema *schema;
    char *record;
    struct member members[MOST_MEMBERS];
    size_t count, next;
    struct member *current; /* whose key came last; NULL for "basis" */
    bool is_in_array;
    char basis[COMPONENT_COUNT + 1];
};

struct parser {
    struct ledger_message *message;
    size_t depth, number_count;
    struct frame frames[MOST_DEPTH];
    uint64_t numbers[LEDGER_MAX_VALUES];
};

/* The callbacks return false to give up. */

static struct frame *top(struct parser *parser)
{
    return parser->depth ? &parser->frames[parser->depth - 1] : NULL;
}

static void *place_of(const struct member *member)
{
    return member->record + member->field->offset;
}

/* NOLINTNEXTLINE(misc-no-recursion): the schemas bound the depth */
static bool add_members(struct frame *frame, const struct schema *schema, char *record)
{
    for (const struct field *field = schema->fields; field->size; field++) {
        if (field->key && frame->count < MOST_MEMBERS)
            frame->members[frame->count++] = (struct member){field, record};
        else if (field->key || field->schema->fault ||
                 !add_members(frame, field->schema, record + field->offset))
            return false;
    }
    return true;
}

static int on_object(void *self)
{
    struct parser *parser = self;
    const struct frame *outer = top(parser);
    const struct schema *schema = &ledger_message_schema;
    char *record = (char *)parser->message;
    if (outer) {
        const struct member *list = outer->current;
        if (!outer->is_in_array || list->field->type != FIELD_LIST || parser->depth == MOST_DEPTH)
            return false;
        size_t *count = (void *)(list->record + list->field->count_offset);
        schema = list->field->schema;
        record = *count < list->field->most ? array_add(place_of(list), count, schema->size) : NULL;
    }
    struct frame *frame = &parser->frames[parser->depth++];
    frame->schema = schema;
    frame->record = record;
    frame->count = frame->next = 0;
    frame->is_in_array = false;
    frame->basis[0] = '\0';
    return record && add_members(frame, schema, record);
}

static bool is_word(const char *word, const unsigned char *text, size_t length)
{
    size_t same = 0;
    while (same < length && word[same] == (char)text[same])
        same++;
    return same == length && !word[same];
}

/* Keys mostly come in the schema's order, so the search goes on from the last. */
static int on_key(void *self, const unsigned char *key, size_t length)
{
    struct frame *frame = top(self);
    frame->current = NULL;
    if (is_word("basis", key, length))
        return !frame->basis[0];
    for (size_t i = 0; i < frame->count; i++) {
        struct member *member = &frame->members[frame->next];
        frame->next = frame->next + 1 < frame->count ? frame->next + 1 : 0;
        if (is_word(member->field->key, key, length)) {
            frame->current = member;
            return !member->is_seen && (member->is_seen = member->has_value = true);
        }
    }
    return false;
}

/* The member that a single value is for, or NULL. */
static struct member *single(struct parser *parser)
{
    const struct frame *frame = top(parser);
    return frame && !frame->is_in_array ? frame->current : NULL;
}

static bool put_numbers(const struct member *member, const uint64_t *numbers, size_t count)
{
    const struct field *field = member->field;
    bool is_amount = field->type == FIELD_AMOUNT || field->type == FIELD_AMOUNTS;
    bool is_energy = field->type == FIELD_ENERGY;
    if (count * (is_energy ? sizeof(struct energy) : sizeof *numbers) != field->size)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (is_energy)
            ((struct energy *)place_of(member))[i].uj = numbers[i];
        else
            ((uint64_t *)place_of(member))[i] =
                is_amount && numbers[i] == LEDGER_UNKNOWN ? 0 : numbers[i];
    }
    return true;
}

static bool take_number(struct parser *parser, uint64_t number)
{
    const struct frame *frame = top(parser);
    if (!frame || !frame->current)
        return false;
    enum field_type type = frame->current->field->type;
    if (!frame->is_in_array)
        return (type == FIELD_NUMBER || type == FIELD_AMOUNT || type == FIELD_ENERGY) &&
               put_numbers(frame->current, &number, 1);
    if (type == FIELD_LIST || parser->number_count == ARRAY_LENGTH(parser->numbers))
        return false;
    parser->numbers[parser->number_count++] = number;
    return true;
}

static int on_number(void *self, const char *text, size_t length)
{
    uint64_t number = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] < '0' || text[i] > '9' || i == MOST_DIGITS)
            return false;
        number = 10 * number + (uint64_t)(text[i] - '0');
    }
    return number <= LEDGER_MAX_NUMBER && take_number(self, number);
}

static int on_null(void *self)
{
    struct member *member = single(self);
    if (member)
        member->has_value = false;
    return member || take_number(self, LEDGER_UNKNOWN);
}

static int on_bool(void *self, int value)
{
    const struct member *member = single(self);
    if (!member || member->field->type != FIELD_BOOL)
        return false;
    *(bool *)place_of(member) = value;
    return true;
}

static bool put_text(char *to, size_t size, const unsigned char *text, size_t length)
{
    char raw[sizeof((struct ledger_sensor *)0)->reason];
    if (length >= size || length >= sizeof raw)
        return false;
    memcpy(raw, text, length);
    raw[length] = '\0';
    text_copy(to, size, raw);
    return strcmp(to, raw) == 0;
}

static int on_text(void *self, const unsigned char *text, size_t length)
{
    struct frame *frame = top(self);
    if (!frame || frame->is_in_array)
        return false;
    if (!frame->current)
        return length && put_text(frame->basis, sizeof frame->basis, text, length);
    const struct field *field = frame->current->field;
    if (field->type == FIELD_TEXT)
        return (length || !field->required) &&
               put_text(place_of(frame->current), field->size, text, length);
    for (unsigned i = 0; field->type == FIELD_CHOICE && i < field->name_count; i++) {
        if (is_word(field->names[i], text, length)) {
            *(unsigned *)place_of(frame->current) = i;
            return true;
        }
    }
    return false;
}

static int on_array(void *self)
{
    struct parser *parser = self;
    const struct member *member = single(parser);
    if (!member)
        return false;
    enum field_type type = member->field->type;
    top(parser)->is_in_array = true;
    parser->number_count = 0;
    return type == FIELD_LIST || type == FIELD_VALUES || type == FIELD_NUMBERS ||
           type == FIELD_AMOUNTS ||
           (type == FIELD_ENERGY && member->field->size > sizeof(struct energy));
}

static int on_array_end(void *self)
{
    struct parser *parser = self;
    struct frame *frame = top(parser);
    const struct member *member = frame->current;
    size_t count = parser->number_count, room = 1; /* as ARRAY_ADD expects */
    frame->is_in_array = false;
    if (member->field->type == FIELD_LIST)
        return true;
    if (member->field->type != FIELD_VALUES)
        return put_numbers(member, parser->numbers, count);
    while (room < count)
        room *= 2;
    uint64_t *values = count && count <= member->field->most ? malloc(room * sizeof *values) : NULL;
    if (!values)
        return false;
    *(uint64_t **)place_of(member) = memcpy(values, parser->numbers, count * sizeof *values);
    memcpy(member->record + member->field->count_offset, &count, sizeof count);
    return true;
}

static bool put_basis(const struct member *member, const char *letters)
{
    static const char known[] = BASIS_LETTERS;
    struct energy *energy = place_of(member);
    size_t count = member->field->size / sizeof *energy;
    if (strlen(letters) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *found = strchr(known, letters[i]);
        if (!found || (found == known) != (energy[i].uj == LEDGER_UNKNOWN))
            return false;
        energy[i] = (struct energy){found == known ? 0 : energy[i].uj, (enum basis)(found - known)};
    }
    return true;
}

static bool put_absent(const struct member *member)
{
    const struct field *field = member->field;
    if (field->type == FIELD_NUMBER || field->type == FIELD_NUMBERS)
        memset(place_of(member), 0xff, field->size);
    for (size_t i = 0; field->type == FIELD_COUNTS && i < field->name_count; i++)
        ((double *)place_of(member))[i] = NAN;
    return !field->required && field->type != FIELD_CHOICE && field->type != FIELD_OBJECT;
}

static int on_object_end(void *self)
{
    struct parser *parser = self;
    const struct frame *frame = &parser->frames[--parser->depth];
    for (const struct member *member = frame->members; member < frame->members + frame->count;
         member++) {
        if (member->has_value
                ? member->field->type == FIELD_ENERGY && !put_basis(member, frame->basis)
                : !put_absent(member))
            return false;
    }
    return !frame->schema->fault || !frame->schema->fault(frame->record);
}

bool quick_read(const char *text, size_t length, struct ledger_message *message)
{
    static const yajl_callbacks callbacks = {on_null,       on_bool,  NULL,        NULL,
                                             on_number,     on_text,  on_object,   on_key,
                                             on_object_end, on_array, on_array_end};
    /* The two libraries differ over these. */
    if (length > LEDGER_MAX_BYTES || strcspn(text, "\\\v\f") != length)
        return false;
    struct parser parser;
    parser.message = memset(message, 0, sizeof *message);
    parser.depth = 0;
    yajl_handle handle = yajl_alloc(&callbacks, NULL, &parser);
    if (!handle)
        return false;
    bool is_read = yajl_parse(handle, (const unsigned char *)text, length) == yajl_status_ok &&
                   !parser.depth && message->version &&
                   yajl_complete_parse(handle) == yajl_status_ok;
    yajl_free(handle);
    if (!is_read)
        ledger_clear(message);
    return is_read;
}

#endif
