#include "source/agent_notes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define MAX_NOTES 8192
#define NOTES_SUFFIX ".missed"

int notes_open(const char *socket_path, bool makes)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s" NOTES_SUFFIX, socket_path) >= (int)sizeof path)
        return -ENAMETOOLONG;
    if (makes)
        mkdir(path, 0700);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static int is_note(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

int notes_list(int notes_fd, struct dirent ***entries)
{
    *entries = NULL;
    int count = notes_fd < 0 ? 0 : scandirat(notes_fd, ".", entries, is_note, alphasort);
    return count < 0 ? 0 : count;
}

void notes_free(struct dirent **entries, int count)
{
    while (count > 0)
        free(entries[--count]);
    free((void *)entries);
}

/* The folder is there only where an agent has run, and only root and its user can enter it. */
bool notes_leave(const char *socket_path, const struct link_packet *request)
{
    int notes_fd = notes_open(socket_path, false);
    if (notes_fd < 0)
        return false;
    struct dirent **entries;
    int count = notes_list(notes_fd, &entries);
    notes_free(entries, count);
    char name[64];
    snprintf(name, sizeof name, ".%020lld-%d", (long long)clock_unix_ns(), getpid());
    int fd = count < MAX_NOTES
                 ? openat(notes_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644)
                 : -1;
    bool left = fd >= 0 && fchmod(fd, 0644) == 0 &&
                write(fd, request->text, request->length) == (ssize_t)request->length &&
                renameat(notes_fd, name, notes_fd, name + 1) == 0;
    if (!left)
        unlinkat(notes_fd, name, 0);
    if (fd >= 0)
        close(fd);
    close(notes_fd);
    return left;
}
