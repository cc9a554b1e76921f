/* Decimal numbers as written in any country, kept exact. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct number {
    uint64_t digits; /* the value is digits * 10^exponent */
    int exponent;
    bool negative;
    char mark;          /* the decimal mark that the spelling shows, '.' or ','; else 0 */
    bool doubtful;      /* 1.234 or 1,234: read as a decimal, but the mark may group thousands */
    const char *suffix; /* what follows the number and any blanks */
};

/* Whether the text begins with a number. */
bool number_scan(const char *text, struct number *number);

double number_value(const struct number *number);

/* number * unit, without the rounding of a double. False on overflow. */
bool number_multiply(const struct number *number, int64_t unit, int64_t *product);

/* Empty, NaN, n/a, [Not Supported] and the like. */
bool number_is_missing(const char *text);
