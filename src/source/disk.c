/* Traffic of the node's local disks, from /proc/diskstats. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/proc_file.h"
#include "source/source.h"

#define SECTOR_BYTES 512 /* in this file, whatever the device's own */

struct disks {
    struct proc_file stats;
    struct text_list names; /* fixed at the start: a disk that came later would look like traffic */
};

static const char *skip_to_name(const char *line)
{
    uint64_t number;
    text_scan_u64(&line, &number);
    text_scan_u64(&line, &number);
    while (*line == ' ')
        line++;
    return line;
}

static bool is_partition_of(const char *name, const char *disk)
{
    const char *rest = text_after(name, disk);
    if (!rest)
        return false;
    if (isdigit((unsigned char)rest[-1]))
        return *rest == 'p';
    return isdigit((unsigned char)*rest);
}

/* Devices in memory, and those stacked on others, whose traffic the disks below show again. */
static bool is_virtual(const char *name)
{
    static const char *const prefixes[] = {"loop", "ram",    "zram", "dm-",
                                           "md",   "bcache", "drbd", "zd"};
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        if (text_after(name, prefixes[i]))
            return true;
    }
    return false;
}

/*
 * With NVMe multipath, nvme0c1n2 is a path to nvme0n2. The paths are counted, because kernels
 * before 6.2 keep no figures for the namespace.
 */
static bool is_path_to(const char *path, const char *name)
{
    const char *controller = text_after(path, "nvme") ? strchr(path, 'c') : NULL;
    const char *namespace = controller ? strchr(controller, 'n') : NULL;
    return namespace && strncmp(path, name, (size_t)(controller - path)) == 0 &&
           strcmp(name + (controller - path), namespace) == 0;
}

static int find_disks(struct disks *disks)
{
    struct text_list all = {0};
    int rc = 0;
    for (const char *line = proc_file_read(&disks->stats); rc == 0 && *line;
         line = proc_file_next_line(line)) {
        char name[40];
        line = skip_to_name(line);
        snprintf(name, sizeof name, "%.*s", (int)strcspn(line, " \n"), line);
        if (name[0] && !is_virtual(name))
            rc = text_list_add(&all, name);
    }
    for (size_t i = 0; rc == 0 && i < all.count; i++) {
        bool skip = false;
        for (size_t j = 0; !skip && j < all.count; j++)
            skip = is_partition_of(all.items[i], all.items[j]) ||
                   is_path_to(all.items[j], all.items[i]);
        if (!skip)
            rc = text_list_add(&disks->names, all.items[i]);
    }
    text_list_clear(&all);
    return rc;
}

ON_TICK static void disk_read(void *state, struct reading *out)
{
    struct disks *disks = state;
    size_t found = 0;
    uint64_t sectors_read = 0, sectors_written = 0;
    for (const char *line = proc_file_read(&disks->stats); *line && found < disks->names.count;
         line = proc_file_next_line(line)) {
        const char *at = text_after(skip_to_name(line), disks->names.items[found]);
        if (!at || *at != ' ')
            continue;
        uint64_t fields[7];
        for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
            if (!text_scan_u64(&at, &fields[i]))
                return;
        }
        sectors_read += fields[2];
        sectors_written += fields[6];
        found++;
    }
    out[0] = (struct reading){sectors_read, found == disks->names.count};
    out[1] = (struct reading){sectors_written, found == disks->names.count};
}

static void disk_close(void *state)
{
    struct disks *disks = state;
    proc_file_close(&disks->stats);
    text_list_clear(&disks->names);
    free(disks);
}

static int disk_open(const struct source_context *context, struct catalog *catalog, void **state,
                     struct error *err)
{
    struct disks *disks = calloc(1, sizeof *disks);
    if (!disks)
        return error_no_memory(err);
    int rc = proc_file_open(&disks->stats, &context->root, "diskstats", err);
    if (rc == 0 && find_disks(disks) < 0)
        rc = error_no_memory(err);
    if (rc == 0 && !disks->names.count)
        rc = error_set(err, -ENODEV, "the node has no local disk");
    if (rc < 0) {
        disk_close(disks);
        return rc;
    }
    catalog_add_device(catalog, DEVICE_SYSTEM, "disks");
    catalog_add_channel(catalog, METRIC_READ_BYTES, SECTOR_BYTES);
    catalog_add_channel(catalog, METRIC_WRITE_BYTES, SECTOR_BYTES);
    *state = disks;
    return 0;
}

const struct source_ops source_disk = {
    .name = "disk",
    .summary = "local disk traffic",
    .min_period_ns = 20 * NS_PER_MS,
    .open = disk_open,
    .read = disk_read,
    .close = disk_close,
};
