#include "source/profile/mounts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define AT(count) (PROF_##count - PROF_READ_BYTES)
#define LINE_BYTES (2 * PATH_MAX + 128)

/* In NFS's line of bytes, and in each operation's line. */
#define NFS_SERVER_READ 4
#define NFS_SERVER_WRITTEN 5
#define NFS_ERRORS 8

/* A long path keeps its end, which is what tells mounts apart. */
static struct mount_counts *find_mount(struct mounts *mounts, const char *path, const char *type)
{
    char name[sizeof mounts->items->name];
    size_t length = strlen(path), room = sizeof name - 1;
    char cut[sizeof name];
    snprintf(cut, sizeof cut, "%s%s", length > room ? "..." : "",
             path + (length > room ? length - room + 3 : 0));
    TEXT_COPY(name, cut);
    for (size_t i = 0; i < mounts->count; i++) {
        if (strcmp(mounts->items[i].name, name) == 0)
            return &mounts->items[i];
    }
    mounts->overflowed |= mounts->count == MOUNTS_MOST;
    if (mounts->is_fixed || mounts->overflowed || !name[0])
        return NULL;
    struct mount_counts *mount = &mounts->items[mounts->count++];
    TEXT_COPY(mount->name, name);
    mount->type = type;
    return mount;
}

static void add(struct mount_counts *mount, int index, uint64_t amount)
{
    mount->now[index] = (struct reading){mount->now[index].raw + amount, true};
}

static void take_nfs_line(struct mount_counts *mount, const char *line)
{
    uint64_t values[NFS_ERRORS + 1] = {0};
    size_t count = 0;
    line += strspn(line, " \t");
    const char *at = strchr(line, ':');
    for (at = at ? at + 1 : ""; count < ARRAY_LENGTH(values) && text_scan_u64(&at, &values[count]);)
        count++;
    if (count <= NFS_SERVER_WRITTEN)
        return;
    bool reads = text_after(line, "READ:") || text_after(line, "READ_PLUS:");
    if (text_after(line, "bytes:")) {
        add(mount, AT(READ_BYTES), values[NFS_SERVER_READ]);
        add(mount, AT(WRITE_BYTES), values[NFS_SERVER_WRITTEN]);
    } else if (reads || text_after(line, "WRITE:")) {
        add(mount, reads ? AT(READS) : AT(WRITES), values[0]);
        /* Only these: a look-up that finds no file is an error too. */
        if (count > NFS_ERRORS)
            add(mount, AT(ERRORS), values[NFS_ERRORS]);
    } else if (line[0] >= 'A' && line[0] <= 'Z') {
        add(mount, AT(METADATA_OPS), values[0]);
    }
}

/* "device D mounted on P with fstype T". Lustre's are noted as "FILESYSTEM PATH". */
static struct mount_counts *take_device_line(struct mounts *mounts, char *line,
                                             struct text_list *lustres)
{
    char *words[8] = {0}, *rest;
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (!(words[i] = strtok_r(i ? NULL : line, " \n", &rest)))
            return NULL;
    }
    const char *share = strstr(words[1], ":/"), *path = words[4], *type = words[7];
    if (strcmp(type, "lustre") == 0 && share)
        text_list_addf(lustres, "%.*s %s", (int)strcspn(share + 2, "/"), share + 2, path);
    struct mount_counts *mount = strcmp(type, "nfs") == 0 || strcmp(type, "nfs4") == 0
                                     ? find_mount(mounts, path, "nfs")
                                     : NULL;
    if (mount) /* of two on one path, the later hides the earlier */
        memset(mount->now, 0, sizeof mount->now);
    return mount;
}

static void read_table(struct mounts *mounts, struct text_list *lustres)
{
    FILE *file = mounts->of_init ? sysroot_stream(mounts->root, "/proc/1/mountstats") : NULL;
    if (!file && !(file = sysroot_stream(mounts->root, "/proc/self/mountstats")))
        return;
    struct mount_counts *mount = NULL;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, file);) {
        if (text_after(line, "device ") || text_after(line, "no device "))
            mount = take_device_line(mounts, line, lustres);
        else if (mount)
            take_nfs_line(mount, line);
    }
    fclose(file);
}

