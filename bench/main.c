/* jobwatt-bench BUILD_DIR [GROUP]: each row is a ratio to a reference; exits 1 if one is too high.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/folder.h"
#include "harness.h"

/* The scratch folder is two below the build's. */
static void bench_server(struct bench *bench)
{
    run_sibling(bench, "server-load", "../..");
}

static const struct {
    const char *group, *name;
    void (*run)(struct bench *bench);
} benchmarks[] = {
    {"run", "wrap", bench_wrap},
    {"run", "tick", bench_tick_cost},
    {"run", "drift", bench_drift},
    {"run", "memory", bench_memory},
    {"run", "size", bench_size},
    {"regions", "c", bench_region_call},
    {"regions", "calls", bench_report_calls},
    {"regions", "nodes", bench_report_nodes},
    {"regions", "python", bench_python},
    {"net", "collect", bench_net_collect},
    {"net", "diff", bench_net_diff},
    {"agent", "scrape", bench_agent_scrape},
    {"agent", "jobs", bench_agent_jobs},
    {"agent", "attribution", bench_agent_attribution},
    {"profile", "profile", bench_profile},
    {"slurm", "slurm", bench_slurm},
    {"scale", "scale", bench_scale},
    {"server", "server", bench_server},
};

int main(int argc, char **argv)
{
    static struct bench bench;
    char build[PATH_MAX], scratch[PATH_MAX];
    if (argc < 2 || argc > 3 || !realpath(argv[1], build))
        give_up("usage: jobwatt-bench BUILD_DIR [GROUP]");
    /* On the build's disk: /tmp may be in memory, and results seldom are. */
    if (!folder_join(bench.jobwatt, build, "bin/jobwatt") ||
        !folder_join(bench.floor, build, "bench/floor") ||
        !folder_join(scratch, build, "bench/scratch.XXXXXX") || !mkdtemp(scratch) ||
        chdir(scratch) < 0)
        give_up("cannot make a scratch folder in %s/bench", build);
    make_rapl_tree();

    size_t ran = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(benchmarks); i++) {
        if (argc == 3 && strcmp(argv[2], benchmarks[i].group) != 0 &&
            strcmp(argv[2], benchmarks[i].name) != 0)
            continue;
        if (!ran++)
            printf("%-44s %8s %12s %6s %5s\n", "Work, and its reference", "jobwatt", "reference",
                   "ratio", "limit");
        benchmarks[i].run(&bench);
    }
    run_program((const char *[]){"rm", "-rf", scratch, NULL});
    if (!ran)
        give_up("no benchmark is called %s", argv[2]);
    return bench.misses ? EXIT_FAILURE : EXIT_SUCCESS;
}
