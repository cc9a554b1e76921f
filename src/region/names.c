/* A pool's names, shared by its processes. Any bytes become a printable name of their own. */
#include <string.h>

#include "region/pool.h"

#define INDEX_SLOTS (2 * POOL_NAMES)
#define DIGEST_BYTES 9

static const char digits[] = "0123456789abcdef";

static uint32_t hash(const char *text)
{
    uint32_t sum = 2166136261U;
    for (; *text; text++)
        sum = (sum ^ (unsigned char)*text) * 16777619U;
    return sum;
}

/* Of the printable UTF-8 character here; 0 if there is none. */
static size_t character_length(const unsigned char *at)
{
    if (at[0] < 0x80)
        return at[0] >= ' ' && at[0] != 0x7f;
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (at[0] < 0xc0 || at[0] > 0xf4)
        return 0;
    size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    uint32_t code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    return code >= least[length] && code <= 0x10ffff && code >> 11 != 0x1b ? length : 0;
}

/* A name that is cut ends with a digest of the whole, lest two names become one. */
static void make_printable(const char *text, char out[POOL_NAME_BYTES])
{
    const unsigned char *at = (const unsigned char *)(text && *text ? text : "(unnamed)");
    size_t used = 0, cut = 0;
    while (*at) {
        size_t length = character_length(at);
        if (used + (length ? length : 4) >= POOL_NAME_BYTES)
            break;
        if (length)
            memcpy(out + used, at, length);
        else
            memcpy(out + used, (char[]){'\\', 'x', digits[*at >> 4], digits[*at & 15]}, 4);
        used += length ? length : 4;
        at += length ? length : 1;
        cut = used + DIGEST_BYTES < POOL_NAME_BYTES ? used : cut;
    }
    if (*at && text) {
        used = cut;
        out[used++] = '~';
        for (uint32_t sum = hash(text); used < cut + DIGEST_BYTES; sum <<= 4)
            out[used++] = digits[sum >> 28];
    }
    out[used] = '\0';
}

uint32_t pool_name_number(struct mark_pool *pool, const char *text)
{
    char printable[POOL_NAME_BYTES];
    make_printable(text, printable);
    uint32_t start = hash(printable), mine = NO_NUMBER;
    for (uint32_t step = 0; step < INDEX_SLOTS; step++) {
        _Atomic uint32_t *slot = &pool->name_index[(start + step) % INDEX_SLOTS];
        uint32_t found = *slot;
        if (!found && mine == NO_NUMBER) {
            if (pool->header.name_count >= POOL_NAMES ||
                (mine = pool->header.name_count++) >= POOL_NAMES)
                return NO_NUMBER;
            memcpy(pool->names[mine].text, printable, strlen(printable) + 1);
        }
        if (!found && atomic_compare_exchange_strong(slot, &found, mine + 1))
            return mine;
        found = (found - 1) % POOL_NAMES;
        if (strncmp(pool->names[found].text, printable, POOL_NAME_BYTES) == 0)
            return found;
    }
    return NO_NUMBER;
}
