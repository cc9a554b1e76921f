/* What the benchmarks share. They run in a scratch folder, and end the program if they cannot. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"
#include "recording/reader.h"

struct bench {
    char jobwatt[PATH_MAX], floor[PATH_MAX];
    int misses;
};

struct cost {
    double cpu_s, wall_s; /* with all that it waited for */
};

_Noreturn void give_up(const char *format, ...) PRINTF_LIKE(1, 2);

/* Output is thrown away, and any status but 0 ends the benchmark. */
pid_t start_program(const char *const *argv);
double finish_program(pid_t pid); /* its CPU time */
double program_cpu_us(pid_t pid); /* so far */
struct cost run_program(const char *const *argv);

/* A benchmark that is a program of its own, and prints its rows. */
void run_printing(struct bench *bench, const char *const *argv);
void run_sibling(struct bench *bench, const char *name, const char *argument);

double peak_rss_mib(const char *const *argv);

/* Sorts the values. */
double median(double *values, size_t count);

/* Writes one line. */
void write_file(const char *folder, const char *name, const char *text);

/* Makes ./sys with the RAPL zones of two sockets; these are their energy files. */
#define RAPL_ZONE(zone) "sys/class/powercap/intel-rapl:" zone
#define RAPL_FILES                                                                  \
    RAPL_ZONE("0/energy_uj"), RAPL_ZONE("0:0/energy_uj"), RAPL_ZONE("1/energy_uj"), \
        RAPL_ZONE("1:0/energy_uj")
void make_rapl_tree(void);

/* The sink may lack `samples` and `start`; its `source` and `stop` are not called. */
void replay(const char *path, struct sink sink);

/* One row of the table. A limit of NAN is for information. */
void judge(struct bench *bench, const char *work, double ours, double reference, const char *unit,
           double limit);

/* Runs a program that writes its own time and its reference's, in ns, to loop.txt. */
void judge_loop(struct bench *bench, const char *work, const char *const *argv, double limit);

void bench_wrap(struct bench *bench);
void bench_tick_cost(struct bench *bench);
void bench_drift(struct bench *bench);
void bench_memory(struct bench *bench);
void bench_size(struct bench *bench);
void bench_region_call(struct bench *bench);
void bench_python(struct bench *bench);
void bench_report_calls(struct bench *bench);
void bench_report_nodes(struct bench *bench);
void bench_net_collect(struct bench *bench);
void bench_profile(struct bench *bench);
void bench_net_diff(struct bench *bench);
void bench_scale(struct bench *bench);
void bench_slurm(struct bench *bench);
void bench_agent_scrape(struct bench *bench);
void bench_agent_jobs(struct bench *bench);
void bench_agent_attribution(struct bench *bench);
