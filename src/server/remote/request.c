#include "server/remote/request.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/library.h"
#include "server/remote/link.h"

/* The first byte of a field of protobuf: its number, and how its length is known. */
#define NUMBER_FIELD(number) ((number) << 3)
#define DOUBLE_FIELD(number) ((number) << 3 | 1)
#define NESTED_FIELD(number) ((number) << 3 | 2)

static void put_unsigned(struct bytes *out, uint64_t number)
{
    for (; number > 127; number >>= 7)
        bytes_put(out, &(uint8_t){(uint8_t)number | 128}, 1);
    bytes_put(out, &(uint8_t){(uint8_t)number}, 1);
}

static void put_field(struct bytes *out, int number, const void *data, size_t size)
{
    put_unsigned(out, NESTED_FIELD(number));
    put_unsigned(out, size);
    bytes_put(out, data, size);
}

/* Empties the inner message. */
static void put_message(struct bytes *out, int number, struct bytes *inner)
{
    put_field(out, number, inner->data, inner->size);
    out->failed |= inner->failed;
    inner->size = 0;
}

static void put_sample(struct bytes *out, double value, int64_t at_s)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = htole64(bits);
    put_unsigned(out, DOUBLE_FIELD(1));
    bytes_put(out, &bits, sizeof bits);
    put_unsigned(out, NUMBER_FIELD(2));
    put_unsigned(out, (uint64_t)at_s * 1000);
}

void write_request_add(struct bytes *request, const char *site, const struct remote_content *of,
                       const struct track *track, int64_t hour_s)
{
    char step[24];
    snprintf(step, sizeof step, "%" PRId64, track->step_s);
    struct curve_unit unit = curve_unit_of(track->quantity);
    /* In order of their names, and none empty. */
    const char *const labels[][2] = {{"__name__", REMOTE_METRIC},
                                     {"cluster", of->cluster},
                                     {"device", track->device},
                                     {"job_id", of->job},
                                     {"node", of->node},
                                     {"of", ledger_quantity_names[track->quantity]},
                                     {"part", of->label},
                                     {"site", site},
                                     {"step", step},
                                     {"unit", unit.name}};
    struct bytes series = {0}, inner = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(labels); i++) {
        if (!labels[i][1][0])
            continue;
        put_field(&inner, 1, labels[i][0], strlen(labels[i][0]));
        put_field(&inner, 2, labels[i][1], strlen(labels[i][1]));
        put_message(&series, 1, &inner);
    }
    size_t labels_size = series.size;
    for (int64_t i = 0; i < HOUR_S / track->step_s; i++) {
        if (!track->values[i])
            continue;
        /* So that 3 tenths is 0.3, which a store codes in few bytes. */
        double value = (double)(track->values[i] - 1);
        value = unit.scale < 1 ? value / (1 / unit.scale) : value * unit.scale;
        put_sample(&inner, value, hour_s + i * track->step_s);
        put_message(&series, 2, &inner);
    }
    if (series.size > labels_size || series.failed)
        put_message(request, 1, &series);
    bytes_clear(&series);
    bytes_clear(&inner);
}

#ifdef JOBWATT_SNAPPY
#include <snappy-c.h>

#define SNAPPY_CALLS(X) X(snappy_max_compressed_length) X(snappy_compress)
#define SYMBOL(name) {offsetof(struct snappy, name), {#name}},

static struct snappy {
    SNAPPY_CALLS(LIBRARY_POINTER)
} snappy;

int write_request_prepare(struct error *err)
{
    static const struct symbol symbols[] = {SNAPPY_CALLS(SYMBOL)};
    return library_require("libsnappy.so.1", symbols, ARRAY_LENGTH(symbols), ARRAY_LENGTH(symbols),
                           &snappy, err);
}

void write_request_finish(struct bytes *request)
{
    size_t size = snappy.snappy_max_compressed_length(request->size);
    char *data = request->failed ? NULL : malloc(size);
    bool done = data && snappy.snappy_compress((const char *)request->data, request->size, data,
                                               &size) == SNAPPY_OK;
    bytes_clear(request);
    *request = (struct bytes){(uint8_t *)data, size, size, !done};
}
#else
int write_request_prepare(struct error *err)
{
    return error_set(err, -ENOTSUP, "this jobwatt-server was built without libsnappy");
}

void write_request_finish(struct bytes *request)
{
    request->failed = true;
}
#endif
