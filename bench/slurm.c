/* How long Slurm takes over a job with the plugin, whatever state the agent and the server are in.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"

#define LIMIT 1.25

void bench_slurm(struct bench *bench)
{
    char line[256];
    if (access("/usr/bin/python3", X_OK) < 0) {
        puts("Slurm job: left out, for want of /usr/bin/python3");
        return;
    }
    /* The scratch folder is two below the build's. */
    const char *script = BENCH_SOURCE_DIR "/../tests/rig/slurm_timing.py";
    run_program((const char *[]){"/usr/bin/python3", script, "../..", "slurm.txt", NULL});
    FILE *file = fopen("slurm.txt", "re");
    if (!file)
        give_up("the Slurm benchmark gave no figures");
    while (fgets(line, sizeof line, file)) {
        char *figures = strchr(line, '\t');
        if (!figures) {
            fputs(line, stdout);
            continue;
        }
        *figures++ = '\0';
        double ours_ms = strtod(figures, &figures);
        judge(bench, line, ours_ms, strtod(figures, NULL), "ms", LIMIT);
    }
    fclose(file);
}
