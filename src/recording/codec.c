#include "recording/codec.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"

#define INLINED __attribute__((always_inline)) static inline

#define MASK_ORDER 8
#define FEW_RECORDS 256
#define MAX_CODE_BYTES 17 /* 65 bits of length, 63 of value and one of validity */

/*
 * A gauge is expected to repeat its value, and a counter its step. Only the miss is stored, in an
 * exponential Golomb code whose order follows the size of recent misses.
 */
struct predictor {
    uint64_t value, step;
    unsigned level; /* sixteen times the usual length of a miss in bits */
    /* Masks, 0 or -1. A counter has a step from its second value on. */
    int8_t is_counter, has_step;
};

struct coded_source {
    size_t count;
    struct predictor time;
    struct predictor *channels;
    struct reading *readings;
};

struct codec {
    struct coded_source sources[MAX_SOURCES];
    uint64_t known, last_mask;
    size_t channel_total;
    unsigned decoded; /* records, up to FEW_RECORDS */
    bool has_bit_instructions;
};

struct bit_writer {
    uint8_t *at;
    uint64_t pending;
    unsigned count;
};

struct bit_reader {
    const uint8_t *bytes;
    size_t position;
};

static inline unsigned bit_length(uint64_t value)
{
    return (63 ^ (unsigned)__builtin_clzll(value | 1)) + (value != 0);
}

static inline uint64_t low_bits(uint64_t value, unsigned count)
{
    return value & ((UINT64_C(1) << count) - 1);
}

static inline void put_bits(struct bit_writer *out, uint64_t value, unsigned count)
{
    while (count) {
        unsigned part = count < 48 ? count : 48;
        out->pending |= low_bits(value, part) << out->count;
        for (out->count += part; out->count >= 8; out->count -= 8, out->pending >>= 8)
            *out->at++ = (uint8_t)out->pending;
        value >>= part;
        count -= part;
    }
}

/* At least 57 bits. */
static inline uint64_t peek_bits(const struct bit_reader *in)
{
    uint64_t word;
    memcpy(&word, in->bytes + (in->position >> 3), sizeof word);
    return le64toh(word) >> (in->position & 7);
}

static inline uint64_t get_bits(struct bit_reader *in, unsigned count)
{
    uint64_t value = low_bits(peek_bits(in), count);
    in->position += count;
    return value;
}

ON_TICK static void put_code(struct bit_writer *out, uint64_t value, unsigned order)
{
    unsigned excess = bit_length(value >> order);
    put_bits(out, 0, excess);
    put_bits(out, 1, 1);
    put_bits(out, value, excess ? order + excess - 1 : order);
}

static uint64_t get_long_code(struct bit_reader *in, unsigned order)
{
    unsigned excess = 0;
    while (!get_bits(in, 1) && order + excess < 64)
        excess++;
    unsigned count = (excess ? order + excess - 1 : order) & 63;
    uint64_t value = get_bits(in, count / 2);
    value |= get_bits(in, count - count / 2) << count / 2;
    return value | (uint64_t)(excess != 0) << count;
}

/* Gives the value's bit_length too. */
INLINED uint64_t get_code(struct bit_reader *in, unsigned order, unsigned *length)
{
    uint64_t bits = peek_bits(in);
    uint64_t excess = (unsigned)__builtin_ctzll(bits | UINT64_C(1) << 57), leading_one = ~bits & 1;
    uint64_t count = order + excess - leading_one;
    if (__builtin_expect(excess + count >= 57, 0)) {
        struct bit_reader copy = *in; /* keeps the caller's in registers */
        uint64_t value = get_long_code(&copy, order);
        in->position = copy.position;
        *length = bit_length(value);
        return value;
    }
    in->position += excess + 1 + count;
    uint64_t value = low_bits(bits >> 1 >> excess, (unsigned)count) | leading_one << count;
    *length = 63 ^ (unsigned)__builtin_clzll(2 * value + 1);
    return value;
}

static inline void learn(struct predictor *predictor, uint64_t value, unsigned miss_length)
{
    predictor->step = (value - predictor->value) & (uint64_t)(int64_t)predictor->has_step;
    predictor->value = value;
    predictor->has_step = predictor->is_counter;
    /* Rounding down keeps the level under 64 * 16, and so the order under 64. */
    predictor->level = 3 * predictor->level / 4 + 4 * miss_length;
}

ON_TICK static void put_value(struct bit_writer *out, struct predictor *predictor, uint64_t value)
{
    uint64_t difference = value - predictor->value - predictor->step;
    uint64_t miss = difference << 1 ^ -(difference >> 63);
    put_code(out, miss, predictor->level / 16);
    learn(predictor, value, bit_length(miss));
}

INLINED uint64_t get_value(struct bit_reader *in, struct predictor *predictor)
{
    unsigned length;
    uint64_t miss = get_code(in, predictor->level / 16, &length);
    uint64_t value = predictor->value + predictor->step + (miss >> 1 ^ -(miss & 1));
    learn(predictor, value, length);
    return value;
}

struct codec *codec_create(void)
{
    return calloc(1, sizeof(struct codec));
}

