/* The kernel's network interfaces, and which of them show traffic that nothing else counts. */
#pragma once

#include "source/source.h"

#define MOST_INTERFACES 64

/* The first columns of each half of /proc/net/dev. */
enum interface_column {
    COLUMN_RX_BYTES,
    COLUMN_RX_PACKETS,
    COLUMN_RX_ERRORS,
    COLUMN_RX_DROPPED,
    COLUMN_TX_BYTES,
    COLUMN_TX_PACKETS,
    COLUMN_TX_ERRORS,
    COLUMN_TX_DROPPED,
    INTERFACE_COLUMNS,
};

struct interface {
    char name[32];
    uint64_t columns[INTERFACE_COLUMNS];
    struct nic_link link;
};

/* Reads the next interface of /proc/net/dev, and moves the cursor past it. False at the end. */
bool interface_scan(const char **cursor, struct interface *interface);

/* From the text of /proc/net/dev. Returns how many it chose, and warns if more were due. */
size_t interfaces_choose(const struct source_context *context, const char *text,
                         struct interface chosen[MOST_INTERFACES], struct text_list *warnings);
