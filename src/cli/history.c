/*
 * The run folders are the truth: one that is deleted stops counting, and one that was killed or
 * copied in counts. A cache beside them only saves reading each again. Entries are appended with
 * no lock; one that is lost or torn is worked out afresh by the next run.
 */
#include "cli/history.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "cli/folder.h"
#include "cli/load/load.h"
#include "cli/naming.h"

#define CACHE_NAME ".totals"
#define CACHE_VERSION 1
#define MAX_CACHE_BYTES (256 << 20) /* over 4 million runs */
#define STALE_ENTRIES_TOLERATED 256
/* A run checks so many folders for changes inside them, to stay quick. A report checks them all. */
#define FOLDERS_CHECKED_BY_A_RUN 32
/* With more runs than that, only one in so many lists the folder even though it is unchanged. */
#define RUNS_PER_LISTING 64
/* A run with no end is taken to be dead, and is cached, once its folder is older than any job. */
#define ABANDONED_AFTER_S (60 * 86400)

struct entry {
    uint64_t key;       /* of the folder's name and inode */
    uint64_t currency;  /* a hash; its lowest bit says whether the energy is modelled */
    int64_t changed_ns; /* the folder's modification time */
    struct footprint footprint;
    uint64_t check;
};

struct listed {
    uint64_t key;
    int64_t changed_ns; /* 0 if it was not checked, COUNTED once it is in the totals */
};

#define COUNTED INT64_MIN

/* An open-addressed set of the folders. */
struct listing {
    struct listed *places;
    size_t mask, uncounted;
};

