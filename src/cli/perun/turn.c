#include "cli/perun/turn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sysroot.h"
#include "cli/folder.h"

/* For an owner whose draft does not change. It is timed here, since hosts' clocks differ. */
#define PATIENCE_NS (30 * NS_PER_S)

struct watch {
    char owner[NAME_MAX + 1];
    struct stat draft;
    int64_t since_ns;
};

static void remove_owner(const char *own)
{
    char draft[PATH_MAX];
    if (folder_join(draft, own, "draft"))
        unlink(draft);
    rmdir(own);
}

static void name_host(char host[HOST_NAME_MAX + 1])
{
    memset(host, 0, HOST_NAME_MAX + 1);
    gethostname(host, HOST_NAME_MAX);
}

/* An owner is called PID-TIME@HOST. */
static bool has_died_here(const char *owner)
{
    char host[HOST_NAME_MAX + 1];
    const char *at = strchr(owner, '@');
    uint64_t pid;
    name_host(host);
    return at && strcmp(at + 1, host) == 0 && text_scan_u64(&owner, &pid) && pid < INT_MAX &&
           kill((pid_t)pid, 0) < 0 && errno == ESRCH;
}

/* Removes an owner that seems dead. Fails if that is not allowed. */
static int watch_owner(const struct turn *turn, struct watch *watch)
{
    struct text_list owners;
    struct stat status = {0};
    char own[PATH_MAX], draft[PATH_MAX];
    int rc = sysroot_list(&sysroot_own, &owners, "", "%s", turn->folder);
    if (owners.count && folder_join(own, turn->folder, owners.items[0]) &&
        folder_join(draft, own, "draft")) {
        stat(draft, &status);
        if (strcmp(watch->owner, owners.items[0]) != 0 || status.st_size != watch->draft.st_size ||
            status.st_mtime != watch->draft.st_mtime) {
            *watch = (struct watch){.draft = status, .since_ns = clock_monotonic_ns()};
            snprintf(watch->owner, sizeof watch->owner, "%s", owners.items[0]);
        }
        int64_t still_ns = clock_monotonic_ns() - watch->since_ns;
        if (still_ns > PATIENCE_NS || has_died_here(watch->owner))
            remove_owner(own);
        rc = still_ns > PATIENCE_NS + 5 * NS_PER_S ? -EBUSY : 0;
    }
    text_list_clear(&owners);
    return rc == -ENOENT || rc == -ESTALE ? 0 : rc;
}

int turn_take(struct turn *turn, const char *path)
{
    char host[HOST_NAME_MAX + 1], owner[NAME_MAX + 1], bid[PATH_MAX], inner[PATH_MAX];
    const char *name = basename(path);
    int folder_length = (int)(name - path);
    name_host(host);
    snprintf(owner, sizeof owner, "%d-%llx@%s", getpid(), (long long)clock_unix_ns(), host);
    if (snprintf(turn->folder, PATH_MAX, "%.*s.%.240s.turn", folder_length, path, name) >=
            PATH_MAX ||
        snprintf(bid, PATH_MAX, "%.*s.%s", folder_length, path, owner) >= PATH_MAX ||
        !folder_join(inner, bid, owner) || !folder_join(turn->own, turn->folder, owner) ||
        !folder_join(turn->draft, turn->own, "draft"))
        return -ENAMETOOLONG;
    int rc = mkdir(bid, 0777) < 0 || mkdir(inner, 0777) < 0 ? -errno : 0;
    struct watch watch = {0};
    /* A folder can take the place of an empty one only. */
    for (useconds_t pause = 2000; rc == 0 && rename(bid, turn->folder) < 0;
         pause += pause < 100000 ? pause / 2 : 0) {
        rc = errno == ENOTEMPTY || errno == EEXIST ? watch_owner(turn, &watch) : -errno;
        usleep(pause);
    }
    if (rc < 0) {
        rmdir(inner);
        rmdir(bid);
    }
    return rc;
}

int turn_commit(const struct turn *turn, const char *path)
{
    struct stat status;
    int fd = open(turn->draft, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (stat(path, &status) == 0)
        fchmod(fd, status.st_mode & 0777);
    /* It is about to be the only copy of the earlier runs. */
    int rc = fsync(fd) < 0 && errno != EINVAL ? -errno : 0;
    close(fd);
    return rc < 0 ? rc : rename(turn->draft, path) < 0 ? -errno : 0;
}

void turn_give_up(const struct turn *turn)
{
    remove_owner(turn->own);
    rmdir(turn->folder);
}
