#include "source/file_set.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"

struct file {
    int fd;
    char *path;
};

struct file_set {
    struct file *files;
    size_t count;
};

struct file_set *file_set_create(void)
{
    return calloc(1, sizeof(struct file_set));
}

int file_set_add(struct file_set *set, const char *path)
{
    int fd = sysroot_open_path(path);
    if (fd < 0)
        return fd;
    char *copy = strdup(path);
    struct file *file = copy ? ARRAY_ADD(set->files, set->count) : NULL;
    if (!file) {
        free(copy);
        close(fd);
        return -ENOMEM;
    }
    *file = (struct file){.fd = fd, .path = copy};
    return 0;
}

/* A driver that is reloaded makes new files, and the old descriptors fail for ever. */
static bool reopen(struct file *file)
{
    int fd = sysroot_open_path(file->path);
    if (fd < 0)
        return false;
    close(file->fd);
    file->fd = fd;
    return true;
}

ON_TICK void file_set_read(void *state, struct reading *out)
{
    struct file_set *set = state;
    for (size_t i = 0; i < set->count; i++) {
        struct file *file = &set->files[i];
        out[i].valid = sysroot_pread_integer(file->fd, &out[i].raw) == 0 ||
                       (reopen(file) && sysroot_pread_integer(file->fd, &out[i].raw) == 0);
    }
}

void file_set_destroy(void *state)
{
    struct file_set *set = state;
    if (!set)
        return;
    for (size_t i = 0; i < set->count; i++) {
        close(set->files[i].fd);
        free(set->files[i].path);
    }
    free(set->files);
    free(set);
}
