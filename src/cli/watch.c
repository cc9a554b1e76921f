#include "cli/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/folder.h"

#define SHORTEST_PAUSE_NS NS_PER_S
/* Login nodes are shared: reading takes at most a tenth of the time. */
#define PAUSE_PER_READING 9
/* Well over the time for which NFS may hide a file's growth. */
#define SILENCE_S 600

struct watch {
    char *const *paths;
    size_t count;
    struct text_list places; /* once found they stay, though a later run may begin beside them */
    uint64_t bytes, files;
    time_t changed; /* when the recordings last did; 0 before there are any */
};

struct look {
    uint64_t bytes, files;
    time_t newest;
};

static void look_at_file(const char *path, struct look *look)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    look->files++;
    look->bytes += (uint64_t)status.st_size;
    look->newest = status.st_mtime > look->newest ? status.st_mtime : look->newest;
}

static struct look look_at(const struct text_list *places)
{
    struct look look = {0};
    for (size_t i = 0; i < places->count; i++) {
        struct text_list names;
        char path[PATH_MAX];
        folder_list_recordings(places->items[i], &names);
        look_at_file(places->items[i], &look);
        for (size_t k = 0; k < names.count; k++) {
            if (folder_join(path, places->items[i], names.items[k]))
                look_at_file(path, &look);
        }
        text_list_clear(&names);
    }
    return look;
}

/* File times serve only at first, since the file server's clock may not be ours. */
static bool has_changed(struct watch *watch)
{
    struct look look = look_at(&watch->places);
    time_t now = time(NULL);
    if (watch->changed && look.bytes == watch->bytes && look.files == watch->files)
        return false;
    watch->changed = !watch->changed && look.newest < now ? look.newest : now;
    watch->bytes = look.bytes;
    watch->files = look.files;
    return true;
}

static void pause_after(int64_t reading_ns)
{
    int64_t pause_ns = PAUSE_PER_READING * reading_ns;
    struct timespec pause =
        clock_timespec(pause_ns > SHORTEST_PAUSE_NS ? pause_ns : SHORTEST_PAUSE_NS);
    nanosleep(&pause, NULL);
}

static int find_places(struct watch *watch, struct error *err)
{
    for (bool said = false;; said = true) {
        int64_t began_ns = clock_monotonic_ns();
        int rc = load_find_places(watch->paths, watch->count, &watch->places, err);
        if (rc != -ENOENT)
            return rc;
        if (!said)
            complain(0, "%s; waiting for the job to start", err->text);
        pause_after(clock_monotonic_ns() - began_ns);
    }
}

/* No rounds follow one that failed. */
static bool is_over(const struct report *report)
{
    const struct report_round *last = &report->rounds[report->round_count - 1];
    return report->complete || (last->complete && last->failed);
}

#define GO_ON (-1)

static int refresh(const struct watch *watch, const struct load_request *request, watch_show *show,
                   void *context)
{
    struct report report;
    struct error err;
    int status = GO_ON;
    int rc = load_paths(watch->places.items, watch->places.count, request, &report, &err);
    if (rc == 0) {
        status = show(&report, context);
        status = status == EXIT_SUCCESS && !is_over(&report) ? GO_ON : status;
    } else if (rc != -ENODATA) { /* which is a header on its way */
        status = complain(EXIT_FAILURE, "%s", err.text);
    }
    report_clear(&report);
    return status;
}

int watch_run(char *const *paths, size_t count, const struct load_request *request,
              watch_show *show, void *context)
{
    struct watch watch = {paths, count};
    struct error err;
    int status = find_places(&watch, &err) < 0 ? complain(EXIT_FAILURE, "%s", err.text) : GO_ON;
    while (status == GO_ON) {
        int64_t began_ns = clock_monotonic_ns();
        if (has_changed(&watch))
            status = refresh(&watch, request, show, context);
        else if (time(NULL) - watch.changed > SILENCE_S)
            status = complain(EXIT_FAILURE,
                              "the run is incomplete, and has been silent for over %d minutes",
                              SILENCE_S / 60);
        if (status == GO_ON)
            pause_after(clock_monotonic_ns() - began_ns);
    }
    text_list_clear(&watch.places);
    return status;
}
