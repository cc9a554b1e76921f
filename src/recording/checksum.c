#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"
#include "recording/layout.h"

#define CASTAGNOLI 0x82f63b78U

/* tables[n][b] is the effect of byte b followed by n zeros, so four bytes go in one step. */
static uint32_t tables[4][256];
static _Atomic bool tables_filled;
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

static void fill_tables(void)
{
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
    for (; count >= 4; count -= 4, bytes += 4) {
        crc = tables[3][(crc ^ bytes[0]) & 0xff] ^ tables[2][(crc >> 8 ^ bytes[1]) & 0xff] ^
              tables[1][(crc >> 16 ^ bytes[2]) & 0xff] ^ tables[0][crc >> 24 ^ bytes[3]];
    }
    for (; count; count--, bytes++)
        crc = crc >> 8 ^ tables[0][(crc ^ *bytes) & 0xff];
    return ~crc;
}
