/* Snapshots of eight Cassini NICs: taking one, and comparing two. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

#define NICS 8
#define COUNTERS 1890
#define TRIALS 7
#define PATH_BYTES 80

static void counter_path(char path[PATH_BYTES], int nic, int counter)
{
    snprintf(path, PATH_BYTES, "cxi/cxi%d/device/telemetry/pct_made_up_counter_%d", nic, counter);
}

/* As on a real node, about a tenth of the counters move. */
static void write_tree(int seconds)
{
    char path[PATH_BYTES];
    for (int nic = 0; nic < NICS; nic++) {
        snprintf(path, sizeof path, "cxi/cxi%d/device/telemetry", nic);
        run_program((const char *[]){"mkdir", "-p", path, NULL});
        for (int counter = 0; counter < COUNTERS; counter++) {
            counter_path(path, nic, counter);
            FILE *file = fopen(path, "we");
            long long value = counter % 10 ? 0 : (1000000LL + seconds) * counter * (nic + 1);
            if (!file ||
                fprintf(file, "%lld@%d.%09d\n", value, 1746204071 + seconds,
                        (nic * COUNTERS + counter) * 8123) < 0 ||
                fclose(file) != 0)
                give_up("cannot write %s", path);
        }
    }
}

static void race(struct bench *bench, const char *work, const char *const *ours,
                 const char *const *theirs, double limit)
{
    double cpu_ms[2][TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        cpu_ms[0][trial] = run_program(ours).cpu_s * 1e3;
        cpu_ms[1][trial] = run_program(theirs).cpu_s * 1e3;
    }
    judge(bench, work, median(cpu_ms[0], TRIALS), median(cpu_ms[1], TRIALS), "ms", limit);
}

static void save(const struct bench *bench, const char *format, const char *path)
{
    run_program((const char *[]){bench->jobwatt, "net", "collect", "cxi", "--format", format, "-o",
                                 path, NULL});
}

void bench_net_collect(struct bench *bench)
{
    static char paths[NICS * COUNTERS][PATH_BYTES];
    static const char *cat[NICS * COUNTERS + 2] = {"cat"};
    for (int i = 0; i < NICS * COUNTERS; i++) {
        counter_path(paths[i], i / COUNTERS, i % COUNTERS);
        cat[i + 1] = paths[i];
    }
    write_tree(0);
    race(bench, "Snapshot eight NICs, CPU / cat",
         (const char *[]){bench->jobwatt, "net", "collect", "cxi", "-o", "s.json", NULL}, cat, 1.5);
    race(bench, "  in net-prof's layout / cat",
         (const char *[]){bench->jobwatt, "net", "collect", "cxi", "--format", "net-prof", "-o",
                          "s.json", NULL},
         cat, NAN);
}

void bench_net_diff(struct bench *bench)
{
    if (access("/usr/bin/jq", X_OK) < 0) {
        puts("Comparing snapshots is left out, for want of jq");
        return;
    }
    write_tree(0);
    save(bench, "json", "a.json");
    save(bench, "net-prof", "prof-a.json");
    write_tree(44);
    save(bench, "json", "b.json");
    save(bench, "net-prof", "prof-b.json");
    race(bench, "Diff of net-prof's JSON, CPU / jq length",
         (const char *[]){bench->jobwatt, "net", "diff", "prof-a.json", "prof-b.json", NULL},
         (const char *[]){"jq", "length", "prof-a.json", "prof-b.json", NULL}, 1);
    race(bench, "Diff of our JSON, CPU / jq length",
         (const char *[]){bench->jobwatt, "net", "diff", "a.json", "b.json", NULL},
         (const char *[]){"jq", "length", "a.json", "b.json", NULL}, 1);
}
