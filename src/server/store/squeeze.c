#include "server/store/squeeze.h"

#include <stdlib.h>
#include <zstd.h>

#define ZSTD_LEVEL 3
#define MOST_PLAIN_BYTES (256U << 20)

void squeeze(struct store *store, struct bytes *bytes)
{
    size_t room = ZSTD_compressBound(bytes->size);
    uint8_t *data = bytes->failed ? NULL : malloc(room);
    size_t size = data ? ZSTD_compress(data, room, bytes->data, bytes->size, ZSTD_LEVEL) : 0;
    bool failed = !data || ZSTD_isError(size);
    if (failed)
        store_no_memory(store);
    bytes_clear(bytes);
    *bytes = (struct bytes){data, failed ? 0 : size, room, failed};
}

struct reader unsqueeze(struct reader blob, struct bytes *bytes)
{
    size_t blob_size = (size_t)(blob.end - blob.at);
    unsigned long long size = ZSTD_getFrameContentSize(blob.at, blob_size);
    uint8_t *data = size < MOST_PLAIN_BYTES ? malloc(size + 1) : NULL;
    *bytes = (struct bytes){data};
    if (!data || ZSTD_decompress(data, size, blob.at, blob_size) != size)
        return (struct reader){.bad = true};
    bytes->size = bytes->room = size;
    return bytes_reader(bytes);
}
