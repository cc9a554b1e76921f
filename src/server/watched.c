#include "server/watched.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "server/store/store.h"

uint64_t watched_version(const char *path)
{
    struct stat status;
    char text[128];
    if (stat(path, &status) < 0)
        return 0;
    snprintf(text, sizeof text, "%lld %lld %lld.%ld %lld", (long long)status.st_ino,
             (long long)status.st_size, (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
             (long long)(time(NULL) / DAY_S));
    return text_hash(1, text) | 1;
}

void watched_cut_off(struct step_series *series, int64_t days_ahead)
{
    int64_t limit_ns = (floor_to(time(NULL), DAY_S) + days_ahead * DAY_S) * NS_PER_S;
    while (series->count && series->steps[series->count - 1].begin_ns >= limit_ns)
        series->count--;
    if (series->count && series->steps[series->count - 1].end_ns > limit_ns)
        series->steps[series->count - 1].end_ns = limit_ns;
}
