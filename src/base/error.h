/* Functions fail with a negated errno; those whose cause a person needs also fill an error. */
#pragma once

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Runs on every tick, with cold caches. The linker puts such functions on the same few pages. */
#define ON_TICK __attribute__((hot))

/* A program exits with this when it was called wrongly, and with 1 after other failures. */
#define EXIT_USAGE 2

struct error {
    char text[1024]; /* one line, no final full stop */
};

/* Control characters are replaced, so that the text stays one line. err may be NULL. */
void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Describes a failure and gives back its code: return error_set(err, -EINVAL, "..."). */
#define error_set(err, code, ...) (error_format(err, __VA_ARGS__), (code))

#define error_no_memory(err) error_set(err, -ENOMEM, "out of memory")
