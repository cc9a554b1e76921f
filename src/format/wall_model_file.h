/* A wall model as an INI file, and as one line for a recording to keep. */
#pragma once

#include <stdio.h>

#include "analysis/wall/model.h"

#define WALL_MODEL_LINE_BYTES 512

int wall_model_read(const char *path, struct wall_model *model, struct error *err);

/* `origin` is one line that says where the model came from. */
void wall_model_write(const struct wall_model *model, const char *origin, FILE *out);

void wall_model_to_line(const struct wall_model *model, char line[WALL_MODEL_LINE_BYTES]);
int wall_model_from_line(const char *line, struct wall_model *model, struct error *err);
