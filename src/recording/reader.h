/* Reads a recording front to back, in memory that does not grow with its length. */
#pragma once

#include "channel/sink.h"
#include "recording/run_info.h"

#define RECORDING_MAX_DAMAGE_MIB 256

/* A file, and any bytes that follow it in memory. Both stay the caller's; fd may be -1. */
struct recording_input {
    int fd;
    const uint8_t *unsaved;
    size_t unsaved_count;
};

struct recording_outcome {
    bool complete; /* it has its end record */
    struct run_end end;
    unsigned damaged_places; /* a torn tail is not one */
    uint64_t first_damage_at;
    bool gave_up; /* on damage longer than RECORDING_MAX_DAMAGE_MIB, and all after it */
    const struct rank_info *ranks; /* the reader's, until it is destroyed */
    size_t rank_count;
};

struct recording_reader;

/* Whether the file begins as a recording does. */
bool recording_is_one(int fd);

/* Reads the header into info. The error gives the cause, and leaves naming the file to the caller.
 */
int recording_reader_open(const struct recording_input *input, struct run_info *info,
                          struct recording_reader **result, struct error *err);

/* Feeds the sink all that can be read. Fails only if the system does. */
int recording_reader_replay(struct recording_reader *reader, const struct sink *sink,
                            struct recording_outcome *outcome, struct error *err);

void recording_reader_destroy(struct recording_reader *reader);
