#include "cli/perun/gather.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/folder.h"

#define LONGEST_WAIT_S 20
#define NAME_BYTES 64

static const char *name_part(char name[NAME_BYTES], const struct launcher *launcher, unsigned rank)
{
    snprintf(name, NAME_BYTES, ".perun-%016" PRIx64 "-%u", text_hash(0, launcher->key), rank);
    return name;
}

static void await_file(const char *name, bool exists, int64_t deadline_ns)
{
    while ((access(name, F_OK) == 0) != exists && clock_monotonic_ns() < deadline_ns) {
        usleep(20000);
        /* This makes NFS look again. */
        int folder = open(".", O_RDONLY | O_CLOEXEC);
        if (folder >= 0)
            close(folder);
    }
}

/* Whoever removes a part's file is the one to show it. */
static bool hand_over(const struct launcher *launcher, json_object *own, int64_t deadline_ns)
{
    char name[NAME_BYTES];
    const char *text = json_object_to_json_string(own);
    if (folder_replace_file(".", name_part(name, launcher, launcher->rank), text, strlen(text)) < 0)
        return false;
    await_file(name, false, deadline_ns);
    return unlink(name) < 0;
}

static void collect(const struct launcher *launcher, json_object *parts, int64_t deadline_ns)
{
    for (unsigned rank = 1; rank < launcher->size; rank++) {
        char name[NAME_BYTES];
        await_file(name_part(name, launcher, rank), true, deadline_ns);
        json_object *part = json_object_from_file(name);
        if (unlink(name) == 0 && part)
            json_object_array_add(parts, part);
        else
            json_object_put(part);
    }
}

json_object *perun_gather(const struct launcher *launcher, json_object *own,
                          const struct perun_settings *settings)
{
    json_object *parts = json_object_new_array();
    int64_t wait_s = (int64_t)perun_setting_number(settings, PERUN_QUEUE_TIMEOUT);
    int64_t deadline_ns =
        clock_monotonic_ns() + (wait_s < LONGEST_WAIT_S ? wait_s : LONGEST_WAIT_S) * NS_PER_S;
    bool can_meet = launcher->size && access(".", W_OK) == 0;
    if (can_meet && launcher->rank && hand_over(launcher, own, deadline_ns)) {
        json_object_put(own);
        return parts;
    }
    json_object_array_add(parts, own);
    if (can_meet && !launcher->rank)
        collect(launcher, parts, deadline_ns);
    if (!launcher->rank && json_object_array_length(parts) < launcher->size)
        perun_log(settings, PERUN_LOG_WARNING,
                  "%zu of the %u ranks are shown together; for all, run this in a folder that they "
                  "share and can write to",
                  json_object_array_length(parts), launcher->size);
    return parts;
}
