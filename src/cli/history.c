/*
 * The run folders are the truth: one that is deleted stops counting, and one that was killed or
 * copied in counts. A cache beside them only saves reading each again. Entries are appended with
 * no lock; one that is lost or torn is worked out afresh by the next run.
 */
#include "cli/history.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"

#include "cli/folder.h"
#include "cli/load.h"
#include "cli/naming.h"

#define CACHE_NAME ".totals"
#define CACHE_VERSION 1
#define STALE_ENTRIES_TOLERATED 256
/* A run with no end is taken to be dead, and is cached, once its folder is older than any job. */
#define ABANDONED_AFTER_S (60 * 86400)

struct entry {
    uint64_t key;      /* of the folder's name and inode */
    uint64_t currency; /* a hash; its lowest bit says whether the energy is modelled */
    struct footprint footprint;
    uint64_t check;
};

/* An open-addressed set of the folders' keys. */
struct listing {
    uint64_t *keys;
    bool *counted;
    size_t mask, uncounted;
};

struct history {
    char folder[PATH_MAX];
    const char *own_name;
    uint64_t own_key, currency;
    struct listing listing;
    struct app_totals *totals;
    size_t stale;
    struct entry *fresh;
    size_t fresh_count;
};

static uint64_t mix(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t at = 0; at < count; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, count - at < 8 ? count - at : 8);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash;
}

static uint64_t check_of(const struct entry *entry)
{
    return mix(CACHE_VERSION, entry, offsetof(struct entry, check));
}

/* Never 0, which marks an empty place. */
static uint64_t key_of(const struct dirent *item)
{
    return mix(item->d_ino, item->d_name, strlen(item->d_name)) | UINT64_C(1) << 63;
}

static uint64_t currency_of(const struct report *report)
{
    return mix(0, report->factors.currency, strlen(report->factors.currency)) << 1;
}

static struct entry entry_of(uint64_t key, const struct report *report)
{
    struct entry entry = {key,
                          currency_of(report) | (report->usage.charged.basis == BASIS_MODELLED),
                          report->footprint, 0};
    entry.check = check_of(&entry);
    return entry;
}

static void count_run(struct history *history, const struct entry *entry)
{
    struct app_totals *totals = history->totals;
    totals->runs++;
    if (isnan(entry->footprint.facility_j)) {
        totals->runs_without_energy++;
        return;
    }
    totals->modelled |= entry->currency & 1;
    figure_add(&totals->footprint.facility_j, entry->footprint.facility_j);
    figure_add(&totals->footprint.co2e_g, entry->footprint.co2e_g);
    if (entry->currency >> 1 == history->currency >> 1)
        figure_add(&totals->footprint.cost, entry->footprint.cost);
    else
        totals->runs_in_other_currency++;
}

static size_t place_of(const struct listing *listing, uint64_t key)
{
    size_t place = key & listing->mask;
    while (listing->keys[place] && listing->keys[place] != key)
        place = (place + 1) & listing->mask;
    return place;
}

/* True the first time that a listed folder is claimed. */
static bool claim(struct listing *listing, uint64_t key)
{
    size_t place = place_of(listing, key);
    if (!listing->keys[place] || listing->counted[place])
        return false;
    listing->uncounted--;
    return listing->counted[place] = true;
}

static bool may_be_run(const struct dirent *item)
{
    return item->d_name[0] != '.' && item->d_type != DT_REG;
}

static bool list_runs(struct history *history, DIR *folder)
{
    uint64_t *keys = NULL, *key = NULL;
    size_t count = 0, size = 16;
    for (const struct dirent *item; (item = readdir(folder));) {
        if (!may_be_run(item))
            continue;
        if (!(key = ARRAY_ADD(keys, count)))
            break;
        *key = key_of(item);
        if (strcmp(item->d_name, history->own_name) == 0)
            history->own_key = *key;
    }
    while (size < count + count / 2)
        size *= 2;
    struct listing *listing = &history->listing;
    *listing = (struct listing){calloc(size, sizeof(uint64_t)), calloc(size, sizeof(bool)),
                                size - 1, count};
    bool listed = key && listing->keys && listing->counted;
    for (size_t i = 0; listed && i < count; i++)
        listing->keys[place_of(listing, keys[i])] = keys[i];
    free(keys);
    return listed;
}