struct history {
    char folder[PATH_MAX];
    const char *own_name;
    uint64_t own_key, currency;
    struct listing listing;
    struct app_totals *totals;
    size_t stale;
    bool unsettled; /* some folder's figures may yet change */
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
static uint64_t key_of(const char *name, uint64_t inode)
{
    return mix(mix(CACHE_VERSION, &inode, sizeof inode), name, strlen(name)) | UINT64_C(1) << 63;
}

static int64_t changed_ns_of(const struct stat *status)
{
    return status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec;
}

static uint64_t currency_of(const struct report *report)
{
    return mix(0, report->factors.currency, strlen(report->factors.currency)) << 1;
}

static struct entry entry_of(uint64_t key, int64_t changed_ns, const struct report *report)
{
    struct entry entry = {key,
                          currency_of(report) | (report->usage.charged.basis == BASIS_MODELLED),
                          changed_ns, report->footprint, 0};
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

static struct listed *place_of(const struct listing *listing, uint64_t key)
{
    size_t place = key & listing->mask;
    while (listing->places[place].key && listing->places[place].key != key)
        place = (place + 1) & listing->mask;
    return &listing->places[place];
}

/* True the first time that a listed folder is claimed, unless it has changed since changed_ns. */
static bool claim(struct listing *listing, uint64_t key, const int64_t *changed_ns)
{
    struct listed *place = place_of(listing, key);
    if (!place->key || place->changed_ns == COUNTED ||
        (changed_ns && place->changed_ns && place->changed_ns != *changed_ns))
        return false;
    listing->uncounted--;
    place->changed_ns = COUNTED;
    return true;
}

static bool may_be_run(const struct dirent *item)
{
    return item->d_name[0] != '.' && item->d_type != DT_REG;
}

static bool list_runs(struct history *history, DIR *folder, size_t most_checked)
{
    struct listed *runs = NULL, *run = NULL;
    size_t count = 0, size = 16;
    for (const struct dirent *item; (item = readdir(folder));) {
        if (!may_be_run(item))
            continue;
        if (!(run = ARRAY_ADD(runs, count)))
            break;
        run->key = key_of(item->d_name, item->d_ino);
        struct stat status;
        if (count <= most_checked && fstatat(dirfd(folder), item->d_name, &status, 0) == 0)
            run->changed_ns = changed_ns_of(&status);
        if (strcmp(item->d_name, history->own_name) == 0)
            history->own_key = run->key;
    }
    while (size < count + count / 2)
        size *= 2;
    struct listing *listing = &history->listing;
    *listing = (struct listing){calloc(size, sizeof *listing->places), size - 1, count};
    for (size_t i = 0; listing->places && i < count; i++)
        *place_of(listing, runs[i].key) = runs[i];
    free(runs);
    return run && listing->places;
}

/* From the end, since a later entry for a folder replaces an earlier one. False if it is torn. */
static bool read_cache(struct history *history, int fd)
{
    struct entry entries[128];
    off_t end = lseek(fd, 0, SEEK_END);
    if (end < 0 || end > MAX_CACHE_BYTES || end % (off_t)sizeof *entries)
        return false;
    while (end > 0) {
        size_t bytes = (size_t)end < sizeof entries ? (size_t)end : sizeof entries;
        end -= (off_t)bytes;
        if (pread(fd, entries, bytes, end) != (ssize_t)bytes)
            return false;
        for (size_t i = bytes / sizeof *entries; i-- > 0;) {
            if (entries[i].check == check_of(&entries[i]) &&
                claim(&history->listing, entries[i].key, &entries[i].changed_ns))
                count_run(history, &entries[i]);
            else
                history->stale++;
        }
    }
    return true;
}

static void read_run(struct history *history, const char *path, uint64_t key)
{
    struct stat status;
    struct report report;
    struct error err;
    if (stat(path, &status) < 0)
        return;
    int rc = load_run(path, LOAD_AS_RECORDED, &report, &err);
    if (rc < 0)
        report.footprint = (struct footprint){NAN, NAN, NAN};
    struct entry entry = entry_of(key, changed_ns_of(&status), &report), *slot;
    if (rc != -ENOENT)
        count_run(history, &entry);
    bool settled = report.complete || time(NULL) - status.st_mtime > ABANDONED_AFTER_S;
    history->unsettled |= rc < 0 || !settled;
    if (rc == 0 && settled && (slot = ARRAY_ADD(history->fresh, history->fresh_count)))
        *slot = entry;
    report_clear(&report);
}

static void read_uncounted(struct history *history, DIR *folder)
{
    rewinddir(folder);
    for (const struct dirent *item; history->listing.uncounted && (item = readdir(folder));) {
        char path[PATH_MAX];
        uint64_t key = key_of(item->d_name, item->d_ino);
        if (claim(&history->listing, key, NULL) && folder_join(path, history->folder, item->d_name))
            read_run(history, path, key);
    }
}

static int open_cache(const char *folder, int flags, char path[PATH_MAX])
{
    return folder_join(path, folder, CACHE_NAME)
               ? open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666)
               : -1;
}

/* Whatever fails here costs the next run some time, and nothing else. */
static bool append_to_cache(const char *folder, const struct entry *entries, size_t count)
{
    char path[PATH_MAX];
    int fd = count ? open_cache(folder, O_WRONLY | O_APPEND | O_CREAT, path) : -1;
    bool written = fd >= 0 && write(fd, entries, count * sizeof *entries) >= 0;
    if (fd >= 0)
        close(fd);
    return written;
}

/* Cuts a run's path into its application's folder and its own name, which it returns. */
static const char *split_path(char *path, const struct report *report)
{
    char app[NAMING_FILE_BYTES], *name = strrchr(path, '/');
    if (!name)
        return NULL;
    *name = '\0';
    naming_file(report->app, app);
    const char *slash = strrchr(path, '/');
    /* A run that was moved elsewhere has other neighbours. */
    return strcmp(slash ? slash + 1 : path, app) == 0 ? name + 1 : NULL;
}

static void total(struct history *history, DIR *folder, struct report *report, bool may_write)
{
    report->all_runs.footprint = (struct footprint){NAN, NAN, NAN};
    if (!report->windowed && claim(&history->listing, history->own_key, NULL)) {
        struct entry own = entry_of(history->own_key, 0, report);
        count_run(history, &own);
    }
    char path[PATH_MAX];
    int fd = open_cache(history->folder, O_RDONLY, path);
    if (fd >= 0) {
        bool sound = read_cache(history, fd);
        close(fd);
        size_t most_stale = history->totals->runs + STALE_ENTRIES_TOLERATED;
        if (may_write && (!sound || history->stale > most_stale))
            unlink(path);
    }
    read_uncounted(history, folder);
    if (may_write)
        append_to_cache(history->folder, history->fresh, history->fresh_count);
}

/* Returns whether the totals hold for as long as no folder comes or goes. */
static bool total_listed(const char *run_folder, struct report *report, bool just_run)
{
    struct history history = {.totals = &report->all_runs, .currency = currency_of(report)};
    /* A user may name a run from inside it, or through a link. */
    if (just_run)
        snprintf(history.folder, sizeof history.folder, "%s", run_folder);
    else if (!realpath(run_folder, history.folder))
        return false;
    history.own_name = split_path(history.folder, report);
    DIR *folder = history.own_name ? opendir(history.folder) : NULL;
    if (!folder)
        return false;
    if (list_runs(&history, folder, just_run ? FOLDERS_CHECKED_BY_A_RUN : SIZE_MAX))
        total(&history, folder, report, just_run);
    closedir(folder);
    free(history.listing.places);
    free(history.fresh);
    return !history.unsettled;
}

void history_total(const char *run_folder, struct report *report, bool just_run)
{
    total_listed(run_folder, report, just_run);
}

void history_add_run(const char *run_folder, struct report *report, const struct history_sum *sum)
{
    struct history history = {.totals = &report->all_runs, .currency = currency_of(report)};
    bool settled = sum->totals.runs % RUNS_PER_LISTING &&
                   history_sum_recall(sum, history.currency, history.totals);
    if (settled) {
        struct entry own = entry_of(0, 0, report);
        count_run(&history, &own);
    } else {
        settled = total_listed(run_folder, report, true);
    }
    if (settled && report->complete && history.totals->runs > FOLDERS_CHECKED_BY_A_RUN)
        history_sum_save(sum, history.currency, history.totals);
}

void history_remember(const char *run_folder, const struct report *report)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", run_folder);
    const char *name = split_path(folder, report);
    struct stat status;
    if (!name || !report->complete || stat(run_folder, &status) < 0)
        return;
    struct entry entry = entry_of(key_of(name, status.st_ino), changed_ns_of(&status), report);
    append_to_cache(folder, &entry, 1);
}
