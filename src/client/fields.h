/* The columns that tables can have. One list serves text, CSV and --fields help. */
#pragma once

#include "client/client.h"

/* Bits beside those of the commands. */
enum {
    OF_HOSTS = 1 << 16,
    OF_GPUS = 1 << 17,
    OF_STEPS = 1 << 18,
    OF_WASTEFUL_JOBS = 1 << 19
};

enum field_kind {
    KIND_TEXT,
    KIND_NAME, /* cut to fit */
    KIND_TIME,
    KIND_SWITCH,
    KIND_COUNT, /* this and the rest are aligned right */
    KIND_DURATION,
    KIND_HOURS,
    KIND_ENERGY,
    KIND_KWH,
    KIND_MICROJOULES,
    KIND_POWER,
    KIND_MASS,
    KIND_MONEY,
    KIND_BYTES,
    KIND_PERCENT,
    KIND_FRACTION,
    KIND_CELSIUS,
};

struct field {
    const char *names; /* its own, then sacct's and cacct's, with spaces between */
    const char *title;
    const char *path; /* in the JSON; also its header in CSV */
    enum field_kind kind;
    unsigned tables;
    const char *basis; /* the path of a basis, or of a switch that means modelled; or NULL */
};

#define CELL_BYTES 320

/* By any of its names or its path, in any case. NULL if that table has none such. */
const struct field *field_find(unsigned table, const char *name, size_t length);
void field_print_list(unsigned table);

/* For people: with its unit, "-" if unknown, and "~" in front if modelled. Returns the cell. */
const char *field_show(const struct field *field, json_object *row, char cell[CELL_BYTES]);
const char *field_show_named(unsigned table, const char *name, json_object *row,
                             char cell[CELL_BYTES]);
const char *field_show_number(enum field_kind kind, double value, char cell[CELL_BYTES]);
