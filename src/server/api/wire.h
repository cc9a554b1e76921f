/* A request's headers and its answer, in the HTTP library's terms. */
#pragma once

#include "server/api/request.h"

struct MHD_Response;

/* NULL if there is none; else the first. */
const char *request_header(const struct request *request, const char *name);
const char *request_cookie(const struct request *request, const char *name);

/* Adds a header to the answer, in place of a usual one of that name. The name is a literal. */
void answer_header(struct request *request, const char *name, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Takes the answer over. NULL without memory. */
struct MHD_Response *answer_response(struct request *request);

/* Releases what was not taken over, and forgets the headers. */
void answer_clear(struct request *request);
