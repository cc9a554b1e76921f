/* Showing something again and again. */
#pragma once

#include "client/client.h"

bool screen_is_terminal(void);

/* The terminal's columns, or those that COLUMNS names; else SIZE_MAX. */
size_t screen_width(void);

/* Between two showings: clears a terminal, and else leaves a line. */
void screen_turn(const struct client *client, bool first);

/* Shows once; then, while it returns 1, again after each --interval. A server's absence is sat out.
 */
typedef int show_fn(struct client *client, const void *self, bool first);
int screen_follow(struct client *client, show_fn *show, const void *self);
