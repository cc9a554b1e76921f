#include "stacks/view.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* An overlay may keep its layer's number in an inode's upper half. */
static bool is_wanted(const struct stat *status, uint64_t inode)
{
    return S_ISREG(status->st_mode) && (!inode || (uint32_t)status->st_ino == (uint32_t)inode);
}

/* Looks before it opens, since opening a device has effects. */
static int open_regular(const char *path, uint64_t inode, struct stat *status)
{
    if (stat(path, status) < 0 || !is_wanted(status, inode))
        return -1;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || (fstat(fd, status) == 0 && is_wanted(status, inode)))
        return fd;
    close(fd);
    return -1;
}

static bool is_on_overlay(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

int view_open(const struct view *view, const char *path, uint64_t inode, struct stat *status)
{
    char within[PATH_MAX + 32];
    int fd = -1;
    for (int i = 0; fd < 0 && i < VIEW_DEPTH && view->ids[i]; i++) {
        snprintf(within, sizeof within, "/proc/%d/root%s", view->ids[i], path);
        fd = open_regular(within, inode, status);
    }
    fd = fd < 0 ? open_regular(path, inode, status) : fd;
    if (fd >= 0 || !inode)
        return fd;
    /* The program itself can be read even after it was deleted. */
    snprintf(within, sizeof within, "/proc/%d/exe", view->ids[0]);
    if ((fd = open_regular(within, inode, status)) >= 0)
        return fd;
    /* The inodes of an overlay of several file systems may have nothing to do with the layers'. */
    snprintf(within, sizeof within, "/proc/%d/root%s", view->ids[0], path);
    return is_on_overlay(within) ? open_regular(within, 0, status) : -1;
}
