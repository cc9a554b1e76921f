/* cmocka, with the headers that it needs before it. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka 2 deprecates what cmocka 1 has no other name for, and takes the name of a sink's stop. */
#define CMOCKA_DISABLE_DEPRECTATION_WARNINGS
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>
#undef stop

/* cmocka's own compares in single precision. */
#define assert_near(actual, expected, tolerance)                             \
    do {                                                                     \
        double actual_ = (double)(actual), expected_ = (double)(expected);   \
        if (!(fabs(actual_ - expected_) <= (tolerance)))                     \
            fail_msg("%s is %.12g, not %.12g", #actual, actual_, expected_); \
    } while (0)

/* A seeded generator (xorshift64), so that a failure can be repeated. The seed is not 0. */
static inline uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}
