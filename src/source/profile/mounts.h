/* What Lustre's and NFS's clients have counted for each mount: the whole node's traffic. */
#pragma once

#include "base/sysroot.h"
#include "channel/channel.h"

#define MOUNTS_MOST 64

/* Its counts are those from PROF_READ_BYTES on. */
struct mount_counts {
    char name[48];
    const char *type;
    struct reading totals[PROF_MOUNT_COUNTS]; /* since the first reading; they never fall */
    struct reading last[PROF_MOUNT_COUNTS], now[PROF_MOUNT_COUNTS];
};

/* Start it zeroed, with a root. */
struct mounts {
    const struct sysroot *root;
    bool of_init;  /* as process 1 sees them, since a service may be shown fewer */
    bool is_fixed; /* no more are added */
    bool has_read, overflowed, hides_lustre;
    size_t count;
    struct mount_counts items[MOUNTS_MOST];
};

void mounts_read(struct mounts *mounts);

/* What is left out, as a clause; empty if nothing. */
const char *mounts_caveat(const struct mounts *mounts);
