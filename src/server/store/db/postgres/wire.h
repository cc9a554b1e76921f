/* Values in PostgreSQL's binary form. */
#pragma once

#include "server/store/bytes.h"
#include "server/store/db/db.h"

unsigned wire_oid(enum value_type type);
enum value_type wire_type(unsigned oid);

void wire_put_integer(struct bytes *out, uint64_t number, size_t size);

/* Appends its length in four bytes, and then itself. Returns the length, which is -1 for NULL. */
int wire_put(struct bytes *out, const struct value *value);

/* Of any type of number. */
struct value wire_number(unsigned oid, const void *data, size_t size);

/* Undoes, in place, what wire_put did to a text. */
void wire_restore_text(char *text);
