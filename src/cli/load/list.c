#include "cli/load/list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/sysroot.h"
#include "cli/folder.h"

int listed_open(const struct listed_recording *listed, struct opened_recording *opened,
                struct error *err)
{
    opened->reader = NULL;
    opened->fd = listed->input ? -1 : sysroot_open_path(listed->path);
    if (!listed->input && opened->fd < 0)
        return error_set(err, opened->fd, "cannot read %s: %s", listed->path,
                         strerror(-opened->fd));
    struct recording_input file = {.fd = opened->fd};
    int rc = recording_reader_open(listed->input ? listed->input : &file, &opened->info,
                                   &opened->reader, err);
    if (rc == 0)
        return 0;
    listed_close(opened);
    return error_set(err, rc, "%s: %s", listed->path, err->text);
}

void listed_close(struct opened_recording *opened)
{
    recording_reader_destroy(opened->reader);
    if (opened->fd >= 0)
        close(opened->fd);
}

int recording_list_add(struct recording_list *list, const char *path,
                       const struct recording_input *input, size_t place, struct run_info *info,
                       struct error *err)
{
    struct listed_recording listed = {.path = strdup(path), .input = input, .place = place};
    struct opened_recording opened;
    int rc = listed.path ? listed_open(&listed, &opened, err) : error_no_memory(err);
    if (rc == 0) {
        *info = opened.info;
        listed_close(&opened);
        TEXT_COPY(listed.host, info->host.name);
        listed.round = info->round;
        listed.annex = info->annex;
        listed.anchor_unix_ns = listed.owner_unix_ns = info->anchor_unix_ns;
        struct listed_recording *slot = ARRAY_ADD(list->items, list->count);
        if (slot) {
            *slot = listed;
            return 0;
        }
        rc = error_no_memory(err);
    }
    free(listed.path);
    return rc;
}

void recording_list_add_place(struct recording_list *list, const char *path, size_t place,
                              struct text_list *failures)
{
    struct text_list names;
    struct run_info info;
    struct error err;
    char file[PATH_MAX];
    int rc = folder_list_recordings(path, &names);
    if (rc == -ENOTDIR && recording_list_add(list, path, NULL, place, &info, &err) < 0)
        text_list_addf(failures, "%s", err.text);
    else if (rc != -ENOTDIR && (rc < 0 || !names.count))
        text_list_addf(failures, "cannot list the recordings in %s", path);
    for (size_t i = 0; i < names.count; i++) {
        if (!folder_join(file, path, names.items[i]))
            text_list_addf(failures, "the path of %s is too long", names.items[i]);
        else if (recording_list_add(list, file, NULL, place, &info, &err) < 0)
            text_list_addf(failures, "%s", err.text);
    }
    text_list_clear(&names);
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_hosts(const struct listed_recording *a, const struct listed_recording *b)
{
    return a->round != b->round ? ORDER(a->round, b->round) : strverscmp(a->host, b->host);
}

static int compare_identities(const struct listed_recording *a, const struct listed_recording *b)
{
    int order = compare_hosts(a, b);
    order = order ? order : ORDER(a->owner_unix_ns, b->owner_unix_ns);
    order = order ? order : ORDER(a->annex, b->annex);
    return order ? order : ORDER(a->anchor_unix_ns, b->anchor_unix_ns);
}

static int64_t size_of(const struct listed_recording *listed)
{
    struct stat status;
    return listed->input ? INT64_MAX : stat(listed->path, &status) == 0 ? status.st_size : 0;
}

static int compare_recordings(const void *left, const void *right)
{
    const struct listed_recording *a = left, *b = right;
    int order = compare_identities(a, b);
    order = order ? order : ORDER(a->place, b->place);
    return order ? order : strverscmp(a->path, b->path);
}

/* Should a host have several recordings, an annex goes with the last that began before it. */
static void find_owners(struct listed_recording *first, const struct listed_recording *end)
{
    const struct listed_recording *owner = first;
    while (owner < end && owner->annex)
        owner++;
    for (struct listed_recording *item = first; owner < end && item < end; item++) {
        owner = item->annex ? owner : item;
        item->owner_unix_ns = owner->anchor_unix_ns;
    }
}

/* A copy would double the host's energy. One made while the job ran is the shorter. */
static void drop_copies(struct recording_list *list, struct text_list *warnings)
{
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++) {
        struct listed_recording item = list->items[i], *last = &list->items[kept - 1];
        if (compare_identities(last, &item) != 0) {
            list->items[kept++] = item;
            continue;
        }
        if (size_of(&item) > size_of(last)) {
            item = *last;
            *last = list->items[i];
        }
        if (item.place == last->place)
            text_list_addf(warnings, "%s: a copy of another recording of %s; it is left out.",
                           item.path, item.host);
        free(item.path);
    }
    list->count = kept;
}

void recording_list_settle(struct recording_list *list, struct text_list *warnings)
{
    if (!list->count)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare_recordings);
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        while (end < list->count && compare_hosts(&list->items[first], &list->items[end]) == 0)
            end++;
        find_owners(list->items + first, list->items + end);
    }
    qsort(list->items, list->count, sizeof *list->items, compare_recordings);
    drop_copies(list, warnings);
}

size_t recording_list_annexes(const struct recording_list *list, size_t own)
{
    size_t end = own + 1;
    while (end < list->count && list->items[end].annex &&
           compare_hosts(&list->items[own], &list->items[end]) == 0)
        end++;
    return end - own - 1;
}

void recording_list_clear(struct recording_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].path);
    free(list->items);
    *list = (struct recording_list){0};
}
