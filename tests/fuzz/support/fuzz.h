/*
 * What every fuzz target has. An input is a row of parts, each after a line "-- NAME --". In a
 * part, %XX is a byte, and a % at a line's end joins it to the next.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

struct part {
    char name[160];
    char *data; /* followed by a zero byte, and by nothing more */
    size_t size;
};

struct input {
    struct part *parts;
    size_t count;
};

#define EACH_PART(part, input)                                                                 \
    for (const struct part *(part) = (input)->parts; (part) < (input)->parts + (input)->count; \
         (part)++)

/* Each target's own. It runs in an empty folder, and what it prints goes to the transcript. */
void fuzz_target(const struct input *input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The size without the part "expect", which is for the tests and comes last. */
size_t input_size_without_expectations(const uint8_t *data, size_t size);

/* The first part of that name, or NULL. */
const char *input_text(const struct input *input, const char *name);
bool part_is(const struct part *part, const char *name);

/* Overwrites in place, and makes the folders on the way. Ignores a name that leads outside. */
void scratch_write(const char *name, const void *data, size_t size);
void scratch_write_parts(const struct input *input);

/* A folder that lasts as long as the process. */
const char *scratch_lasting_folder(void);

size_t transcript_mark(void);
/* Valid until more is printed. */
const char *transcript_since(size_t mark);

_Noreturn void fuzz_fail(const char *format, ...) PRINTF_LIKE(1, 2);

#define CHECK(condition) \
    ((condition) ? (void)0 : fuzz_fail("%s:%d: %s", __FILE__, __LINE__, #condition))
