/* Blobs that are kept for long, compressed with zstd. Failures go to the transaction. */
#pragma once

#include "server/store/internal.h"

/* Replaces the bytes by their compressed form. */
void squeeze(struct store *store, struct bytes *bytes);

/* Fills empty bytes, and gives a reader of them, which is bad if the blob is. */
struct reader unsqueeze(struct reader blob, struct bytes *bytes);
