/* One jobwatt-stacks and what it writes. It has the job owner's rights, so nothing waits for it. */
#pragma once

#include "format/stacks_file.h"

/* All zero while there is none. */
struct stacks_feed {
    pid_t pid;
    int orders_fd, output_fd; /* -1 once closed */
    int64_t deadline_ns;      /* 0 until it has been told to end */
    char *text;               /* read, and not yet taken */
    size_t length;
};

int stacks_feed_start(struct stacks_feed *feed, unsigned rate_hz, const struct stacks_group *group,
                      struct error *err);

/* Asks it to write the rest and end. */
void stacks_feed_end(struct stacks_feed *feed, int64_t now_ns);

/* Gives the reader what has come, up to the horizon. False once there will be no more. */
bool stacks_feed_read(struct stacks_feed *feed, struct stacks_reader *reader, int64_t horizon_ns,
                      int64_t now_ns);

/* The caller reaps the process. */
void stacks_feed_clear(struct stacks_feed *feed);