/* "NAME COUNT samples [UNIT] MIN MAX SUM", of which the last three may be missing. */
static void take_lustre_line(struct mount_counts *mount, const char *line)
{
    static const char *const metadata[] = {
        "open ",   "close ",    "create ",   "mknod ",     "link ",       "unlink ",  "symlink ",
        "mkdir ",  "rmdir ",    "rename ",   "readdir ",   "getattr ",    "setattr ", "truncate ",
        "statfs ", "getxattr ", "setxattr ", "listxattr ", "removexattr "};
    const char *at = line + strcspn(line, " ");
    uint64_t count, least, most, sum;
    if (!text_scan_u64(&at, &count))
        return;
    bool reads = text_after(line, "read_bytes ");
    if (reads || text_after(line, "write_bytes ")) {
        add(mount, reads ? AT(READS) : AT(WRITES), count);
        at += strcspn(at, "]");
        if (*at++ && text_scan_u64(&at, &least) && text_scan_u64(&at, &most) &&
            text_scan_u64(&at, &sum))
            add(mount, reads ? AT(READ_BYTES) : AT(WRITE_BYTES), sum);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(metadata); i++)
        add(mount, AT(METADATA_OPS), text_after(line, metadata[i]) ? count : 0);
}

/* The folder is FILESYSTEM-ADDRESS. Several mounts of one file system go under the first's path. */
static struct mount_counts *find_lustre(struct mounts *mounts, char *folder,
                                        const struct text_list *lustres)
{
    char *dash = strrchr(folder, '-');
    if (dash)
        *dash = '\0';
    for (size_t i = 0; i < lustres->count; i++) {
        const char *path = text_after(lustres->items[i], folder);
        if (path && *path == ' ')
            return find_mount(mounts, path + 1, "lustre");
    }
    return find_mount(mounts, folder, "lustre");
}

static bool read_lustres(struct mounts *mounts, const char *top, const struct text_list *lustres)
{
    struct text_list folders;
    bool found = false;
    sysroot_list(&sysroot_own, &folders, "", "%s", top);
    for (size_t i = 0; i < folders.count; i++) {
        FILE *file = sysroot_stream(&sysroot_own, "%s/%s/stats", top, folders.items[i]);
        if (!file)
            continue;
        found = true;
        struct mount_counts *mount = find_lustre(mounts, folders.items[i], lustres);
        /* A row that is still 0 is left out. */
        for (int k = 0; mount && k < AT(ERRORS); k++)
            add(mount, k, 0);
        for (char line[256]; mount && fgets(line, sizeof line, file);)
            take_lustre_line(mount, line);
        fclose(file);
    }
    text_list_clear(&folders);
    return found;
}

/*
 * A new mount's counts need not begin at 0: it shares those of others of the same export. One that
 * has fallen was cleared, or mounted anew, and did.
 */
static void advance(struct mount_counts *mount)
{
    for (int k = 0; k < PROF_MOUNT_COUNTS; k++) {
        uint64_t now = mount->now[k].raw, last = mount->last[k].raw;
        if (!mount->now[k].valid)
            continue;
        mount->totals[k].raw += !mount->last[k].valid ? 0 : now < last ? now : now - last;
        mount->totals[k].valid = true;
        mount->last[k] = mount->now[k];
        mount->now[k] = (struct reading){0};
    }
}

void mounts_read(struct mounts *mounts)
{
    struct text_list lustres = {0};
    read_table(mounts, &lustres);
    char old_top[PATH_MAX], top[PATH_MAX];
    sysroot_path(mounts->root, old_top, "/proc/fs/lustre/llite");
    sysroot_path(mounts->root, top, "/sys/kernel/debug/lustre/llite");
    bool found = read_lustres(mounts, old_top, &lustres) || read_lustres(mounts, top, &lustres);
    mounts->hides_lustre = lustres.count && !found;
    for (size_t i = 0; i < mounts->count; i++)
        advance(&mounts->items[i]);
    mounts->has_read = true;
    text_list_clear(&lustres);
}

const char *mounts_caveat(const struct mounts *mounts)
{
    return mounts->hides_lustre ? "Lustre's statistics are in /sys/kernel/debug, which only root "
                                  "can read, so its mounts are left out"
           : mounts->overflowed ? "the node has over 64 network mounts, and the rest are left out"
                                : "";
}
