#include "sampler/marks.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The limit on the size of files holds for memory too, and passing it raises a signal. */
static int set_size(int fd)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur >= sizeof(struct mark_pool))
        return ftruncate(fd, sizeof(struct mark_pool));
    errno = EFBIG;
    if (limit.rlim_max < sizeof(struct mark_pool) ||
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) < 0)
        return -1;
    int rc = ftruncate(fd, sizeof(struct mark_pool));
    setrlimit(RLIMIT_FSIZE, &limit);
    return rc;
}

int mark_pool_create(char address[MARKS_ADDRESS_BYTES])
{
    int fd = memfd_create("jobwatt-marks", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    struct stat status;
    if (set_size(fd) < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0 ||
        fstat(fd, &status) < 0) {
        int rc = -errno;
        close(fd);
        return rc;
    }
    snprintf(address, MARKS_ADDRESS_BYTES, POOL_ADDRESS_FORMAT, POOL_VERSION, (unsigned)getpid(),
             (unsigned)fd, (unsigned long long)status.st_ino);
    return fd;
}

bool mark_pool_is_used(int fd)
{
    uint32_t attached;
    return pread(fd, &attached, sizeof attached, offsetof(struct mark_pool, header.attached)) !=
               sizeof attached ||
           attached;
}
