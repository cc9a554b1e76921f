#include "source/net/cards.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"

static const struct sysroot *const plain = &sysroot_own;

static bool has(const char *folder, const char *name)
{
    return sysroot_access(plain, F_OK, "%s/%s", folder, name) == 0;
}

static int add_card(struct cards *cards, const char *name, struct nic_link link, const char *folder)
{
    if (cards->count == MOST_CARDS)
        return 0;
    char *copy = strdup(folder);
    struct card *card = copy ? ARRAY_ADD(cards->items, cards->count) : NULL;
    if (!card) {
        free(copy);
        return -ENOMEM;
    }
    *card = (struct card){.link = link, .folder = copy};
    TEXT_COPY(card->name, name);
    return 0;
}

void cards_clear(struct cards *cards)
{
    for (size_t i = 0; i < cards->count; i++)
        free(cards->items[i].folder);
    free(cards->items);
    *cards = (struct cards){0};
}

/* Cuts the path's last part off, and gives it. */
static const char *cut_last(char *path)
{
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        path[--length] = '\0';
    char *slash = strrchr(path, '/');
    if (!slash)
        return "";
    *slash = '\0';
    return slash + 1;
}

static bool is_cassini_name(const char *name)
{
    const char *digits = text_after(name, "cxi");
    return digits && *digits && !digits[strspn(digits, "0123456789")];
}

static int add_cassini(struct cards *cards, const char *name, const char *telemetry)
{
    struct nic_link link = {NIC_CASSINI, .clock_mhz = CASSINI_1_MHZ};
    uint64_t value;
    char version[16];
    if (sysroot_read_u64(plain, &value, "%s/../properties/speed", telemetry) == 0 &&
        value < INT32_MAX)
        link.bits_per_s = value * 1000000;
    link.down = sysroot_read_u64(plain, &value, "%s/../properties/link", telemetry) == 0 && !value;
    sysroot_read_text(plain, version, sizeof version, "%s/../properties/cassini_version",
                      telemetry);
    if (version[0] == '2' || has(telemetry, CASSINI_2_COUNTER))
        link.clock_mhz = CASSINI_2_MHZ;
    return add_card(cards, name, link, telemetry);
}

static bool name_in_path(const char *folder, char *name, size_t size)
{
    char path[PATH_MAX];
    if (sysroot_path(plain, path, "/%s", folder) < 0)
        return false;
    for (int depth = 0; depth < 3; depth++) {
        text_copy(name, size, cut_last(path));
        if (is_cassini_name(name))
            return true;
    }
    return false;
}

/* In the kernel's own tree "device" is a link, and the name is found below it too. */
static int add_lone_cassini(struct cards *cards, const char *telemetry)
{
    char name[48], real[PATH_MAX];
    struct text_list below = {0};
    if (!name_in_path(telemetry, name, sizeof name) &&
        !(realpath(telemetry, real) && name_in_path(real, name, sizeof name))) {
        sysroot_list(plain, &below, "cxi", "%s/../cxi", telemetry);
        TEXT_COPY(name, below.count ? below.items[0] : "cxi0");
        text_list_clear(&below);
    }
    return add_cassini(cards, name, telemetry);
}

static bool is_telemetry(const char *folder)
{
    char path[PATH_MAX];
    return has(folder, "hni_sts_tx_ok_octets") ||
           (has(folder, ".") && sysroot_path(plain, path, "/%s", folder) == 0 &&
            strcmp(cut_last(path), "telemetry") == 0);
}

int cards_find_cassini(const char *folder, struct cards *cards)
{
    char path[PATH_MAX];
    if (is_telemetry(folder))
        return add_lone_cassini(cards, folder);
    static const char *const ways[] = {"device/telemetry", "telemetry"};
    for (size_t i = 0; i < ARRAY_LENGTH(ways); i++) {
        if (has(folder, ways[i]) && sysroot_path(plain, path, "%s/%s", folder, ways[i]) == 0)
            return add_lone_cassini(cards, path);
    }
    struct text_list names;
    int rc = sysroot_list(plain, &names, "cxi", "%s", folder) == -ENOMEM ? -ENOMEM : 0;
    for (size_t i = 0; rc == 0 && i < names.count; i++) {
        if (is_cassini_name(names.items[i]) &&
            sysroot_path(plain, path, "%s/%s/device/telemetry", folder, names.items[i]) == 0 &&
            access(path, F_OK) == 0)
            rc = add_cassini(cards, names.items[i], path);
    }
    text_list_clear(&names);
    return rc;
}

