/* What an agent tells the server. docs/reference/protocol.md gives the JSON and the rules for
 * merging. */
#pragma once

#include "analysis/result.h"

#define LEDGER_VERSION 1
#define LEDGER_QUARTER_S 900

/* A number that was not measured. All others are at most LEDGER_MAX_NUMBER, exact in a double. */
#define LEDGER_UNKNOWN UINT64_MAX
#define LEDGER_MAX_NUMBER ((UINT64_C(1) << 53) - 1)
/* A profiler's count is a double, since a week's cycles pass that limit. */
#define LEDGER_MAX_COUNT 1e30

#define LEDGER_ID_BYTES 64
#define LEDGER_NAME_BYTES 256

enum pressure {
    PRESSURE_CPU,
    PRESSURE_MEMORY,
    PRESSURE_IO,
    PRESSURE_COUNT
};

/* What a job or a step used in some time. Every figure adds up over time, but for the peaks. */
struct ledger_usage {
    uint64_t run_ns;
    struct energy energy[COMPONENT_COUNT];
    uint64_t gap_ns[COMPONENT_COUNT]; /* the part of run_ns in which the meters were not read */
    uint64_t cpu_ns;
    uint64_t mem_kib_s; /* over run_ns, the mean */
    uint64_t read_bytes, write_bytes;
    uint64_t wait_ns[PRESSURE_COUNT]; /* that some process was stalled */
    uint64_t mem_peak_bytes;
    uint64_t gpu_mem_peak_bytes; /* on any one GPU */
};

/* A job's use of one card, die or slice. */
struct ledger_gpu {
    char uuid[96], name[48], model[64];
    uint64_t mem_total_bytes;
    bool shared; /* with other jobs, so that busy times and temperature are not the job's alone */
    uint64_t held_ns;
    struct energy energy;
    uint64_t gap_ns;
    uint64_t watched_ns; /* the part of held_ns with a utilisation; the busy times are of that */
    uint64_t busy_ns, mem_busy_ns;
    uint64_t throttled_ns; /* of held_ns: power or heat held its card's clocks down */
    uint64_t slowed_ns;    /* of that: heat or a fault did */
    uint64_t mem_kib_s;
    uint64_t mem_peak_bytes, temp_max_c;
};

struct ledger_step {
    char id[24]; /* 0, batch, extern */
    uint64_t start_ms, end_ms;
    struct ledger_usage usage; /* a part of the job's */
};

struct ledger_job_quarter {
    uint64_t start_s;
    struct ledger_usage usage;
    struct ledger_gpu *gpus;
    size_t gpu_count;
    struct ledger_step *steps;
    size_t step_count;
};

enum ledger_quantity {
    QUANTITY_POWER,       /* tenths of a watt */
    QUANTITY_UTIL,        /* % of a GPU, or of one CPU */
    QUANTITY_MEMORY,      /* MiB, the highest */
    QUANTITY_TEMPERATURE, /* degrees Celsius, the highest */
    QUANTITY_TX,          /* kB/s */
    QUANTITY_RX,
    QUANTITY_PROFILED,                     /* from here on, only a profiler gives them */
    QUANTITY_RESIDENT = QUANTITY_PROFILED, /* MiB */
    QUANTITY_CACHE,
    QUANTITY_TX_PACKETS, /* tenths a second */
    QUANTITY_RX_PACKETS,
    QUANTITY_ERRORS, /* hundredths a minute, so that a single one shows */
    QUANTITY_RATES,  /* one for each of the profilers' rates */
    QUANTITY_COUNT = QUANTITY_RATES + PROF_RATES
};

extern const char *const ledger_quantity_names[QUANTITY_COUNT + 1];

/* A stretch of a curve. Value i stands for the step_s seconds from start_s + i * step_s. */
struct ledger_series {
    enum ledger_quantity quantity;
    char device[48];
    uint64_t start_s, step_s;
    uint64_t *values;
    size_t value_count;
};

struct ledger_stacks;

/* One attempt on one node. Its id and start never change; the rest may become known later. */
struct ledger_job {
    char id[LEDGER_ID_BYTES];
    uint64_t start_ms;
    uint64_t end_ms; /* unknown while it runs */
    uint64_t restart;
    uint64_t uid;
    char user[LEDGER_ID_BYTES], account[LEDGER_ID_BYTES], partition[LEDGER_ID_BYTES];
    char cluster[LEDGER_ID_BYTES]; /* as the scheduler calls it */
    char name[LEDGER_NAME_BYTES];
    bool verified; /* owner and GPUs come from the scheduler, not from the job's environment */
    bool partial;  /* it was running before the agent was */
    uint64_t cpus, mem_bytes; /* allocated */
    struct ledger_job_quarter *quarters;
    size_t quarter_count;
    struct ledger_series *curves;
    size_t curve_count;
    struct profiling profiling; /* since its start */
    /* Apart from the others, since a server that does not know their quantities would refuse it. */
    struct ledger_series *profile_curves;
    size_t profile_curve_count;
    struct ledger_stacks *stacks; /* one, now and then, if they are sampled */
    size_t stacks_count;
};

struct ledger_nic {
    char name[48];
    uint64_t tx_bytes, rx_bytes;
};

/* For each component, jobs + idle + system is the meter. */
struct ledger_books {
    uint64_t start_s;
    uint64_t run_ns;
    struct energy meter[COMPONENT_COUNT];
    uint64_t gap_ns[COMPONENT_COUNT];
    uint64_t jobs_uj[COMPONENT_COUNT], idle_uj[COMPONENT_COUNT], system_uj[COMPONENT_COUNT];
    uint64_t cpu_ns;
    struct ledger_nic *nics;
    size_t nic_count;
};

struct ledger_sensor {
    char name[80]; /* a source, or source/device */
    enum source_state state;
    char reason[512];
};

struct ledger_message {
    uint64_t version;
    char cluster[LEDGER_ID_BYTES]; /* empty: the server's default */
    char node[LEDGER_NAME_BYTES];
    uint64_t epoch, sequence;
    uint64_t time_ms; /* up to which the figures go */
    uint64_t push_period_ms;
    uint64_t cpus, mem_bytes, gpus; /* the node's */
    struct ledger_books *books;
    size_t books_count;
    struct ledger_job *jobs;
    size_t job_count;
    struct ledger_sensor *sensors; /* all of them, or none */
    size_t sensor_count;
    struct ledger_series *curves;
    size_t curve_count;
};

/* These know nothing yet, and are where sums start. */
extern const struct ledger_usage ledger_no_usage;
extern const struct ledger_gpu ledger_no_gpu;
extern const struct ledger_job ledger_no_job;

/* An unknown term is left out, not taken as 0. */
static inline void ledger_add(uint64_t *sum, uint64_t term)
{
    if (term != LEDGER_UNKNOWN)
        *sum = *sum == LEDGER_UNKNOWN ? term : *sum + term;
}

static inline void ledger_raise(uint64_t *highest, uint64_t value)
{
    if (value != LEDGER_UNKNOWN && (*highest == LEDGER_UNKNOWN || value > *highest))
        *highest = value;
}

void ledger_usage_add(struct ledger_usage *sum, const struct ledger_usage *term);

/* Adds the figures, and leaves the names. */
void ledger_gpu_add(struct ledger_gpu *sum, const struct ledger_gpu *term);

/* The part of the time that was measured, over the components that have a basis; else NAN. */
double ledger_coverage(const struct ledger_usage *usage);
