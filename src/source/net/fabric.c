/* HPE's Cassini NICs and RDMA ports. Both have a file for each counter, and a channel sums some. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/net/cards.h"

struct term {
    int fd;
    char *path;
    uint64_t last, ceiling;
};

struct sum {
    enum nic_family family;
    struct term terms[NIC_MOST_TERMS];
    size_t term_count;
    uint64_t total; /* never wraps, and falls to 0 when any of its terms is reset */
    int64_t read_ns;
};

struct fabric {
    struct sum *sums;
    size_t count;
    int failure; /* why a counter that exists could not be opened */
};

static void close_sum(struct sum *sum)
{
    for (size_t i = 0; i < sum->term_count; i++) {
        close(sum->terms[i].fd);
        free(sum->terms[i].path);
    }
}

static void fabric_close(void *state)
{
    struct fabric *fabric = state;
    for (size_t i = 0; i < fabric->count; i++)
        close_sum(&fabric->sums[i]);
    free(fabric->sums);
    free(fabric);
}

/* A driver that is reloaded makes new files. */
static bool read_term(struct term *term, uint64_t *value)
{
    int64_t stamp_ns;
    if (card_read_counter(term->fd, value, &stamp_ns))
        return true;
    int fd = sysroot_open_path(term->path);
    if (fd < 0)
        return false;
    close(term->fd);
    term->fd = fd;
    return card_read_counter(fd, value, &stamp_ns);
}

static bool read_sum(struct sum *sum, int64_t now_ns)
{
    uint64_t values[NIC_MOST_TERMS], growth;
    for (size_t i = 0; i < sum->term_count; i++) {
        if (!read_term(&sum->terms[i], &values[i]) || values[i] == sum->terms[i].ceiling)
            return false;
    }
    bool reset = false;
    for (size_t i = 0; i < sum->term_count; i++) {
        reset |= !nic_counter_growth(sum->family, sum->terms[i].last, values[i],
                                     clock_seconds(now_ns - sum->read_ns), &growth);
        sum->total += growth;
        sum->terms[i].last = values[i];
    }
    sum->total = reset ? 0 : sum->total;
    sum->read_ns = now_ns;
    return true;
}

static void fabric_read(void *state, struct reading *out)
{
    struct fabric *fabric = state;
    int64_t now_ns = clock_monotonic_ns();
    for (size_t i = 0; i < fabric->count; i++) {
        out[i].valid = read_sum(&fabric->sums[i], now_ns);
        out[i].raw = fabric->sums[i].total;
    }
}

/* Leaves out a counter that has no value. -ERANGE if it is stuck at its limit. */
static int add_term(struct fabric *fabric, const struct card *card, const char *name,
                    struct sum *sum)
{
    char path[PATH_MAX];
    int64_t stamp_ns;
    card_counter_path(card, name, path);
    struct term term = {sysroot_open_path(path), .ceiling = nic_counter_ceiling(sum->family, name)};
    if (term.fd < 0) {
        fabric->failure = term.fd == -ENOENT ? fabric->failure : term.fd;
        return 0;
    }
    bool readable = card_read_counter(term.fd, &term.last, &stamp_ns);
    if (!readable || !(term.path = strdup(path))) {
        close(term.fd);
        return readable ? -ENOMEM : 0;
    }
    sum->terms[sum->term_count++] = term;
    sum->total += term.last;
    return term.last == term.ceiling ? -ERANGE : 0;
}

