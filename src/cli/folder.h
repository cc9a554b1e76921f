/* The results folder: DIR/APP/ID/, with a recording for each host. */
#pragma once

#include <limits.h>

#include "recording/run_info.h"

#define RECORDING_SUFFIX ".jwr"

bool folder_is_recording_name(const char *path);

/* Joins two parts of a path. False if that is too long. path may be the first part. */
bool folder_join(char path[PATH_MAX], const char *folder, const char *name);

/* What the hosts or rounds of one run know each other by. */
struct folder_claim {
    const char *key;
    bool repeats; /* a later launch may have the same key */
};

/*
 * Makes the run's folder, or with a claim joins the one that has it, and returns the descriptor of
 * a new recording there. A run id that another run has gets "_2", "_3" and so on.
 */
int folder_create_run(const char *out, const struct folder_claim *claim, struct run_info *info,
                      char path[PATH_MAX], struct error *err);

/* Returns a descriptor of a new recording, for writing and reading. */
int folder_create_recording(const char *folder, const struct run_info *info, struct error *err);

void folder_recording_name(const struct run_info *info, char name[NAME_MAX + 1]);
/* False if that is too long. */
bool folder_recording_path(const char *folder, const struct run_info *info, char path[PATH_MAX]);

/* Takes back both, for a run that never began. */
void folder_remove_run(const char *folder, const struct run_info *info);

/* The names of the recordings in a folder, in order. */
int folder_list_recordings(const char *folder, struct text_list *names);

/* The folder itself if it is a run's, or else the run below it that started last. */
int folder_find_run(const char *top, char path[PATH_MAX], struct error *err);

/* Writes a file so that readers see all of it or none. */
int folder_replace_file(const char *folder, const char *name, const void *bytes, size_t count);

/* The path of a file that goes with a recording, and has another ending. False if too long. */
bool folder_beside_recording(const char *recording_path, const char *ending, char path[PATH_MAX]);
