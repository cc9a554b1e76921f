#include "server/store/db/postgres/libpq.h"

#include <pthread.h>

#include "base/array.h"

struct libpq pq;
static struct error cause;
static int failure;

static void load(void)
{
    static const char *const names[] = {LIBPQ_CALLS(LIBRARY_NAME)};
    failure = library_load("libpq.so.5", names, ARRAY_LENGTH(names),
                           ARRAY_LENGTH(names) - LIBPQ_OPTIONAL_CALLS, &pq, &cause);
}

int libpq_load(struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return failure ? error_set(err, failure, "PostgreSQL needs libpq: %s", cause.text) : 0;
}
