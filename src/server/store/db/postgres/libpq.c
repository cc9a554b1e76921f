#include "server/store/db/postgres/libpq.h"

#include <pthread.h>

#include "base/array.h"

#define SYMBOL(name) {offsetof(struct libpq, name), {#name}},

struct libpq pq;
static struct error cause;
static int failure;

static void load(void)
{
    static const struct symbol symbols[] = {LIBPQ_CALLS(SYMBOL)};
    failure = library_require("libpq.so.5", symbols, ARRAY_LENGTH(symbols),
                              ARRAY_LENGTH(symbols) - LIBPQ_OPTIONAL_CALLS, &pq, &cause);
}

int libpq_load(struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return failure ? error_set(err, failure, "PostgreSQL needs libpq: %s", cause.text) : 0;
}
