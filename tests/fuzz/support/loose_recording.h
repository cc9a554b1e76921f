/*
 * A recording as lines, which get their lengths and checksums here:
 *   @ TIME SOURCE: VALUE VALUE - ...   samples, for the real coder; "-" is an invalid reading
 *   ( TIME NAME THREAD RANK            a region's begin; ")" is its end
 *   #BYTES                             samples, as they are coded
 *   =                                  a sync mark
 *   !BYTES                             damage: bytes with no frame
 * Any other line is an event.
 */
#pragma once

#include "support/fuzz.h"

/* Writes each part as a file; those named *.jwr as recordings. */
void loose_write_parts(const struct input *input);

void loose_write(const char *name, const char *lines, size_t size);
