#include "source/net/interfaces.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "source/net/cards.h"
#include "source/proc_file.h"

/* Of these, only the first that has any interface counts. */
enum tier {
    TIER_WIRE,    /* hardware, or a container's way out */
    TIER_VIRTUAL, /* a veth or the like, whose traffic leaves by a wire if there is one */
    TIER_STACKED, /* bonds, bridges, VLANs and tunnels, which may lie on each other too */
    TIER_NONE,
};

enum place {
    PLACE_UNKNOWN, /* /sys shows another namespace, or nothing */
    PLACE_HARDWARE,
    PLACE_SOFTWARE,
};

ON_TICK bool interface_scan(const char **cursor, struct interface *interface)
{
    for (; **cursor; *cursor = proc_file_next_line(*cursor)) {
        const char *at = *cursor;
        size_t length = 0, column = 0;
        while (*at == ' ')
            at++;
        while ((unsigned char)*at > ' ') {
            if (*at == ':' || length + 1 == sizeof interface->name)
                break;
            interface->name[length++] = *at++;
        }
        interface->name[length] = '\0';
        if (*at++ != ':')
            continue;
        uint64_t value;
        for (int i = 0; i < 12 && text_scan_u64(&at, &value); i++) {
            if (i < 4 || i >= 8)
                interface->columns[column++] = value;
        }
        if (column == INTERFACE_COLUMNS) {
            *cursor = proc_file_next_line(at);
            return true;
        }
    }
    return false;
}

static bool begins_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (text_after(text, *prefixes))
            return true;
    }
    return false;
}

static enum place place_of(const struct sysroot *root, const char *name)
{
    char path[PATH_MAX], target[PATH_MAX];
    sysroot_path(root, path, "/sys/class/net/%s", name);
    ssize_t length = readlink(path, target, sizeof target - 1);
    if (length >= 0) {
        target[length] = '\0';
        return strstr(target, "/virtual/net/") ? PLACE_SOFTWARE : PLACE_HARDWARE;
    }
    /* A copy of the tree has folders in place of the links. */
    if (errno != EINVAL)
        return PLACE_UNKNOWN;
    /* It may lack "device" too, but udev gives these names to hardware alone. */
    if (text_after(name, "en") && !strchr(name, '.'))
        return PLACE_HARDWARE;
    return sysroot_access(root, F_OK, "/sys/class/net/%s/device", name) == 0 ? PLACE_HARDWARE
                                                                             : PLACE_SOFTWARE;
}

static bool lies_on_another(const struct sysroot *root, const char *name)
{
    struct text_list lower;
    sysroot_list(root, &lower, "lower_", "/sys/class/net/%s", name);
    bool found = lower.count > 0;
    text_list_clear(&lower);
    return found;
}

/* Unlike /sys, this always answers for our own namespace. Empty if it does not answer. */
static void ask_driver(const char *name, struct ethtool_drvinfo *info)
{
    struct ifreq request = {.ifr_data = (void *)info};
    *info = (struct ethtool_drvinfo){.cmd = ETHTOOL_GDRVINFO};
    TEXT_COPY(request.ifr_name, name);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    ioctl(fd, SIOCETHTOOL, &request);
    close(fd);
}

/* As containers name their end of a veth. */
static bool is_plain_eth(const char *name)
{
    const char *digits = text_after(name, "eth");
    return digits && !digits[strspn(digits, "0123456789")];
}

static enum tier tier_by_kind(const struct sysroot *root, const char *name, enum place place)
{
    static const char *const stacked[] = {
        "802.1Q", "bond", "br",  "docker", "dummy",  "erspan",  "geneve",    "gre", "ifb",   "ip6",
        "ip_vti", "ipip", "ovs", "openv",  "sit",    "tap",     "team",      "tun", "virbr", "vlan",
        "vrf",    "vxl",  "wg",  "cni",    "macsec", "flannel", "wireguard", NULL};
    static const char *const cables[] = {"veth", "macvlan", "ipvlan", "netkit", NULL};
    struct ethtool_drvinfo info = {0};
    if (strcmp(root->proc, sysroot_own.proc) == 0)
        ask_driver(name, &info);
    const char *kind = info.driver[0] ? info.driver : name;
    if (begins_with_any(kind, stacked) || strchr(kind, '.') ||
        (place == PLACE_SOFTWARE && lies_on_another(root, name)))
        return TIER_STACKED;
    if (is_plain_eth(name))
        return TIER_WIRE;
    return place == PLACE_SOFTWARE || begins_with_any(kind, cables) ? TIER_VIRTUAL : TIER_WIRE;
}

static bool counts_bytes(const struct source_context *context, enum nic_family family)
{
    char path[PATH_MAX];
    struct cards cards = {0};
    bool counts = false;
    if (context->ignored_nics >> family & 1)
        return false;
    sysroot_path(&context->root, path, "/sys/class/%s",
                 family == NIC_CASSINI ? "cxi" : "infiniband");
    (family == NIC_CASSINI ? cards_find_cassini : cards_find_rdma)(path, &cards);
    for (const struct card *card = cards.items; !counts && card < cards.items + cards.count;
         card++) {
        struct nic_recipe recipe;
        uint64_t value;
        int64_t stamp_ns;
        nic_recipe_for(&card->link, METRIC_TX_BYTES, &recipe);
        card_counter_path(card, recipe.terms[0], path);
        int fd = card->link.family == family ? sysroot_open_path(path) : -1;
        if (fd < 0)
            continue;
        counts = card_read_counter(fd, &value, &stamp_ns);
        close(fd);
    }
    cards_clear(&cards);
    return counts;
}

