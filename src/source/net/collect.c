#include "source/net/collect.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/net/cards.h"
#include "source/net/interfaces.h"
#include "source/proc_file.h"

struct collecting {
    struct snapshot *snapshot;
    int failure; /* why a file or folder that exists could not be opened */
};

static int read_folder(struct collecting *collecting, struct snapshot_nic *nic, const char *parent,
                       const char *below, const char *prefix)
{
    char path[PATH_MAX], name[NAME_MAX + 32];
    sysroot_path(&sysroot_own, path, "%s/%s", parent, below);
    DIR *folder = opendir(path);
    if (!folder) {
        collecting->failure = errno == ENOENT ? collecting->failure : -errno;
        return 0;
    }
    int rc = 0;
    for (const struct dirent *entry; rc == 0 && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.' || strcmp(entry->d_name, "ALL-in-binary") == 0 ||
            snprintf(name, sizeof name, "%s%s", prefix, entry->d_name) >= NIC_NAME_SIZE)
            continue;
        int fd = openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0) {
            collecting->failure = -errno;
            continue;
        }
        uint64_t value;
        int64_t unix_ns;
        if (card_read_counter(fd, &value, &unix_ns) && value < INT64_MAX &&
            !snapshot_add(nic, name, value, unix_ns))
            rc = -ENOMEM;
        close(fd);
    }
    closedir(folder);
    return rc;
}

static int read_card(struct collecting *collecting, const struct card *card)
{
    struct snapshot_nic *nic = snapshot_nic(collecting->snapshot, card->name, card->link.family);
    if (!nic)
        return -ENOMEM;
    nic->link = card->link;
    if (card->link.family == NIC_CASSINI)
        return read_folder(collecting, nic, card->folder, "", "");
    int rc = read_folder(collecting, nic, card->folder, "counters", "");
    return rc < 0 ? rc : read_folder(collecting, nic, card->folder, "hw_counters", "hw_counters/");
}

static int read_interfaces(const struct source_context *context, struct snapshot *snapshot)
{
    static const char *const names[INTERFACE_COLUMNS] = {"rx_bytes",   "rx_packets", "rx_errors",
                                                         "rx_dropped", "tx_bytes",   "tx_packets",
                                                         "tx_errors",  "tx_dropped"};
    struct proc_file file;
    struct interface chosen[MOST_INTERFACES];
    size_t count = proc_file_open(&file, &context->root, "net/dev", NULL) < 0
                       ? 0
                       : interfaces_choose(context, proc_file_read(&file), chosen, NULL);
    proc_file_close(&file);
    for (size_t i = 0; i < count; i++) {
        struct snapshot_nic *nic = snapshot_nic(snapshot, chosen[i].name, NIC_ETHERNET);
        for (size_t k = 0; k < INTERFACE_COLUMNS; k++) {
            if (!nic || !snapshot_add(nic, names[k], chosen[i].columns[k], 0))
                return -ENOMEM;
        }
        nic->link = chosen[i].link;
    }
    return 0;
}

/* Uses the cards up. */
static int read_cards(struct cards *cards, struct snapshot *snapshot, int rc, struct error *err)
{
    struct collecting collecting = {snapshot};
    for (size_t i = 0; rc == 0 && i < cards->count; i++)
        rc = read_card(&collecting, &cards->items[i]);
    cards_clear(cards);
    snapshot->finished_unix_ns = clock_unix_ns();
    if (rc < 0)
        return error_set(err, rc, "%s has more NICs or counters than can be held",
                         snapshot->origin);
    if (!snapshot->count)
        return error_set(err, -ENODEV,
                         "no NIC is in %s: it has neither cxiN/device/telemetry nor "
                         "DEVICE/ports/N/counters",
                         snapshot->origin);
    rc = snapshot_settle(snapshot, err);
    if (rc == -ENODEV && collecting.failure)
        return error_set(err, collecting.failure, "cannot read the counters in %s: %s",
                         snapshot->origin, strerror(-collecting.failure));
    return rc;
}

int collect_node(const struct source_context *context, struct snapshot *snapshot, struct error *err)
{
    char path[PATH_MAX];
    struct cards cards = {0};
    *snapshot = (struct snapshot){.started_unix_ns = clock_unix_ns()};
    TEXT_COPY(snapshot->origin, context->root.sys);
    int rc = context->ignored_nics >> NIC_ETHERNET & 1 ? 0 : read_interfaces(context, snapshot);
    sysroot_path(&context->root, path, "/sys/class/cxi");
    if (rc == 0 && !(context->ignored_nics >> NIC_CASSINI & 1))
        rc = cards_find_cassini(path, &cards);
    sysroot_path(&context->root, path, "/sys/class/infiniband");
    if (rc == 0 && !(context->ignored_nics >> NIC_INFINIBAND & 1))
        rc = cards_find_rdma(path, &cards);
    return read_cards(&cards, snapshot, rc, err);
}

int collect_folder(const char *folder, struct snapshot *snapshot, struct error *err)
{
    static const char *const ways[] = {"", "/class", "/sys/class"};
    char path[PATH_MAX];
    struct cards cards = {0};
    *snapshot = (struct snapshot){.started_unix_ns = clock_unix_ns()};
    TEXT_COPY(snapshot->origin, folder);
    DIR *opened = opendir(folder);
    if (!opened)
        return error_set(err, -errno, "no NIC can be read in %s: %s", folder, strerror(errno));
    closedir(opened);
    int rc = cards_find_cassini(folder, &cards);
    if (rc == 0)
        rc = cards_find_rdma(folder, &cards);
    for (size_t i = 0; rc == 0 && !cards.count && i < ARRAY_LENGTH(ways); i++) {
        if (sysroot_path(&sysroot_own, path, "%s%s/cxi", folder, ways[i]) == 0)
            rc = cards_find_cassini(path, &cards);
        if (rc == 0 && sysroot_path(&sysroot_own, path, "%s%s/infiniband", folder, ways[i]) == 0)
            rc = cards_find_rdma(path, &cards);
    }
    return read_cards(&cards, snapshot, rc, err);
}

void collect_sign(const struct sysroot *root, const char *host, struct snapshot *snapshot)
{
    int64_t now_ns = clock_unix_ns(), to_monotonic_ns = clock_monotonic_ns() - now_ns;
    char boot_id[64];
    TEXT_COPY(snapshot->host, host);
    sysroot_read_text(root, boot_id, sizeof boot_id, "/proc/sys/kernel/random/boot_id");
    TEXT_COPY(snapshot->boot_id, boot_id);
    for (size_t i = 0; i < snapshot->count; i++) {
        struct snapshot_nic *nic = &snapshot->nics[i];
        if (!nic->unix_ns)
            nic->unix_ns = snapshot->finished_unix_ns;
        /* In a copy of a tree, the stamps are from the time of copying. */
        if (nic->unix_ns >= snapshot->started_unix_ns && nic->unix_ns <= now_ns)
            nic->monotonic_ns = nic->unix_ns + to_monotonic_ns;
    }
}
