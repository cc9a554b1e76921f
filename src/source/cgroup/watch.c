#include "source/cgroup/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"

void watches_open(struct watches *watches)
{
    *watches = (struct watches){.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                                .stirred = WATCH_SEARCH | WATCH_LIST};
}

void watches_close(struct watches *watches)
{
    if (watches->fd >= 0)
        close(watches->fd);
    free(watches->items);
}

static struct watch *find(const struct watches *watches, int id)
{
    for (size_t i = 0; i < watches->count; i++) {
        if (watches->items[i].id == id)
            return &watches->items[i];
    }
    return NULL;
}

void watches_begin(struct watches *watches, enum watch_purpose purpose)
{
    watches->stirred &= ~(unsigned)purpose;
    for (size_t i = 0; i < watches->count; i++)
        watches->items[i].purposes &= ~(unsigned)purpose;
}

void watches_add(struct watches *watches, const char *path, enum watch_purpose purpose)
{
    int id = inotify_add_watch(watches->fd, path, IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR);
    if (id < 0 && errno == ENOENT)
        return; /* the folder above it will tell */
    struct watch *watch = id < 0 ? NULL : find(watches, id);
    if (!watch && id >= 0)
        watch = ARRAY_ADD(watches->items, watches->count);
    if (watch)
        *watch = (struct watch){id, watch->purposes | purpose};
    else
        watches->stirred |= purpose;
}

/* Many kernels keep the watch on a removed cgroup, and its memory, until they are told. */
void watches_end(struct watches *watches)
{
    size_t kept = 0;
    for (size_t i = 0; i < watches->count; i++) {
        if (watches->items[i].purposes)
            watches->items[kept++] = watches->items[i];
        else
            inotify_rm_watch(watches->fd, watches->items[i].id);
    }
    watches->count = kept;
}

ON_TICK void watches_drain(struct watches *watches)
{
    char bytes[4096];
    for (ssize_t length;
         watches->fd >= 0 && (length = read(watches->fd, bytes, sizeof bytes)) > 0;) {
        struct inotify_event event;
        for (size_t at = 0; at < (size_t)length; at += sizeof event + event.len) {
            memcpy(&event, bytes + at, sizeof event);
            const struct watch *watch = find(watches, event.wd);
            if (event.mask & IN_Q_OVERFLOW)
                watches->stirred |= WATCH_SEARCH | WATCH_LIST;
            else if (watch)
                watches->stirred |= watch->purposes;
        }
    }
}
