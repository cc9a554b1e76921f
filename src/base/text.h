/* Strings, and lists of them. Nothing here depends on the locale. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Copies what fits as one line of valid UTF-8: control characters and stray bytes become '?'. */
void text_copy(char *to, size_t size, const char *from);
#define TEXT_COPY(array, from) text_copy(array, sizeof(array), from)

/* As vsnprintf, and then cleaned as by text_copy. */
void text_vformat(char *to, size_t size, const char *format, va_list args) PRINTF_LIKE(3, 0);
/* Likewise, from the variable arguments that follow the calling function's format. */
#define TEXT_FORMAT(array, format)                         \
    do {                                                   \
        va_list args_;                                     \
        va_start(args_, format);                           \
        text_vformat(array, sizeof(array), format, args_); \
        va_end(args_);                                     \
    } while (0)

/* What follows the prefix, or NULL if text does not begin with it. */
const char *text_after(const char *text, const char *prefix);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);

/* How many bytes at the start are printable ASCII other than a space, as a token must be. */
size_t text_word_length(const char *text);

/* Terminal columns that valid UTF-8 takes. */
size_t text_width(const char *text);

/* How many bytes at the start of text fit in so many columns. */
size_t text_fit(const char *text, size_t columns);

/* Reads decimal digits after any blanks and moves the cursor past them. False on overflow too. */
bool text_scan_u64(const char **cursor, uint64_t *value);

/* The whole text, blanks aside, is one number. A double is finite and decimal. */
bool text_to_u64(const char *text, uint64_t *value);
bool text_to_double(const char *text, double *value);

/* Folds a text, with its end, into a hash. For telling things apart, not for secrets. */
uint64_t text_hash(uint64_t hash, const char *text);

struct text_list {
    char **items;
    size_t count;
};

int text_list_add(struct text_list *list, const char *text);
/* Adds one line, cleaned as by text_copy, unless it repeats one of the last 256. */
int text_list_addf(struct text_list *list, const char *format, ...) PRINTF_LIKE(2, 3);
/* Sorts with numbers by value: cpu2 before cpu10. */
void text_list_sort(struct text_list *list);
void text_list_clear(struct text_list *list);