void codec_destroy(struct codec *codec)
{
    for (size_t i = 0; codec && i < MAX_SOURCES; i++) {
        free(codec->sources[i].channels);
        free(codec->sources[i].readings);
    }
    free(codec);
}

int codec_add_source(struct codec *codec, unsigned number, const struct catalog *catalog)
{
    struct coded_source *source = &codec->sources[number];
    if (source->channels || source->readings)
        return -EEXIST;
    if (!catalog->channel_count)
        return 0;
    source->channels = calloc(catalog->channel_count, sizeof *source->channels);
    source->readings = calloc(catalog->channel_count, sizeof *source->readings);
    if (!source->channels || !source->readings)
        return -ENOMEM;
    source->count = catalog->channel_count;
    source->time.is_counter = -1;
    for (size_t i = 0; i < source->count; i++)
        source->channels[i].is_counter = catalog->channels[i].kind == CHANNEL_COUNTER ? -1 : 0;
    codec->known |= UINT64_C(1) << number;
    codec->channel_total += source->count;
    return 0;
}

void codec_reset(struct codec *codec)
{
    codec->last_mask = 0;
    for (struct coded_source *source = codec->sources; source < codec->sources + MAX_SOURCES;
         source++) {
        source->time = (struct predictor){.is_counter = -1};
        for (size_t i = 0; i < source->count; i++)
            source->channels[i] = (struct predictor){.is_counter = source->channels[i].is_counter};
    }
}

size_t codec_max_bytes(const struct codec *codec)
{
    return (codec->channel_total + 3) * MAX_CODE_BYTES;
}

ON_TICK size_t codec_encode(struct codec *codec, int64_t time_ns, const struct sample *samples,
                            size_t count, uint8_t *bytes)
{
    uint64_t mask = 0;
    bool all_valid = true;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        mask |= UINT64_C(1) << sample->source;
        for (size_t i = 0; i < codec->sources[sample->source].count; i++)
            all_valid &= sample->readings[i].valid;
    }
    struct bit_writer out = {.at = bytes};
    put_bits(&out, all_valid, 1);
    put_bits(&out, mask == codec->last_mask, 1);
    if (mask != codec->last_mask)
        put_code(&out, mask, MASK_ORDER);
    codec->last_mask = mask;
    put_value(&out, &codec->sources[samples[0].source].time, (uint64_t)time_ns);

    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        struct coded_source *source = &codec->sources[sample->source];
        for (size_t i = 0; i < source->count; i++) {
            if (!all_valid)
                put_bits(&out, sample->readings[i].valid, 1);
            if (sample->readings[i].valid)
                put_value(&out, &source->channels[i], sample->readings[i].raw);
        }
    }
    put_bits(&out, 0, -out.count & 7);
    return (size_t)(out.at - bytes);
}

INLINED bool get_readings(struct bit_reader *in, size_t end, const struct coded_source *source,
                          bool all_valid)
{
    struct predictor *predictor = source->channels;
    struct reading *reading = source->readings, *last = reading + source->count;
    for (; reading < last && in->position <= end; predictor++, reading++) {
        bool valid = all_valid || get_bits(in, 1);
        *reading = (struct reading){valid ? get_value(in, predictor) : 0, valid};
    }
    return reading == last;
}

INLINED size_t decode(struct codec *codec, const uint8_t *bytes, size_t length, int64_t *time_ns,
                      struct sample samples[MAX_SOURCES])
{
    struct bit_reader in = {.bytes = bytes};
    bool all_valid = get_bits(&in, 1);
    if (!get_bits(&in, 1))
        codec->last_mask = get_code(&in, MASK_ORDER, &(unsigned){0});
    uint64_t mask = codec->last_mask;
    if (!mask || mask & ~codec->known)
        return 0;
    *time_ns = (int64_t)get_value(&in, &codec->sources[__builtin_ctzll(mask)].time);

    size_t count = 0, end = length * 8;
    for (; mask; mask &= mask - 1) {
        unsigned number = (unsigned)__builtin_ctzll(mask);
        struct coded_source *source = &codec->sources[number];
        /* Two copies of the loop, so that the usual one has no test for validity. */
        if (!(all_valid ? get_readings(&in, end, source, true)
                        : get_readings(&in, end, source, false)))
            return 0;
        samples[count++] = (struct sample){number, source->readings};
    }
    return (in.position + 7) / 8 == length ? count : 0;
}

#ifdef __x86_64__
CPU_BITS_TARGET static size_t decode_faster(struct codec *codec, const uint8_t *bytes,
                                            size_t length, int64_t *time_ns,
                                            struct sample samples[MAX_SOURCES])
{
    return decode(codec, bytes, length, time_ns, samples);
}
#endif

size_t codec_decode(struct codec *codec, const uint8_t *bytes, size_t length, int64_t *time_ns,
                    struct sample samples[MAX_SOURCES])
{
#ifdef __x86_64__
    if (codec->has_bit_instructions)
        return decode_faster(codec, bytes, length, time_ns, samples);
#endif
    /* Asking may cost more than a short recording does. */
    if (codec->decoded < FEW_RECORDS && ++codec->decoded == FEW_RECORDS)
        codec->has_bit_instructions = cpu_has_bit_instructions();
    return decode(codec, bytes, length, time_ns, samples);
}
