#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sysroot.h"

int file_copy(const char *path, int to)
{
    char bytes[1 << 16];
    int from = sysroot_open_path(path), rc = from < 0 ? from : 0;
    for (ssize_t count; rc == 0 && (count = read(from, bytes, sizeof bytes));) {
        rc = count < 0 ? -errno : 0;
        for (ssize_t done = 0, written; rc == 0 && done < count; done += written)
            rc = (written = write(to, bytes + done, (size_t)(count - done))) < 0 ? -errno : 0;
    }
    if (from >= 0)
        close(from);
    return rc;
}

int file_make_folder(const char *path, unsigned mode)
{
    char part[PATH_MAX];
    if (snprintf(part, sizeof part, "%s", path) >= (int)sizeof part)
        return -ENAMETOOLONG;
    for (char *slash = part; *slash && (slash = strchr(slash + 1, '/')) && slash[1]; *slash = '/') {
        *slash = '\0';
        mkdir(part, 0755);
    }
    return mkdir(path, mode) == 0 || errno == EEXIST ? 0 : -errno;
}
