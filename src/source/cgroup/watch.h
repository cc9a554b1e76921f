/* Learns from inotify when groups come and go, so that folders need not be listed at each tick. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum watch_purpose {
    WATCH_SEARCH = 1, /* a scheduler's own group may appear there */
    WATCH_LIST = 2,   /* jobs or steps may */
};

struct watches {
    int fd; /* negative where inotify cannot be had */
    struct watch {
        int id;
        unsigned purposes;
    } * items;
    size_t count;
    unsigned stirred; /* purposes for which something has happened, or cannot be watched */
};

void watches_open(struct watches *watches);
void watches_close(struct watches *watches);

/* A round of watching: what is not added again between these two is watched no more. */
void watches_begin(struct watches *watches, enum watch_purpose purpose);
void watches_add(struct watches *watches, const char *path, enum watch_purpose purpose);
void watches_end(struct watches *watches);

/* Takes in the events, without waiting. */
void watches_drain(struct watches *watches);