/* The families whose own counters are read: looked up once, and only where it matters. */
struct carriers {
    unsigned asked, counted;
};

/*
 * Whether a Cassini or an InfiniBand port counts this interface's traffic along with its own. A
 * RoCE port does not: it counts RDMA alone, and its interface all the rest.
 */
static bool is_carried(const struct source_context *context, const char *name, enum place place,
                       struct carriers *carriers)
{
    const struct sysroot *root = &context->root;
    bool seen = place == PLACE_HARDWARE;
    uint64_t type;
    enum nic_family family;
    if (text_after(name, "hsn") ||
        (seen && sysroot_access(root, F_OK, "/sys/class/net/%s/device/cxi", name) == 0))
        family = NIC_CASSINI;
    else if (text_after(name, "ib") ||
             (seen && sysroot_read_u64(root, &type, "/sys/class/net/%s/type", name) == 0 &&
              type == ARPHRD_INFINIBAND))
        family = NIC_INFINIBAND;
    else
        return false;
    if (!(carriers->asked >> family & 1))
        carriers->counted |= (unsigned)counts_bytes(context, family) << family;
    carriers->asked |= 1U << family;
    return carriers->counted >> family & 1;
}

/* An interface of the same name in another namespace is known by its other count. */
static uint64_t speed_of(const struct sysroot *root, const struct interface *interface)
{
    uint64_t megabits, packets, own = interface->columns[COLUMN_RX_PACKETS];
    if (sysroot_read_u64(root, &megabits, "/sys/class/net/%s/speed", interface->name) < 0 ||
        megabits >= INT32_MAX)
        return 0;
    if (sysroot_read_u64(root, &packets, "/sys/class/net/%s/statistics/rx_packets",
                         interface->name) == 0 &&
        (packets < own || packets > 2 * own + 100))
        return 0;
    return megabits * 1000000;
}

static uint64_t traffic_of(const struct interface *interface)
{
    return interface->columns[COLUMN_RX_BYTES] + interface->columns[COLUMN_TX_BYTES];
}

struct choice {
    struct interface *chosen;
    size_t count;
    enum tier tier;
    bool on_hardware[MOST_INTERFACES], overflowed;
};

/* Stacked interfaces may repeat each other, so of them only the busiest is taken. */
static void offer(struct choice *choice, const struct interface *interface, enum tier tier,
                  enum place place)
{
    if (tier < choice->tier) {
        choice->tier = tier;
        choice->overflowed = false;
        choice->count = 0;
    }
    if (tier > choice->tier || !interface)
        return;
    if (tier == TIER_STACKED) {
        if (traffic_of(interface) <= (choice->count ? traffic_of(choice->chosen) : 0))
            return;
        choice->count = 0;
    }
    choice->overflowed |= choice->count == MOST_INTERFACES;
    if (choice->count < MOST_INTERFACES) {
        choice->on_hardware[choice->count] = place == PLACE_HARDWARE;
        choice->chosen[choice->count++] = *interface;
    }
}

static void consider(const struct source_context *context, const char *text, bool hardware_only,
                     struct choice *choice, bool *saw_others)
{
    struct carriers carriers = {0};
    struct interface interface = {.link.family = NIC_ETHERNET};
    while (interface_scan(&text, &interface)) {
        const char *name = interface.name;
        if (strcmp(name, "lo") == 0)
            continue;
        enum place place = place_of(&context->root, name);
        if (hardware_only && place == PLACE_SOFTWARE && !is_plain_eth(name)) {
            *saw_others = true;
            continue;
        }
        enum tier tier =
            place == PLACE_HARDWARE ? TIER_WIRE : tier_by_kind(&context->root, name, place);
        bool carried = is_carried(context, name, place, &carriers);
        offer(choice, carried ? NULL : &interface, tier, place);
    }
}

size_t interfaces_choose(const struct source_context *context, const char *text,
                         struct interface chosen[MOST_INTERFACES], struct text_list *warnings)
{
    /* On most nodes a look at each link settles it. */
    struct choice choice = {chosen, .tier = TIER_NONE};
    bool saw_others = false;
    consider(context, text, true, &choice, &saw_others);
    if (choice.tier != TIER_WIRE && saw_others) {
        choice = (struct choice){chosen, .tier = TIER_NONE};
        consider(context, text, false, &choice, &saw_others);
    }
    if (choice.overflowed && warnings)
        text_list_addf(warnings,
                       "The node has more network interfaces than the limit of %d; the traffic of "
                       "the rest is left out.",
                       MOST_INTERFACES);
    size_t kept = 0;
    for (size_t i = 0; i < choice.count; i++) {
        /* A hypervisor's or a switch's interface can lie on another piece of hardware. */
        if (choice.on_hardware[i] && choice.count > 1 &&
            lies_on_another(&context->root, chosen[i].name))
            continue;
        if (choice.on_hardware[i])
            chosen[i].link.bits_per_s = speed_of(&context->root, &chosen[i]);
        chosen[kept++] = chosen[i];
    }
    return kept;
}