/* From the end, since a later entry for a folder replaces an earlier one. False if it is torn. */
static bool read_cache(struct history *history, int fd)
{
    struct entry entries[128];
    off_t end = lseek(fd, 0, SEEK_END);
    if (end < 0 || end % (off_t)sizeof *entries)
        return false;
    while (end > 0) {
        size_t bytes = (size_t)end < sizeof entries ? (size_t)end : sizeof entries;
        end -= (off_t)bytes;
        if (pread(fd, entries, bytes, end) != (ssize_t)bytes)
            return false;
        for (size_t i = bytes / sizeof *entries; i-- > 0;) {
            if (entries[i].check == check_of(&entries[i]) &&
                claim(&history->listing, entries[i].key))
                count_run(history, &entries[i]);
            else
                history->stale++;
        }
    }
    return true;
}

static void add_fresh(struct history *history, const struct entry *entry)
{
    struct entry *slot = ARRAY_ADD(history->fresh, history->fresh_count);
    if (slot)
        *slot = *entry;
}

static void read_uncounted(struct history *history, DIR *folder)
{
    rewinddir(folder);
    for (const struct dirent *item; history->listing.uncounted && (item = readdir(folder));) {
        char path[PATH_MAX];
        if (!may_be_run(item) || !claim(&history->listing, key_of(item)) ||
            !folder_join(path, history->folder, item->d_name))
            continue;
        struct report report;
        struct error err;
        struct stat status;
        if (load_run(path, LOAD_AS_RECORDED, &report, &err) == 0) {
            struct entry entry = entry_of(key_of(item), &report);
            count_run(history, &entry);
            if (report.complete ||
                (stat(path, &status) == 0 && time(NULL) - status.st_mtime > ABANDONED_AFTER_S))
                add_fresh(history, &entry);
        }
        report_clear(&report);
    }
}

/* Whatever fails here costs the next run some time, and nothing else. */
static void update_cache(const struct history *history, const char *path, int fd, bool sound)
{
    if (!sound || history->stale > history->totals->runs + STALE_ENTRIES_TOLERATED)
        unlink(path);
    else if (write(fd, history->fresh, history->fresh_count * sizeof *history->fresh) < 0)
        return;
}

void history_total(const char *run_folder, struct report *report, bool remember)
{
    struct history history = {.totals = &report->all_runs, .currency = currency_of(report)};
    char path[PATH_MAX];
    /* A run may be named from inside it, or through a link. */
    if (remember)
        snprintf(history.folder, sizeof history.folder, "%s", run_folder);
    else if (!realpath(run_folder, history.folder))
        return;
    char *slash = strrchr(history.folder, '/');
    if (!slash)
        return;
    *slash = '\0';
    history.own_name = slash + 1;
    char app[NAMING_FILE_BYTES];
    naming_file(report->app, app);
    slash = strrchr(history.folder, '/');
    /* A run that was moved elsewhere has other neighbours. */
    DIR *folder =
        strcmp(slash ? slash + 1 : history.folder, app) == 0 ? opendir(history.folder) : NULL;
    if (!folder)
        return;

    if (list_runs(&history, folder) && folder_join(path, history.folder, CACHE_NAME)) {
        report->all_runs.footprint = (struct footprint){NAN, NAN, NAN};
        if (!report->windowed && claim(&history.listing, history.own_key)) {
            struct entry own = entry_of(history.own_key, report);
            count_run(&history, &own);
            add_fresh(&history, &own);
        }
        int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
        int fd = remember ? open(path, flags | O_RDWR | O_APPEND | O_CREAT, 0666) : -1;
        fd = fd >= 0 ? fd : open(path, flags | O_RDONLY);
        bool sound = fd >= 0 && read_cache(&history, fd);
        read_uncounted(&history, folder);
        if (fd >= 0 && remember)
            update_cache(&history, path, fd, sound);
        if (fd >= 0)
            close(fd);
    }
    closedir(folder);
    free(history.listing.keys);
    free(history.listing.counted);
    free(history.fresh);
}
