/* Appends to a recording. What the disk refuses is kept in memory and offered to it again. */
#pragma once

#include "channel/sink.h"
#include "recording/run_info.h"

struct recording_writer;

/* Writes the header. The descriptor stays the caller's; with -1, everything stays in memory. */
struct recording_writer *recording_writer_create(int fd, const struct run_info *info);
void recording_writer_destroy(struct recording_writer *writer);

struct sink recording_writer_sink(struct recording_writer *writer);

/* A rank has joined, or ended. Not at the same time as a call of the sink. */
void recording_writer_add_rank(struct recording_writer *writer, const struct rank_info *rank);

/* How the command ended; call it before the sink's stop. */
void recording_writer_set_exit(struct recording_writer *writer, int exit_status, int signal);

/* Adds the record that marks the run complete. Fails if some of the recording is not on disk. */
int recording_writer_finish(struct recording_writer *writer);

/* The bytes that follow those on disk. */
const uint8_t *recording_writer_unsaved(const struct recording_writer *writer, size_t *count);
