#include "cli/series_claims.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* Less than this is left over by rounding, as when seven sevenths are added up. */
#define LEAST_SHARE 1e-9

struct claimed_card {
    char host[sizeof((struct host_info *)0)->name];
    unsigned round;
    struct device device;
    double share;
};

static bool is_new(struct claims *claims, const struct run_info *info, const char *id)
{
    size_t before = claims->seen.count;
    if (text_list_addf(&claims->seen, "%u %s %s", info->round, id, info->host.name) < 0)
        claims->out_of_memory = true;
    return claims->seen.count > before;
}

/* A source that may not ask for a card's UUID gives its PCI address as the id. */
static bool is_same_card(const struct device *a, const struct device *b)
{
    return strcmp(a->id, b->id) == 0 ||
           (a->pci[0] && strcmp(a->pci, b->pci) == 0 &&
            (strcmp(a->id, a->pci) == 0 || strcmp(b->id, b->pci) == 0));
}

static struct claimed_card *find_card(struct claims *claims, const struct run_info *info,
                                      const struct device *device)
{
    for (size_t i = 0; i < claims->card_count; i++) {
        struct claimed_card *card = &claims->cards[i];
        if (card->round == info->round && strcmp(card->host, info->host.name) == 0 &&
            is_same_card(&card->device, device))
            return card;
    }
    struct claimed_card *card = ARRAY_ADD(claims->cards, claims->card_count);
    if (card) {
        *card = (struct claimed_card){.round = info->round, .device = *device};
        TEXT_COPY(card->host, info->host.name);
    }
    claims->out_of_memory |= !card;
    return card;
}

double claims_take_share(struct claims *claims, const struct run_info *info,
                         const struct catalog *catalog, size_t device_index)
{
    const struct device *device = &catalog->devices[device_index];
    double share = (double)device->share_num / device->share_den;
    struct claimed_card *card =
        device->kind == DEVICE_GPU && device->id[0] ? find_card(claims, info, device) : NULL;
    if (!card)
        return share;
    bool has_parts = false;
    double new_parts = 0;
    for (size_t i = device_index + 1; i < catalog->device_count; i++) {
        const struct device *part = &catalog->devices[i];
        if (part->kind != DEVICE_GPU_PART || part->parent != device_index)
            continue;
        has_parts = true;
        if (!part->id[0] || is_new(claims, info, part->id))
            new_parts += (double)part->share_num / part->share_den;
    }
    share = has_parts ? new_parts : share - card->share;
    /* Ranks that each see one slice alone are each charged the whole card. */
    share = share < 1 - card->share ? share : 1 - card->share;
    if (share < LEAST_SHARE)
        return 0;
    card->share += share;
    return share;
}

void claims_clear(struct claims *claims)
{
    text_list_clear(&claims->seen);
    free(claims->cards);
    *claims = (struct claims){0};
}
