/* The recordings of a run, known by their headers: files can be renamed and copied. */
#pragma once

#include "recording/reader.h"

struct listed_recording {
    char *path;
    const struct recording_input *input; /* NULL: read the path */
    size_t place;                        /* which of the merged folders has it */
    char host[sizeof((struct host_info *)0)->name];
    unsigned round, annex;
    int64_t anchor_unix_ns;
    int64_t owner_unix_ns; /* the anchor of the host's own recording that it belongs to */
};

struct recording_list {
    struct listed_recording *items;
    size_t count;
};

/* Reads the header into info too. The error names the file. */
int recording_list_add(struct recording_list *list, const char *path,
                       const struct recording_input *input, size_t place, struct run_info *info,
                       struct error *err);

/* Adds a folder's recordings, or one file. Says in `failures` why any cannot be read. */
void recording_list_add_place(struct recording_list *list, const char *path, size_t place,
                              struct text_list *failures);

/*
 * Orders them by round and host, each annex after its host's own recording, and drops copies: with
 * a warning, unless they come from different places.
 */
void recording_list_settle(struct recording_list *list, struct text_list *warnings);

/* How many annexes follow a host's own recording. */
size_t recording_list_annexes(const struct recording_list *list, size_t own);

void recording_list_clear(struct recording_list *list);

struct opened_recording {
    struct recording_reader *reader;
    struct run_info info;
    int fd;
};

/* The error names the file. Close it only after success. */
int listed_open(const struct listed_recording *listed, struct opened_recording *opened,
                struct error *err);
void listed_close(struct opened_recording *opened);
