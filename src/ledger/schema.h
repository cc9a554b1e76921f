/* Structs to JSON and back, from one table of each struct's members. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define BASIS_LETTERS "-cim" /* one for each of enum basis */

enum field_type {
    FIELD_NUMBER,  /* uint64_t; absent is LEDGER_UNKNOWN */
    FIELD_AMOUNT,  /* uint64_t; absent is 0 */
    FIELD_NUMBERS, /* an array of either */
    FIELD_AMOUNTS,
    FIELD_BITS,   /* any 64 bits; absent is 0 */
    FIELD_REAL,   /* a finite double; absent is 0 */
    FIELD_COUNTS, /* an array of doubles, as an object with their names; absent is NAN */
    FIELD_BOOL,
    FIELD_TEXT,   /* an array of char: one line of UTF-8 */
    FIELD_CHOICE, /* an enum, by its name */
    FIELD_ENERGY, /* struct energy, or an array of them; adds the key "basis" */
    FIELD_VALUES, /* a pointer to numbers, and their count */
    FIELD_OBJECT, /* a struct; with no key, its members stand among the others */
    FIELD_LIST,   /* a pointer to structs, and their count */
};

struct field {
    const char *key;
    enum field_type type;
    size_t offset, size;
    bool required;
    const struct schema *schema;
    size_t count_offset, most;
    const char *const *names;
    size_t name_count;
};

struct schema {
    size_t size;
    const struct field *fields;               /* end with one of size 0 */
    const char *(*fault)(const void *record); /* optional: what is wrong with it, or NULL */
};

/* The start of a field, in a table for which RECORD names the struct. */
#define FIELD(key, type, member) \
    key, FIELD_##type, offsetof(RECORD, member), sizeof(__typeof__(((RECORD *)0)->member))
#define COUNTED(count, limit) .count_offset = offsetof(RECORD, count), .most = (limit)

/* One line with no spaces, which the caller frees. NULL without memory. */
char *schema_write_text(const struct schema *schema, const void *record);

/*
 * Keys that the schema lacks are ignored, and members that it lacks are zeroed. -EINVAL, with the
 * place, if the text is not strict JSON or breaks the schema; nothing is then left to clear.
 */
int schema_read_text(const struct schema *schema, const char *text, size_t length, void *record,
                     struct error *err);

/* Frees the lists. */
void schema_clear(const struct schema *schema, void *record);
