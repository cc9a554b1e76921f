#include "agent/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/files.h"
#include "base/array.h"
#include "base/file.h"
#include "base/text.h"

#define STATE "state.json"
#define PENDING ".new"
#define BLOCK_BYTES 4096U
#define MAX_FILE_BYTES (256U << 20)
#define NAME_BYTES 64

static const char *const endings[] = {
    [PARCEL_REFUSED] = ".refused", [PARCEL_INTERIM] = ".interim", [PARCEL_FINAL] = ".final"};

struct spool {
    int folder_fd, spool_fd;
    uint64_t limit_blocks, blocks;
    pthread_mutex_t mutex;
    struct parcel *parcels; /* oldest first */
    size_t count;
};

static const char *name_of(const struct parcel *parcel, const char *suffix, char name[NAME_BYTES])
{
    snprintf(name, NAME_BYTES, "%013llu-%010llu%s%s", (unsigned long long)parcel->epoch,
             (unsigned long long)parcel->sequence, endings[parcel->kind], suffix);
    return name;
}

/* An agent that has just been killed may take a moment to let go. */
static int lock(int fd)
{
    for (int i = 0; i < 100; i++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return 0;
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    return -EBUSY;
}

static int open_folders(struct spool *spool, const char *path)
{
    int rc = file_make_folder(path, 0700);
    if (rc < 0)
        return rc;
    if ((spool->folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        faccessat(spool->folder_fd, ".", W_OK, AT_EACCESS) < 0 ||
        (mkdirat(spool->folder_fd, "spool", 0700) < 0 && errno != EEXIST) ||
        (spool->spool_fd = openat(spool->folder_fd, "spool", O_RDONLY | O_DIRECTORY | O_CLOEXEC)) <
            0)
        return -errno;
    return lock(spool->folder_fd);
}

int spool_open(const char *path, uint64_t limit_bytes, struct spool **result, struct error *err)
{
    struct spool *spool = malloc(sizeof *spool);
    if (!spool)
        return error_no_memory(err);
    *spool = (struct spool){-1, -1, limit_bytes / BLOCK_BYTES, .mutex = PTHREAD_MUTEX_INITIALIZER};
    int rc = open_folders(spool, path);
    if (rc == 0) {
        *result = spool;
        return 0;
    }
    if (spool->folder_fd >= 0)
        close(spool->folder_fd);
    if (spool->spool_fd >= 0)
        close(spool->spool_fd);
    free(spool);
    return error_set(err, rc, "cannot keep the state in %s: %s", path,
                     rc == -EBUSY ? "another agent is using it" : strerror(-rc));
}

int spool_folder_fd(const struct spool *spool)
{
    return spool->folder_fd;
}

char *spool_read_state(const struct spool *spool)
{
    return files_read(spool->folder_fd, STATE, MAX_FILE_BYTES);
}

static int compare(const void *first, const void *second)
{
    const struct parcel *a = first, *b = second;
    if (a->epoch != b->epoch)
        return a->epoch < b->epoch ? -1 : 1;
    return a->sequence < b->sequence ? -1 : a->sequence > b->sequence;
}

static void add(struct spool *spool, struct parcel parcel, size_t bytes)
{
    struct parcel *entry = ARRAY_ADD(spool->parcels, spool->count);
    if (!entry)
        return;
    *entry = parcel;
    spool->blocks += entry->blocks = (uint32_t)(bytes / BLOCK_BYTES + 1);
}

/* What follows the ending, or NULL if the name is not a parcel's. */
static const char *parse_name(const char *name, struct parcel *parcel)
{
    if (!text_scan_u64(&name, &parcel->epoch) || *name++ != '-' ||
        !text_scan_u64(&name, &parcel->sequence))
        return NULL;
    for (parcel->kind = 0; parcel->kind < ARRAY_LENGTH(endings); parcel->kind++) {
        if (text_after(name, endings[parcel->kind]))
            return name + strlen(endings[parcel->kind]);
    }
    return NULL;
}

static void recover_file(struct spool *spool, const char *name, uint64_t epoch, uint64_t sequence)
{
    struct parcel parcel;
    struct stat status;
    char proper[NAME_BYTES];
    const char *rest = parse_name(name, &parcel);
    if (!rest || (*rest && strcmp(rest, PENDING) != 0) ||
        fstatat(spool->spool_fd, name, &status, 0) < 0)
        return;
    /* The last message of an epoch leaves the state in the next. */
    if (*rest && (parcel.sequence != sequence || epoch - parcel.epoch > 1)) {
        unlinkat(spool->spool_fd, name, 0);
        return;
    }
    /* The server may have been upgraded since it refused this. */
    parcel.kind = parcel.kind == PARCEL_REFUSED ? PARCEL_FINAL : parcel.kind;
    if (strcmp(name, name_of(&parcel, "", proper)) == 0 ||
        renameat(spool->spool_fd, name, spool->spool_fd, proper) == 0)
        add(spool, parcel, (size_t)status.st_size);
}

void spool_recover(struct spool *spool, uint64_t epoch, uint64_t sequence)
{
    struct dirent **entries;
    int count = scandirat(spool->spool_fd, ".", &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        recover_file(spool, entries[i]->d_name, epoch, sequence);
        free(entries[i]);
    }
    if (count >= 0)
        free((void *)entries);
    if (spool->count)
        qsort(spool->parcels, spool->count, sizeof *spool->parcels, compare);
}

static void drop(struct spool *spool, struct parcel *parcel)
{
    char name[NAME_BYTES];
    unlinkat(spool->spool_fd, name_of(parcel, "", name), 0);
    spool->blocks -= parcel->blocks;
    memmove(parcel, parcel + 1,
            (size_t)(spool->parcels + --spool->count - parcel) * sizeof *parcel);
}

/* The newest stays: no other repeats it. Returns how many finals went. */
static int shrink(struct spool *spool, uint64_t blocks, enum parcel_kind dearest)
{
    int lost = 0;
    pthread_mutex_lock(&spool->mutex);
    for (enum parcel_kind kind = 0; kind <= dearest; kind++) {
        for (size_t i = 0; spool->blocks > blocks && i + 1 < spool->count;) {
            if (spool->parcels[i].kind != kind) {
                i++;
                continue;
            }
            drop(spool, &spool->parcels[i]);
            lost += kind == PARCEL_FINAL;
        }
    }
    pthread_mutex_unlock(&spool->mutex);
    return lost;
}

int spool_commit(struct spool *spool, struct parcel parcel, const char *message, const char *state)
{
    char pending[NAME_BYTES], name[NAME_BYTES];
    int rc =
        files_write(spool->spool_fd, name_of(&parcel, PENDING, pending), message, strlen(message));
    if (rc == 0)
        rc = files_write(spool->folder_fd, STATE PENDING, state, strlen(state));
    if (rc == 0 &&
        (fsync(spool->spool_fd) < 0 ||
         renameat(spool->folder_fd, STATE PENDING, spool->folder_fd, STATE) < 0 ||
         fsync(spool->folder_fd) < 0 ||
         renameat(spool->spool_fd, pending, spool->spool_fd, name_of(&parcel, "", name)) < 0))
        rc = -errno;
    if (rc == -ENOSPC || rc == -EDQUOT)
        shrink(spool, spool->limit_blocks / 16, PARCEL_INTERIM);
    if (rc < 0)
        return rc;
    pthread_mutex_lock(&spool->mutex);
    add(spool, parcel, strlen(message));
    pthread_mutex_unlock(&spool->mutex);
    return shrink(spool, spool->limit_blocks, PARCEL_FINAL);
}

static struct parcel *find(const struct spool *spool, const struct parcel *parcel)
{
    for (size_t i = 0; i < spool->count; i++) {
        if (compare(&spool->parcels[i], parcel) == 0)
            return &spool->parcels[i];
    }
    return NULL;
}

bool spool_next(struct spool *spool, const struct parcel *after, struct parcel *parcel)
{
    pthread_mutex_lock(&spool->mutex);
    const struct parcel *previous = after ? find(spool, after) : NULL, *next = NULL;
    size_t first = previous ? (size_t)(previous - spool->parcels) + 1 : 0;
    for (size_t i = 0; !next && i < spool->count; i++) {
        const struct parcel *candidate = &spool->parcels[(first + i) % spool->count];
        next = candidate->kind == PARCEL_REFUSED ? NULL : candidate;
    }
    if (next)
        *parcel = *next;
    pthread_mutex_unlock(&spool->mutex);
    return next;
}

char *spool_read(const struct spool *spool, const struct parcel *parcel)
{
    char name[NAME_BYTES];
    return files_read(spool->spool_fd, name_of(parcel, "", name), MAX_FILE_BYTES);
}

void spool_remove(struct spool *spool, const struct parcel *parcel)
{
    pthread_mutex_lock(&spool->mutex);
    struct parcel *entry = find(spool, parcel);
    if (entry)
        drop(spool, entry);
    pthread_mutex_unlock(&spool->mutex);
}

void spool_set_aside(struct spool *spool, const struct parcel *parcel)
{
    char from[NAME_BYTES], to[NAME_BYTES];
    pthread_mutex_lock(&spool->mutex);
    struct parcel *entry = find(spool, parcel);
    if (entry) {
        entry->kind = PARCEL_REFUSED;
        renameat(spool->spool_fd, name_of(parcel, "", from), spool->spool_fd,
                 name_of(entry, "", to));
    }
    pthread_mutex_unlock(&spool->mutex);
}

ON_TICK uint64_t spool_count(struct spool *spool)
{
    pthread_mutex_lock(&spool->mutex);
    uint64_t count = spool->count;
    pthread_mutex_unlock(&spool->mutex);
    return count;
}
