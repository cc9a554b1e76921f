/* The frame that writer and reader share; docs/formats.md describes it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define RECORDING_MAGIC "jobwatt"
#define RECORDING_MAGIC_BYTES 8 /* the last is the version */
#define RECORDING_VERSION 1

/* Stands between records. Nothing after it depends on the samples before it. */
#define SYNC_MARK "\0\xa7jwsync"
#define SYNC_MARK_BYTES 8
#define RECORDS_PER_SYNC 1024
#define MARKS_PER_SYNC 65536

#define MAX_RECORD_BYTES (16U << 20)
#define MAX_HEAD_BYTES 4
#define CHECKSUM_BYTES 4

/* An event is one of these letters and a JSON object. Readers pass over other letters. */
enum event {
    EVENT_HEADER = 'H',
    EVENT_SOURCE = 'S',
    EVENT_START = 'B',
    EVENT_RANK = 'R',
    EVENT_STOP = 'X',
    EVENT_END = 'E',
    /* These hold no JSON; see mark_codec.h. */
    EVENT_NAME = 'N',
    EVENT_MARKS = 'M',
    EVENT_LOSS = 'L',
};

/* CRC-32C, continued from the previous record's so that a lost record is noticed too. */
uint32_t record_checksum(uint32_t previous, const uint8_t *bytes, size_t count);
