/* One request and its answer, apart from the HTTP library. */
#pragma once

#include "ledger/records.h"
#include "report/json_build.h"
#include "server/auth/auth.h"
#include "server/rates.h"

#define API_PREFIX "/api/v1"
#define MOST_PARAMETERS 256
#define MOST_PARAMETER_BYTES 4096

/* What the server has done since it started. */
struct counters {
    atomic_uint_fast64_t answers[6]; /* by the status's first digit */
    atomic_uint_fast64_t messages, commits, commit_ns;
    atomic_int_fast64_t held_bytes; /* of bodies that wait */
    atomic_int exports, lists;      /* of jobs, that are being written */
    atomic_bool cannot_write;
};

struct request {
    struct site *site;
    struct counters *counters;
    struct store *store; /* a worker's; in a reading transaction, unless the route writes */
    const struct route *route;
    struct MHD_Connection *connection;
    const char *method, *path;
    char id[LEDGER_NAME_BYTES]; /* what stood for {id} in the route's path */
    const char *authorization, *proxied_user, *content_type;
    struct {
        const char *name, *value;
    } parameters[MOST_PARAMETERS];
    size_t parameter_count;
    struct bytes body; /* followed by a zero byte */
    struct caller caller;
    struct rates *rates; /* made by request_rates */

    unsigned status; /* 0 while all is well */
    struct error refusal;
    /* At most one of the three: a text from malloc, bytes that last, or a file that is flushed. */
    char *answer;
    const void *answer_bytes;
    FILE *answer_file;
    size_t answer_size; /* of the last two */
    const char *answer_type;
    bool is_unchanged; /* the browser has it already */
    struct answer_header {
        const char *name;
        char *value;
    } * headers;
    size_t header_count;
};

/* The first refusal stands. A handler reads all its parameters, and then looks at the status. */
void request_refuse(struct request *request, unsigned status, const char *format, ...)
    PRINTF_LIKE(3, 4);

static inline void request_no_memory(struct request *request)
{
    request_refuse(request, 503, "out of memory");
}

/* NULL if it is absent or empty. */
const char *request_text(const struct request *request, const char *name);
bool request_flag(struct request *request, const char *name);
int64_t request_number(struct request *request, const char *name, int64_t fallback, int64_t least,
                       int64_t most);
/* ISO 8601 or Unix seconds, to milliseconds. */
int64_t request_time_ms(struct request *request, const char *name, int64_t fallback);
/* Its index among names, which end with NULL; 0 if it is absent. */
size_t request_choice(struct request *request, const char *name, const char *const *names);
/* A list's parameter may be repeated, and unless `whole`, hold values with commas between. */
void request_list(struct request *request, const char *name, bool whole, struct text_list *list);
/* Whether such a list names the text. One that was not given admits everything. */
bool request_list_admits(const struct text_list *list, const char *text);

/* Clusters, accounts, partitions and users, and what the caller may see. Clear the filter. */
void request_filter(struct request *request, struct filter *filter);
void filter_clear(struct filter *filter);

/* The chosen provider's, followed by all the others' if `all`. NULL after a refusal. */
struct rates *request_rates(struct request *request, bool all);

/* The body as a JSON object, which the caller releases. NULL after a refusal. */
json_object *request_json(struct request *request);

/* For lists that are paged by position: the items from *first up to the result. Sets "next". */
size_t request_page(struct request *request, size_t count, size_t usual, size_t most, size_t *first,
                    json_object *reply);
