/* The node's devices as the sources announce them, and what they have read since the last tick. */
#pragma once

#include "agent/books/trail.h"
#include "analysis/attribution/meter.h"
#include "base/sysroot.h"
#include "channel/sink.h"

#define MAX_SOCKETS 16
#define KEY_BYTES 192

/* A channel that is no meter. */
struct tap {
    struct channel channel;
    size_t place; /* in its source's readings */
    struct counter counter;
    struct reading value;  /* a counter's gain, or a peak, in this interval; a gauge's latest */
    struct reading before; /* a gauge's value when the interval began */
};

struct feed {
    char name[24];
    enum source_state state;
    char *reason; /* NULL if all is well */
    unsigned unseen;
    bool is_announced;
    bool is_slow; /* a BMC, which no tick waits for */
    int64_t period_ns, read_ns;
    struct tap *taps;
    size_t tap_count;
};

/* A device with a meter. */
struct instrument {
    struct meter meter;
    struct draw draw; /* in this interval */
    uint64_t total_uj;
    unsigned feed;
    long energy_place, power_place; /* -1 if it has none */
    bool drawn;
    bool counted;        /* it is the best of its kind */
    unsigned socket;     /* the pool that a counted CPU meter goes to */
    const char *trouble; /* the latest */
    uint64_t slicing;    /* of a card, when it was announced */
    struct device device;
};

/* The least that a job can hold: a card, or a slice, die or partition of one. */
struct gpu {
    struct device device;
    size_t instrument;                                                     /* its card's */
    const struct tap *util, *mem_util, *mem_used, *mem_peak, *temperature; /* each may be NULL */
    const struct tap *throttled, *slowed;
    const struct tap *profiling; /* the first of its taps for that; see hardware.c */
};

struct core {
    const struct tap *busy; /* NULL for a number that no CPU has */
    int package;            /* -1 if unknown */
    unsigned socket;        /* its pool */
    size_t instrument;      /* its own meter, plus one */
};

struct nic {
    char name[48];
    const struct tap *taps[2]; /* sent, received */
    const struct tap *packets[2];
    uint64_t totals[2];
    struct trail trails[2];
};

/* From the state file, until the source that it belongs to is announced. */
struct saved_meter {
    char key[KEY_BYTES];
    struct meter_memory memory;
    uint64_t total_uj;
};

struct hardware {
    const struct sysroot *root;
    unsigned curve_step_s;
    struct feed feeds[MAX_SOURCES]; /* by the source's number; all zero until it is announced */
    unsigned feed_count;            /* none beyond has been */
    struct instrument *instruments;
    size_t instrument_count;
    struct gpu *gpus;
    size_t gpu_count;
    struct core *cores; /* by number */
    size_t core_count;
    struct nic *nics;
    size_t nic_count;
    const struct tap *busy, *memory;
    uint64_t mem_total_bytes;
    char chassis[128]; /* the ids of those whose meters Redfish reads */

    /* Pools of CPU energy: one for each socket, or one for all if meters and cores do not match. */
    unsigned socket_count, metered_sockets;
    unsigned socket_cores[MAX_SOCKETS];
    bool gpu_covers_cpu, has_core_meters, choice_due;
    unsigned generation; /* rises when devices or pools change */

    struct saved_meter *saved;
    size_t saved_count;
    int64_t saved_shift_ns;
    bool rebooted;
};

#define EACH_INSTRUMENT(name, hardware)                        \
    for (struct instrument * (name) = (hardware)->instruments; \
         (name) && (name) < (hardware)->instruments + (hardware)->instrument_count; (name)++)

/* A source that does not fit in memory is left out, with a line in the log. */
void hardware_add(struct hardware *hardware, unsigned source, const struct catalog *catalog,
                  bool is_slow);
void hardware_feed(struct hardware *hardware, int64_t time_ns, const struct sample *sample);

/* Sets every instrument's draw. Call hardware_advance when the interval has been booked. */
void hardware_draw(struct hardware *hardware, int64_t begin_ns, int64_t end_ns);
void hardware_advance(struct hardware *hardware, int64_t end_ns);

/* Of the counted meters of one kind, together. */
struct kind_draw {
    struct energy energy;
    uint64_t gap_ns;
    unsigned count, working;
    bool timely, goes_on;
};

/* With a negative socket, of all. */
struct kind_draw hardware_draw_of(const struct hardware *hardware, enum device_kind kind,
                                  long socket);

/* Whether every card is still sliced as when it was announced. Logs those that are not. */
bool hardware_slices_hold(const struct hardware *hardware);

/* The caller frees the list. */
int hardware_save(const struct hardware *hardware, struct saved_meter **saved, size_t *count);
int hardware_sensors(const struct hardware *hardware, struct ledger_sensor **sensors,
                     size_t *count);

void hardware_clear(struct hardware *hardware);

/* Whether the node has the source and it is wanted, even if it does not work. */
static inline bool feed_is_present(const struct feed *feed)
{
    return feed->is_announced && feed->state != SOURCE_ABSENT && feed->state != SOURCE_EXCLUDED;
}

static inline uint64_t tap_value(const struct tap *tap)
{
    return tap && tap->value.valid ? tap->value.raw : LEDGER_UNKNOWN;
}

/* The mean of a gauge's values at the interval's two ends. */
static inline double tap_mean(const struct tap *tap)
{
    if (!tap || !tap->value.valid)
        return NAN;
    return ((double)tap->value.raw + (double)(tap->before.valid ? tap->before : tap->value).raw) /
           2;
}
