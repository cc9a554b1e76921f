/*
 * Work that may be slow or hang, done on a thread that lasts only as long. The owner embeds the
 * errand in its data, and touches that data only while the errand is idle.
 */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct errand {
    void (*work)(struct errand *errand);
    void (*release)(struct errand *errand); /* frees the data, and the errand with it */
    pthread_mutex_t mutex;
    struct wakeup wakeup;
    bool busy, abandoned;
};

void errand_init(struct errand *errand, void (*work)(struct errand *),
                 void (*release)(struct errand *));

/* While it is idle. False if there is no thread for it. */
bool errand_start(struct errand *errand);

/* Whether it is idle, or becomes so in that time. */
bool errand_wait(struct errand *errand, int64_t patience_ns);

/* Has it released once its work is done. Does not wait. */
void errand_abandon(struct errand *errand);
