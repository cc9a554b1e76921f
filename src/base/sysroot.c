#include "base/sysroot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

const struct sysroot sysroot_own = {.sys = "/sys", .proc = "/proc", .dev = "/dev"};

static int make_path(const struct sysroot *root, char *path, const char *format, va_list args)
{
    const char *rest;
    const char *folder = "";
    if ((rest = text_after(format, "/sys/")))
        folder = root->sys;
    else if ((rest = text_after(format, "/proc/")))
        folder = root->proc;
    else if ((rest = text_after(format, "/dev/")))
        folder = root->dev;
    size_t used = strlen(folder);
    path[0] = '\0';
    if (used >= PATH_MAX)
        return -ENAMETOOLONG;
    memcpy(path, folder, used + 1);
    int length = vsnprintf(path + used, PATH_MAX - used, rest ? rest - 1 : format, args);
    return length < 0 || used + (size_t)length >= PATH_MAX ? -ENAMETOOLONG : 0;
}

/* Fills path from the calling function's variable arguments, and sets rc. */
#define MAKE_PATH(rc, path)                         \
    do {                                            \
        va_list args;                               \
        va_start(args, format);                     \
        (rc) = make_path(root, path, format, args); \
        va_end(args);                               \
    } while (0)

int sysroot_path(const struct sysroot *root, char path[PATH_MAX], const char *format, ...)
{
    int rc;
    MAKE_PATH(rc, path);
    return rc;
}

int sysroot_open_path(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

int sysroot_open(const struct sysroot *root, const char *format, ...)
{
    char path[PATH_MAX];
    int rc;
    MAKE_PATH(rc, path);
    return rc < 0 ? rc : sysroot_open_path(path);
}

FILE *sysroot_stream(const struct sysroot *root, const char *format, ...)
{
    char path[PATH_MAX];
    int rc;
    MAKE_PATH(rc, path);
    int fd = rc < 0 ? rc : sysroot_open_path(path);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file && fd >= 0)
        close(fd);
    return file;
}

int sysroot_access(const struct sysroot *root, int mode, const char *format, ...)
{
    char path[PATH_MAX];
    int rc;
    MAKE_PATH(rc, path);
    return rc < 0 ? rc : access(path, mode) < 0 ? -errno : 0;
}

/* libc's pread arms and disarms thread cancellation; nothing here is ever cancelled. */
ON_TICK ssize_t sysroot_pread(int fd, char *bytes, size_t count, off_t offset)
{
    return syscall(SYS_pread64, fd, bytes, count, offset);
}

ON_TICK ssize_t sysroot_pread_text(int fd, char *text, size_t size)
{
    ssize_t length = sysroot_pread(fd, text, size - 1, 0);
    text[length < 0 ? 0 : length] = '\0';
    return length < 0 ? -errno : length;
}

ON_TICK int sysroot_pread_integer(int fd, uint64_t *value)
{
    char text[64];
    ssize_t length = sysroot_pread_text(fd, text, sizeof text);
    if (length < 0)
        return (int)length;
    const char *digits = text;
    while (*digits == ' ')
        digits++;
    bool negative = *digits == '-';
    if (!text_to_u64(digits + negative, value))
        return -ENODATA;
    *value = negative ? -*value : *value;
    return 0;
}

static int read_text(const char *path, char *text, size_t size)
{
    int fd = sysroot_open_path(path);
    if (fd < 0)
        return fd;
    ssize_t length = sysroot_pread_text(fd, text, size);
    close(fd);
    text_trim(text);
    return length < 0 ? (int)length : 0;
}

int sysroot_read_text(const struct sysroot *root, char *text, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    int rc;
    MAKE_PATH(rc, path);
    text[0] = '\0';
    return rc < 0 ? rc : read_text(path, text, size);
}

int sysroot_read_u64(const struct sysroot *root, uint64_t *value, const char *format, ...)
{
    char path[PATH_MAX], text[64] = "";
    int rc;
    MAKE_PATH(rc, path);
    if (rc < 0 || (rc = read_text(path, text, sizeof text)) < 0)
        return rc;
    if (!text_after(text, "0x"))
        return text_to_u64(text, value) ? 0 : -ENODATA;
    char *end;
    *value = strtoull(text, &end, 16);
    return *end ? -ENODATA : 0;
}

int sysroot_list(const struct sysroot *root, struct text_list *names, const char *prefix,
                 const char *format, ...)
{
    char path[PATH_MAX];
    int rc;
    MAKE_PATH(rc, path);
    *names = (struct text_list){0};
    if (rc < 0)
        return rc;
    DIR *folder = opendir(path);
    if (!folder)
        return -errno;
    for (const struct dirent *entry; rc == 0 && (entry = readdir(folder));) {
        if (entry->d_name[0] != '.' && text_after(entry->d_name, prefix))
            rc = text_list_add(names, entry->d_name);
    }
    closedir(folder);
    if (rc < 0)
        text_list_clear(names);
    text_list_sort(names);
    return rc;
}
