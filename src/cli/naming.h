/* What a run is called, where the user does not say. */
#pragma once

#include "source/source.h"

/* The program's name; for an interpreter, its script's or module's, without the extension. */
void naming_app(char *const *argv, char *app, size_t size);

/* The scheduler's job id, or else the local time. */
void naming_run_id(const struct source_context *context, char *run_id, size_t size);

/* As it could be typed into a shell, cut to fit. */
void naming_command(char *const *argv, char *line, size_t size);

/* A name as one harmless part of a path: no slash, no leading dot, at most 200 bytes. */
#define NAMING_FILE_BYTES 201
void naming_file(const char *name, char file[NAMING_FILE_BYTES]);
