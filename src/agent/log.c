#include "agent/log.h"

#include <pthread.h>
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

void log_line(const char *format, ...)
{
    char line[LINE_BYTES];
    TEXT_FORMAT(line, format);
    fprintf(stderr, "jobwatt-agent: %s\n", line);
}

void log_once(const char *format, ...)
{
    char line[LINE_BYTES];
    TEXT_FORMAT(line, format);
    if (is_news(line))
        log_line("%s", line);
}
