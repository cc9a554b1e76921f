/*
 * In place of libcurl's transfers, so that no input can lead to a network. No other library can be
 * loaded. A part named as the URL's path is the answer, and a name that ends in * is a prefix. It
 * may begin with "HTTP STATUS", headers and an empty line.
 */
#pragma once

#include "support/fuzz.h"

/* A request for any other fails the check. */
#define OUTSIDE_URL "https://service.invalid"

void outside_answer_from(const struct input *input);
