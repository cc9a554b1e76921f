#include "cli/history_sum.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/folder.h"
#include "cli/naming.h"
#include "recording/layout.h"

#define SUM_NAME ".sum"
#define SUM_VERSION 1

struct saved_sum {
    struct folder_stamp stamp;
    uint64_t currency;
    struct app_totals totals;
    uint64_t check;
};

static uint64_t check_of(const struct saved_sum *saved)
{
    return record_checksum(SUM_VERSION, (const uint8_t *)saved, offsetof(struct saved_sum, check));
}

/* All zero if there is no such folder. */
static struct folder_stamp stamp_of(const char *folder)
{
    struct stat status;
    if (stat(folder, &status) < 0)
        return (struct folder_stamp){0};
    return (struct folder_stamp){status.st_ctim.tv_sec * NS_PER_S + status.st_ctim.tv_nsec,
                                 status.st_ino, status.st_nlink};
}

static bool still_holds(const char *folder, struct folder_stamp stamp)
{
    struct folder_stamp now = stamp_of(folder);
    return now.links && memcmp(&now, &stamp, sizeof now) == 0;
}

static int open_sum(const char *folder, int flags)
{
    char path[PATH_MAX];
    return folder[0] && folder_join(path, folder, SUM_NAME)
               ? open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666)
               : -1;
}

void history_sum_read(struct history_sum *sum, const char *out, const char *app)
{
    char name[NAMING_FILE_BYTES];
    naming_file(app, name);
    int fd = folder_join(sum->folder, out, name) ? open_sum(sum->folder, O_RDONLY) : -1;
    if (fd < 0)
        return;
    struct saved_sum saved;
    sum->known = read(fd, &saved, sizeof saved) == sizeof saved &&
                 saved.check == check_of(&saved) && still_holds(sum->folder, saved.stamp);
    close(fd);
    if (sum->known) {
        sum->stamp = saved.stamp;
        sum->currency = saved.currency;
        sum->totals = saved.totals;
    }
}

/* A file system that does not count links, as Btrfs does not, never passes this. */
void history_sum_note_own_folder(struct history_sum *sum)
{
    struct folder_stamp now = stamp_of(sum->folder);
    sum->known &= now.links == sum->stamp.links + 1;
    sum->stamp = now;
}

bool history_sum_recall(const struct history_sum *sum, uint64_t currency, struct app_totals *totals)
{
    if (!sum->known || sum->currency != currency || !still_holds(sum->folder, sum->stamp))
        return false;
    *totals = sum->totals;
    return true;
}

/* In place, since replacing the file would change the folder. A torn one fails its check. */
void history_sum_save(const struct history_sum *sum, uint64_t currency,
                      const struct app_totals *totals)
{
    int fd = still_holds(sum->folder, sum->stamp) ? open_sum(sum->folder, O_WRONLY | O_CREAT) : -1;
    if (fd < 0)
        return;
    struct saved_sum saved = {sum->stamp, currency, *totals};
    saved.check = check_of(&saved);
    ssize_t written = write(fd, &saved, sizeof saved);
    (void)written; /* the next run then lists the folder */
    close(fd);
}