static struct nic_link port_link(const char *port)
{
    struct nic_link link = {NIC_INFINIBAND};
    char text[64];
    double gigabits;
    sysroot_read_text(plain, text, sizeof text, "%s/link_layer", port);
    if (strcmp(text, "Ethernet") == 0)
        link.family = NIC_ROCE;
    sysroot_read_text(plain, text, sizeof text, "%s/state", port);
    link.down = text[0] && !strstr(text, "ACTIVE");
    sysroot_read_text(plain, text, sizeof text, "%s/rate", port);
    /* Up to QDR the kernel gives the signalling rate, of which eight tenths are data. */
    bool coded =
        strstr(text, "SDR") || strstr(text, "DDR") || strstr(text, "QDR") || strstr(text, "X)");
    text[strcspn(text, " ")] = '\0';
    if (!link.down && text_to_double(text, &gigabits) && gigabits > 0 && gigabits < 1e6)
        link.bits_per_s =
            (uint64_t)(gigabits * (coded && link.family == NIC_INFINIBAND ? 8e8 : 1e9));
    return link;
}

/* All of a device's ports, or only the one named. */
static int add_ports(struct cards *cards, const char *device, const char *only)
{
    char path[PATH_MAX], name[128], device_name[48];
    struct text_list ports;
    if (!realpath(device, path))
        return 0;
    TEXT_COPY(device_name, cut_last(path));
    int rc = sysroot_list(plain, &ports, "", "%s/ports", device) == -ENOMEM ? -ENOMEM : 0;
    for (size_t i = 0; rc == 0 && i < ports.count; i++) {
        if ((only && strcmp(only, ports.items[i]) != 0) ||
            sysroot_path(plain, path, "%s/ports/%s", device, ports.items[i]) < 0 ||
            !has(path, "counters"))
            continue;
        snprintf(name, sizeof name, "%s%s%.8s", device_name, ports.count > 1 ? ":" : "",
                 ports.count > 1 ? ports.items[i] : "");
        rc = add_card(cards, name, port_link(path), path);
    }
    text_list_clear(&ports);
    return rc;
}

int cards_find_rdma(const char *folder, struct cards *cards)
{
    char path[PATH_MAX];
    if (has(folder, "ports"))
        return add_ports(cards, folder, NULL);
    if ((has(folder, "counters") || has(folder, "../counters")) && realpath(folder, path)) {
        if (!has(folder, "counters"))
            cut_last(path);
        const char *port = cut_last(path);
        return strcmp(cut_last(path), "ports") == 0 ? add_ports(cards, path, port) : 0;
    }
    struct text_list names;
    int rc = sysroot_list(plain, &names, "", "%s", folder) == -ENOMEM ? -ENOMEM : 0;
    for (size_t i = 0; rc == 0 && i < names.count; i++) {
        if (sysroot_path(plain, path, "%s/%s", folder, names.items[i]) == 0 && has(path, "ports"))
            rc = add_ports(cards, path, NULL);
    }
    text_list_clear(&names);
    return rc;
}

void card_counter_path(const struct card *card, const char *counter, char path[PATH_MAX])
{
    bool direct = card->link.family == NIC_CASSINI || strchr(counter, '/');
    if (sysroot_path(plain, path, "%s/%s%s", card->folder, direct ? "" : "counters/", counter) < 0)
        path[0] = '\0';
}

ON_TICK bool card_read_counter(int fd, uint64_t *value, int64_t *unix_ns)
{
    char text[96];
    const char *cursor = text;
    *unix_ns = 0;
    /* All ones is a 64-bit counter that is stuck, or a card that no longer answers. */
    return sysroot_pread_text(fd, text, sizeof text) > 0 &&
           (nic_scan_stamped(&cursor, value, unix_ns) || text_to_u64(text, value)) &&
           *value != UINT64_MAX;
}
