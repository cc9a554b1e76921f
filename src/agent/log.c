#include "agent/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define LINE_BYTES 1200
#define REMEMBERED 256

static bool is_news(const char *line)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t hashes[REMEMBERED];
    static size_t count;
    uint64_t hash = text_hash(0, line);
    bool news = true;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < count && i < REMEMBERED; i++)
        news &= hashes[i] != hash;
    if (news)
        hashes[count++ % REMEMBERED] = hash;
    pthread_mutex_unlock(&mutex);
    return news;
}

static void put(bool once, const char *format, va_list args)
{
    char raw[LINE_BYTES], line[LINE_BYTES];
    vsnprintf(raw, sizeof raw, format, args);
    TEXT_COPY(line, raw);
    if (!once || is_news(line))
        fprintf(stderr, "jobwatt-agent: %s\n", line);
}

void log_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put(false, format, args);
    va_end(args);
}

void log_once(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put(true, format, args);
    va_end(args);
}
