/* Samples to bits and back, exactly. Both directions keep the same state, record by record. */
#pragma once

#include "channel/sink.h"

/* Decoding may read this far past a record's end. */
#define CODEC_OVERREAD_BYTES 64

struct codec;

struct codec *codec_create(void);
void codec_destroy(struct codec *codec);

/* -EEXIST if the number is taken. */
int codec_add_source(struct codec *codec, unsigned number, const struct catalog *catalog);

/* Forgets all earlier samples. */
void codec_reset(struct codec *codec);

/* The most that one call of codec_encode can write. */
size_t codec_max_bytes(const struct codec *codec);

size_t codec_encode(struct codec *codec, int64_t time_ns, const struct sample *samples,
                    size_t count, uint8_t *bytes);

/* Returns how many samples there are, or 0 if the bytes are not a record. They last one call. */
size_t codec_decode(struct codec *codec, const uint8_t *bytes, size_t length, int64_t *time_ns,
                    struct sample samples[MAX_SOURCES]);
