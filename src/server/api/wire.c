#include "server/api/wire.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "server/api/routes.h"

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_cookie(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, name);
}

void answer_header(struct request *request, const char *name, const char *format, ...)
{
    char *value;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&value, format, args);
    va_end(args);
    struct answer_header *header =
        length < 0 ? NULL : ARRAY_ADD(request->headers, request->header_count);
    if (header) {
        *header = (struct answer_header){name, value};
        return;
    }
    if (length >= 0)
        free(value);
    request_no_memory(request);
}

static struct MHD_Response *take_body(struct request *request)
{
    if (request->answer_file) {
        int fd = fcntl(fileno(request->answer_file), F_DUPFD_CLOEXEC, 0);
        struct MHD_Response *response =
            fd < 0 ? NULL : MHD_create_response_from_fd(request->answer_size, fd);
        if (!response && fd >= 0)
            close(fd);
        return response;
    }
    if (request->answer_bytes)
        return MHD_create_response_from_buffer(request->answer_size, (void *)request->answer_bytes,
                                               MHD_RESPMEM_PERSISTENT);
    struct MHD_Response *response =
        request->answer ? MHD_create_response_from_buffer(strlen(request->answer), request->answer,
                                                          MHD_RESPMEM_MUST_FREE)
                        : NULL;
    if (response)
        request->answer = NULL;
    return response;
}

struct MHD_Response *answer_response(struct request *request)
{
    struct MHD_Response *response = take_body(request);
    if (!response)
        return NULL;
    for (size_t i = 0; i < request->header_count; i++)
        MHD_add_response_header(response, request->headers[i].name, request->headers[i].value);
    MHD_add_response_header(response, "Content-Type", request->answer_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (!MHD_get_response_header(response, "Cache-Control"))
        MHD_add_response_header(response, "Cache-Control", "no-store");
    if (request->status == 401)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (request->status == 405)
        MHD_add_response_header(response, "Allow", request->route->method);
    if (request->status == 503)
        MHD_add_response_header(response, "Retry-After", "5");
    return response;
}

void answer_clear(struct request *request)
{
    for (size_t i = 0; i < request->header_count; i++)
        free(request->headers[i].value);
    free(request->headers);
    free(request->answer);
    if (request->answer_file)
        fclose(request->answer_file);
    request->headers = NULL;
    request->header_count = 0;
    request->answer = NULL;
    request->answer_bytes = NULL;
    request->answer_file = NULL;
}
