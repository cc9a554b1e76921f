#include "base/copy.h"

#include <errno.h>
#include <unistd.h>

#include "base/sysroot.h"

int copy_file(const char *path, int to)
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
