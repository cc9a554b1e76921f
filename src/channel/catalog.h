/* What one source found: its devices, their channels, and what the user should know. */
#pragma once

#include "base/text.h"
#include "channel/nic.h"

enum device_kind {
    /* The meters that totals are made of. */
    DEVICE_CPU,  /* a socket, or a die with a meter of its own */
    DEVICE_DRAM, /* a socket's memory */
    DEVICE_GPU,  /* a card: the smallest unit with a power meter of its own */
    DEVICE_NODE, /* everything in the node */

    DEVICE_GPU_PART, /* a MIG slice, die or partition that the job holds; it has no meter */
    DEVICE_CORE,     /* one logical CPU, named cpuN */
    DEVICE_DETAIL,   /* shown apart and added to nothing: psys, a nested rail, a thermometer */
    DEVICE_SYSTEM,   /* the operating system's counters for the whole node */
    DEVICE_JOB,      /* the command's processes */
    DEVICE_NIC,      /* a network card, port or interface */
    DEVICE_MOUNT,    /* a network file system, whose type is its model */
};

#define DEVICE_KINDS (DEVICE_MOUNT + 1)

#define METERED_KINDS (DEVICE_NODE + 1)

extern const char *const device_kind_names[DEVICE_KINDS];

/* Where several sources meter one kind of device, the first rank that gave readings counts. */
enum rank {
    RANK_BEST,
    RANK_PERF,
    RANK_HWMON_COUNTER,
    RANK_CRAY,
    RANK_HWMON_GAUGE,
    RANK_AGENT, /* not a whole meter: the job's share of one, as the node's agent tells it */
    RANK_COUNT,
};

struct device {
    enum device_kind kind;
    enum rank rank;
    char name[48];  /* short, for tables: package-0, gpu3 */
    char id[96];    /* a GPU's or slice's UUID; its PCI address if it has none */
    char pci[20];   /* 0000:3b:00.0 */
    char model[64]; /* NVIDIA H100 80GB HBM3 */
    size_t parent;  /* of a DEVICE_GPU_PART: its card, which comes before it */
    /*
     * The part of the card's energy that is the job's: 1/1 unless the card is divided, when the
     * parts' shares, over the same denominator, add up to the card's. A card that is not the job's
     * has 0/1 and needs no channels.
     */
    uint32_t share_num, share_den;
    uint64_t mem_total_bytes; /* 0 if unknown */
    bool includes_cpu;        /* an APU, whose meter covers the CPU cores too */
    /* How a scheduler names a GPU, or a part of one. Recordings do not keep these three. */
    unsigned slurm_index; /* its place among the node's, where no gres.conf says otherwise */
    char file[16];        /* nvidia3, renderD128; empty if unknown */
    char instance[12];    /* the number of a MIG slice's GPU instance; else empty */
    struct nic_link link; /* of a DEVICE_NIC */
};

enum source_state {
    SOURCE_OK,
    SOURCE_ABSENT,   /* no such hardware or driver */
    SOURCE_DENIED,   /* present, but this user may not read it */
    SOURCE_FAILED,   /* present, but broken or silent */
    SOURCE_EXCLUDED, /* by the user, or because a better source works */
};

extern const char *const source_state_names[SOURCE_EXCLUDED + 1];

struct catalog {
    char source[24];
    enum source_state state;
    char reason[512]; /* why it is not SOURCE_OK */
    char remedy[256];
    unsigned unseen;   /* 1 << kind for each kind of meter that exists and is not listed here */
    int64_t period_ns; /* the time meant to lie between readings */

    struct device *devices;
    size_t device_count;
    struct channel *channels; /* in the order of the source's readings */
    size_t channel_count;
    struct text_list warnings; /* whole sentences, for the report */

    /* Adding never fails: without memory it sets this and hands out a spare to write to. */
    bool out_of_memory;
    struct device spare_device;
    struct channel spare_channel;
};

#define CATALOG_MAX_CHANNELS 65536

/* The result is valid until the next device is added. */
struct device *catalog_add_device(struct catalog *catalog, enum device_kind kind, const char *name);

/*
 * Adds a channel to the device added last, whose raw unit is `scale` of the metric's units (1000
 * for millijoules). Energy and power get the plausible limit for that kind of device.
 */
struct channel *catalog_add_channel(struct catalog *catalog, enum metric metric, uint64_t scale);

int catalog_copy(struct catalog *to, const struct catalog *from);

/* Frees the devices, channels and warnings, and keeps the rest. */
void catalog_clear(struct catalog *catalog);
