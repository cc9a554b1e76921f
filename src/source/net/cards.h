/* Finds the Cassini NICs and the RDMA ports of a node, or of a copy of its sysfs folders. */
#pragma once

#include "source/source.h"

#define MOST_CARDS 256

struct card {
    char name[48];
    struct nic_link link;
    char *folder; /* a Cassini's telemetry, or a port's own folder */
};

struct cards {
    struct card *items;
    size_t count;
};

/*
 * Each adds what it finds, and fails only for want of memory. They take the class's folder, a
 * card's, or one that lies between that and the counters.
 */
int cards_find_cassini(const char *folder, struct cards *cards);
int cards_find_rdma(const char *folder, struct cards *cards);

void cards_clear(struct cards *cards);

/* Where a counter is, below the card's folder. */
void card_counter_path(const struct card *card, const char *counter, char path[PATH_MAX]);

/* Reads an open counter. The time is the driver's stamp, or 0. */
bool card_read_counter(int fd, uint64_t *value, int64_t *unix_ns);
