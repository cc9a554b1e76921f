#include "server/web/serve.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "server/api/wire.h"
#include "server/web/files.h"

#define POLICY                                                                              \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src " \
    "'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

static const struct {
    const char *suffix, *type;
} types[] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".txt", "text/plain; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
};

/* A page's path has no .html, and the first page's no name. */
static const struct web_file *find_file(const char *path)
{
    for (const struct web_file *file = web_files; path[0] == '/' && file->name; file++) {
        const char *rest = text_after(file->name, path[1] ? path + 1 : "index");
        if (rest && (!rest[0] || strcmp(rest, ".html") == 0))
            return file;
    }
    return NULL;
}

static const char *type_of(const struct web_file *file)
{
    const char *suffix = strrchr(file->name, '.');
    for (size_t i = 0; suffix && i < ARRAY_LENGTH(types); i++) {
        if (strcmp(suffix, types[i].suffix) == 0)
            return types[i].type;
    }
    return "application/octet-stream";
}

/* "gzip;q=0" refuses it. */
static bool takes_gzip(const char *accepted)
{
    const char *at = accepted ? strcasestr(accepted, "gzip") : NULL;
    if (!at)
        return false;
    const char *weight = at + strcspn(at, ",=");
    return *weight != '=' || strtod(weight + 1, NULL) > 0;
}

static void handle_file(struct request *request, json_object *reply)
{
    (void)reply;
    const struct web_file *file = find_file(request->path);
    const char *cached = request_header(request, "If-None-Match");
    bool gzips = file->gzipped_size && takes_gzip(request_header(request, "Accept-Encoding"));
    request->answer_bytes = gzips ? file->gzipped : file->bytes;
    request->answer_size = gzips ? file->gzipped_size : file->size;
    request->answer_type = type_of(file);
    request->is_unchanged = cached && strstr(cached, file->hash);
    if (gzips)
        answer_header(request, "Content-Encoding", "gzip");
    /* Weak, since it stands for both forms. */
    answer_header(request, "ETag", "W/\"%s\"", file->hash);
    answer_header(request, "Vary", "Accept-Encoding");
    answer_header(request, "Cache-Control", "private, no-cache");
    answer_header(request, "Content-Security-Policy", POLICY);
    answer_header(request, "Referrer-Policy", "same-origin");
    answer_header(request, "Cross-Origin-Opener-Policy", "same-origin");
    answer_header(request, "Cross-Origin-Resource-Policy", "same-origin");
}

const struct route *web_route(const char *path)
{
    static const struct route route = {"GET", "/", ROUTE_OPEN, 0, handle_file, "", ""};
    return find_file(path) ? &route : NULL;
}
