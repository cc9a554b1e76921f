#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "base/cpu.h"
#include "base/error.h"
#include "recording/layout.h"

#define CASTAGNOLI 0x82f63b78U

/* tables[n][b] is the effect of byte b followed by n zeros, so four bytes go in one step. */
static uint32_t tables[4][256];
static _Atomic bool tables_filled;
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

#ifdef __x86_64__
static bool has_instruction;

ON_TICK CPU_CRC_TARGET static uint32_t by_instruction(uint32_t crc, const uint8_t *bytes,
                                                      size_t count)
{
    uint64_t wide = crc, word;
    for (; count >= sizeof word; count -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        wide = __builtin_ia32_crc32di(wide, word);
    }
    crc = (uint32_t)wide;
    if (count >= 4) {
        uint32_t half;
        memcpy(&half, bytes, sizeof half);
        crc = __builtin_ia32_crc32si(crc, half);
        count -= 4;
        bytes += 4;
    }
    for (; count; count--, bytes++)
        crc = __builtin_ia32_crc32qi(crc, *bytes);
    return crc;
}
#endif

static void fill_tables(void)
{
#ifdef __x86_64__
    if ((has_instruction = cpu_has_crc())) {
        tables_filled = true;
        return;
    }
#endif
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (-(crc & 1) & CASTAGNOLI);
        tables[0][byte] = crc;
    }
    for (int n = 1; n < 4; n++) {
        for (int byte = 0; byte < 256; byte++)
            tables[n][byte] = tables[n - 1][byte] >> 8 ^ tables[0][tables[n - 1][byte] & 0xff];
    }
    tables_filled = true;
}

ON_TICK uint32_t record_checksum(uint32_t previous, const uint8_t *bytes, size_t count)
{
    if (!tables_filled)
        pthread_once(&tables_once, fill_tables);
    uint32_t crc = ~previous;
#ifdef __x86_64__
    if (has_instruction)
        return ~by_instruction(crc, bytes, count);
#endif
    for (; count >= 4; count -= 4, bytes += 4) {
        crc = tables[3][(crc ^ bytes[0]) & 0xff] ^ tables[2][(crc >> 8 ^ bytes[1]) & 0xff] ^
              tables[1][(crc >> 16 ^ bytes[2]) & 0xff] ^ tables[0][crc >> 24 ^ bytes[3]];
    }
    for (; count; count--, bytes++)
        crc = crc >> 8 ^ tables[0][(crc ^ *bytes) & 0xff];
    return ~crc;
}