static int add_card(struct fabric *fabric, const struct card *card, bool skips_details,
                    struct catalog *catalog)
{
    bool listed = false;
    for (enum metric metric = METRIC_TX_BYTES; metric <= METRIC_LAST_OF_NIC; metric++) {
        if (skips_details && listed && metric > METRIC_RX_PACKETS)
            break;
        struct nic_recipe recipe;
        struct sum sum = {card->link.family, .read_ns = clock_monotonic_ns()}, *slot = NULL;
        nic_recipe_for(&card->link, metric, &recipe);
        int rc = 0;
        for (size_t i = 0; rc == 0 && i < recipe.term_count; i++)
            rc = add_term(fabric, card, recipe.terms[i], &sum);
        if (rc == -ERANGE && metric <= METRIC_RX_BYTES)
            text_list_addf(&catalog->warnings,
                           "The 32-bit data counters of %s are stuck at their limit, so some of "
                           "its traffic is unknown. Root can clear them with perfquery -R.",
                           card->name);
        if (rc == 0 && sum.term_count && !(slot = ARRAY_ADD(fabric->sums, fabric->count)))
            rc = -ENOMEM;
        if (!slot) {
            close_sum(&sum);
            if (rc == -ENOMEM)
                return rc;
            continue;
        }
        *slot = sum;
        if (!listed)
            catalog_add_device(catalog, DEVICE_NIC, card->name)->link = card->link;
        listed = true;
        catalog_add_channel(catalog, metric, recipe.scale_num)->scale_den = recipe.scale_den;
    }
    return 0;
}

struct class
{
    const char *folder, *absence;
    int (*find)(const char *folder, struct cards *cards);
};

static const struct class cassini = {"cxi", "the node has no Cassini NIC", cards_find_cassini};
static const struct class rdma = {"infiniband", "the node has no RDMA port with counters",
                                  cards_find_rdma};

static int fabric_open(const struct class *class, const struct source_context *context,
                       struct catalog *catalog, void **state, struct error *err)
{
    char folder[PATH_MAX];
    struct cards cards = {0};
    struct fabric *fabric = calloc(1, sizeof *fabric);
    if (!fabric)
        return error_no_memory(err);
    sysroot_path(&context->root, folder, "/sys/class/%s", class->folder);
    int rc = class->find(folder, &cards);
    for (size_t i = 0; rc == 0 && i < cards.count; i++)
        rc = add_card(fabric, &cards.items[i], context->skips_details, catalog);
    if (cards.count == MOST_CARDS)
        text_list_addf(&catalog->warnings,
                       "%s has the limit of %d NICs; any further ones are left out.", folder,
                       MOST_CARDS);
    cards_clear(&cards);
    if (rc < 0)
        rc = error_no_memory(err);
    else if (!fabric->count && fabric->failure)
        rc = error_set(err, fabric->failure, "cannot read the counters in %s: %s", folder,
                       strerror(-fabric->failure));
    else if (!fabric->count)
        rc = error_set(err, -ENODEV, "%s", class->absence);
    else if (fabric->failure)
        text_list_addf(&catalog->warnings, "Some counters in %s cannot be read: %s.", folder,
                       strerror(-fabric->failure));
    if (rc < 0)
        fabric_close(fabric);
    else
        *state = fabric;
    return rc;
}

/* The folder is there, and empty, wherever the driver is merely loaded. */
static bool class_present(const struct class *class, const struct source_context *context,
                          struct error *err)
{
    struct text_list names;
    sysroot_list(&context->root, &names, "", "/sys/class/%s", class->folder);
    bool present = names.count > 0;
    text_list_clear(&names);
    if (!present)
        error_format(err, "%s", class->absence);
    return present;
}

static bool cxi_present(const struct source_context *context, struct error *err)
{
    return class_present(&cassini, context, err);
}

static int cxi_open(const struct source_context *context, struct catalog *catalog, void **state,
                    struct error *err)
{
    return fabric_open(&cassini, context, catalog, state, err);
}

static bool infiniband_present(const struct source_context *context, struct error *err)
{
    return class_present(&rdma, context, err);
}

static int infiniband_open(const struct source_context *context, struct catalog *catalog,
                           void **state, struct error *err)
{
    return fabric_open(&rdma, context, catalog, state, err);
}

const struct source_ops source_cxi = {
    .name = "cxi",
    .summary = "HPE Cray Cassini (Slingshot) NICs",
    .own_thread = true,
    .min_period_ns = 20 * NS_PER_MS,
    .present = cxi_present,
    .open = cxi_open,
    .read = fabric_read,
    .close = fabric_close,
};

const struct source_ops source_infiniband = {
    .name = "infiniband",
    .summary = "InfiniBand, Omni-Path and RoCE ports",
    .own_thread = true,
    .min_period_ns = 50 * NS_PER_MS,
    .present = infiniband_present,
    .open = infiniband_open,
    .read = fabric_read,
    .close = fabric_close,
};
