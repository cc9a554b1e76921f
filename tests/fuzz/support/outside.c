#include "support/outside.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MOST_REQUESTS 64
#define EXPORTED __attribute__((visibility("default")))

struct receiver {
    curl_write_callback take;
    void *self;
};

struct handle {
    char url[4096];
    struct receiver body, header;
    long status;
};

static const struct input *answers;
static unsigned requests;

void outside_answer_from(const struct input *input)
{
    answers = input;
    requests = 0;
}

/* The linker's --wrap leads here. With no name, the program's own symbols are found first. */
void *open_really(const char *soname, int flags) __asm__("__real_dlopen");
void *open_self(const char *soname, int flags) __asm__("__wrap_dlopen");

void *open_self(const char *soname, int flags)
{
    (void)soname;
    return open_really(NULL, flags);
}

EXPORTED CURLcode curl_global_init(long flags)
{
    (void)flags;
    return CURLE_OK;
}

EXPORTED CURL *curl_easy_init(void)
{
    return calloc(1, sizeof(struct handle));
}

EXPORTED void curl_easy_cleanup(CURL *curl)
{
    free(curl);
}

EXPORTED CURLcode(curl_easy_setopt)(CURL *curl, CURLoption option, ...)
{
    struct handle *handle = curl;
    va_list args;
    va_start(args, option);
    if (option == CURLOPT_URL)
        snprintf(handle->url, sizeof handle->url, "%s", va_arg(args, const char *));
    else if (option == CURLOPT_WRITEFUNCTION)
        handle->body.take = va_arg(args, curl_write_callback);
    else if (option == CURLOPT_WRITEDATA)
        handle->body.self = va_arg(args, void *);
    else if (option == CURLOPT_HEADERFUNCTION)
        handle->header.take = va_arg(args, curl_write_callback);
    else if (option == CURLOPT_HEADERDATA)
        handle->header.self = va_arg(args, void *);
    va_end(args);
    return CURLE_OK;
}

EXPORTED CURLcode(curl_easy_getinfo)(CURL *curl, CURLINFO info, ...)
{
    CHECK(info == CURLINFO_RESPONSE_CODE);
    va_list args;
    va_start(args, info);
    *va_arg(args, long *) = ((struct handle *)curl)->status;
    va_end(args);
    return CURLE_OK;
}

static const struct part *find_answer(const char *path)
{
    EACH_PART (part, answers) {
        size_t length = strcspn(part->name, "*");
        if (strncmp(part->name, path, length) == 0 && (part->name[length] || !path[length]))
            return part;
    }
    return NULL;
}

/* As libcurl does, with no zero byte after it. */
static bool hand_over(struct receiver to, const char *bytes, size_t size)
{
    if (!to.take || !size)
        return true;
    char *copy = malloc(size);
    CHECK(copy);
    bool taken = to.take(memcpy(copy, bytes, size), 1, size, to.self) == size;
    free(copy);
    return taken;
}

EXPORTED CURLcode curl_easy_perform(CURL *curl)
{
    struct handle *handle = curl;
    const char *path = text_after(handle->url, OUTSIDE_URL);
    CHECK(path && path[0] == '/');
    if (++requests > MOST_REQUESTS)
        return CURLE_COULDNT_CONNECT;
    const struct part *part = find_answer(path);
    handle->status = part ? 200 : 404;
    if (!part)
        return CURLE_OK;
    const char *at = part->data, *status = text_after(at, "HTTP ");
    if (status)
        handle->status = strtol(status, NULL, 10) % 1000;
    for (size_t length = 0; status && length != 1 && strchr(at, '\n'); at += length) {
        length = strcspn(at, "\n") + 1;
        if (!hand_over(handle->header, at, length))
            return CURLE_WRITE_ERROR;
    }
    size_t rest = part->size - (size_t)(at - part->data);
    return hand_over(handle->body, at, rest) ? CURLE_OK : CURLE_WRITE_ERROR;
}
