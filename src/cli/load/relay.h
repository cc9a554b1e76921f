/* Joins a host's recording and its annexes, each of which numbers its sources from 0. */
#pragma once

#include "channel/sink.h"

struct relay {
    struct sink to;  /* takes regions too, or none of their three calls */
    bool overflowed; /* a source of an annex found no free number */
    uint64_t taken;
    int numbers[MAX_SOURCES]; /* of the present annex's sources; -1: left out */
};

/* Passes everything on. It comes first. */
struct sink relay_own_sink(struct relay *relay);

/* Passes sources and samples on under free numbers. Ask for it anew for each annex. */
struct sink relay_annex_sink(struct relay *relay);
